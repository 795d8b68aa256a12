def where(q: str) -> str:
    """Finds."""
    return q
