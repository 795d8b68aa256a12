"""The Planner that writes one step a line, held to a grammar."""
