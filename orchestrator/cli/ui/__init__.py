"""The terminal: draws events and reads keys. It decides nothing."""
