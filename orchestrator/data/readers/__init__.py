"""The readers of the user's files. They are copied into the sandbox, so they import nothing else of Orchestrator."""
