"""The three ways in: command line, MCP server and hook."""
