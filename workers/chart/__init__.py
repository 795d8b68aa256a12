"""The `chart` worker: a model picks the kind and the columns, and code draws or saves the table."""
