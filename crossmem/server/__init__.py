"""The MCP server that a host starts."""
