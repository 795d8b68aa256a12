"""The Planner: what it is told, and how its replies are read."""
