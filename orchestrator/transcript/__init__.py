"""A session on disk: writing its events, reading them back, and its checkpoints."""
