"""Files that are parts of one table. The host uses `names`, so this imports nothing."""
