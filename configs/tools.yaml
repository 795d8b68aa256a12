# Tools over MCP. Add a worker for each server, with `command` (stdio) or `url` (streamable HTTP).
workers:
  Clock:
    type: mcp
    command: [orchestrator-clock]
    description: Tells the current time anywhere, and converts times between time zones.
  Coder: {type: code}
