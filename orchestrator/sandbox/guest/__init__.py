"""Code that runs inside the sandbox. It is copied there, so it imports nothing from the rest of Orchestrator."""
