"""An MCP server's tools."""
