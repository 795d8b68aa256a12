"""Questions about tables, answered in SQL."""
