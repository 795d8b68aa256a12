"""The workers that call functions, HTTP services and MCP servers."""
