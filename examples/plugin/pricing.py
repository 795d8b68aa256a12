import pandas as pd


def commission(sales: pd.DataFrame) -> float:
    """The commission owed on a table of sales."""
    rates = sales["units"].map(lambda units: 0.08 if units >= 10 else 0.05)
    return round(float((sales["revenue"] * rates).sum()), 2)
