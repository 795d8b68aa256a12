"""Files that are parts of one table: which they are, and the table that they make together."""
