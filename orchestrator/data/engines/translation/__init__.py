"""DuckDB's SQL in a server's dialect, for the constructs that can be given exactly the same meaning there.

Nothing of a query is passed on as it was written: every name comes from the catalogue, and every function from here.
"""
