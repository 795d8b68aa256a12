"""Team files: reading them, checking them, and making their workers."""
