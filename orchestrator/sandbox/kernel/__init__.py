"""A stateful Python kernel inside the sandbox."""
