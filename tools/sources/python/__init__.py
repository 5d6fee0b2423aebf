"""Tools from a Python file."""
