"""Turning results into text and documents, for the command line, the hooks and MCP."""
