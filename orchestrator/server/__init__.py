"""The web page, and the team as an OpenAI-compatible model and an MCP server."""
