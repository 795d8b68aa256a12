"""Language models: how they are named, started and called."""
