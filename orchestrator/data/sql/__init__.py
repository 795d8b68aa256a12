"""Parse a query, run it, check it against the data, and say in words what it did."""
