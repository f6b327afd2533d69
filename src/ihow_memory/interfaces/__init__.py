"""Thin skins over the API: the MCP server, the command line and the console."""
