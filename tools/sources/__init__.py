"""Sources of tools. Each has a settings model that can load its tools."""
