"""The gate for outside programs, over HTTP and MCP. Start with `calls.py`."""
