"""What only the kernel can tell the code's author: its variables, its libraries, and the session's own files."""

import types
from pathlib import Path
from typing import Any

import pandas as pd

from . import profile
from .files import has

MOST_VARIABLES = 30
MOST_ROWS_PROFILED = 200_000  # of a variable, which is profiled anew at each step

# By module. The first are Orchestrator's own dependencies, and the rest are common in a team's own Python.
_LIBRARIES = {
    "matplotlib": "matplotlib",
    "scipy": "scipy",
    "sklearn": "scikit-learn",
    "openpyxl": "openpyxl",
    "xlsxwriter": "xlsxwriter",
    "docx": "python-docx (Word)",
    "pptx": "python-pptx (PowerPoint)",
    "pypdfium2": "pypdfium2",
    "PIL": "Pillow",
    "pyarrow": "pyarrow",
    "duckdb": "duckdb",
    "bs4": "beautifulsoup4",
    "lxml": "lxml",
    "yaml": "PyYAML",
    "jinja2": "jinja2",
    "tabulate": "tabulate",
    "statsmodels": "statsmodels",
    "seaborn": "seaborn",
    "plotly": "plotly",
    "polars": "polars",
    "xgboost": "xgboost",
    "lightgbm": "lightgbm",
    "geopandas": "geopandas",
    "networkx": "networkx",
    "sympy": "sympy",
    "reportlab": "reportlab",
}


def look(own: dict[str, Any], files: list[str]) -> dict[str, Any]:
    """`own` are the variables that the code has made."""
    values = [(name, value) for name, value in own.items() if not isinstance(value, types.ModuleType)]
    return {
        "files": {name: profile.describe(Path(name)) for name in files},
        "names": list(own),
        "variables": [_variable(name, value) for name, value in values[-MOST_VARIABLES:]],
        "libraries": [package for module, package in _LIBRARIES.items() if has(module)],
    }


def _variable(name: str, value: Any) -> dict[str, Any]:
    return {
        "name": name,
        "type": type(value).__name__,
        "value": repr(value) if _is_short(value) else "",
        "table": _table(value),
    }


def _is_short(value: Any) -> bool:
    if isinstance(value, str):
        return len(value) < 60
    if isinstance(value, int):
        return abs(value) < 10**30
    return isinstance(value, float)


def _table(value: Any) -> dict[str, Any] | None:
    if not isinstance(value, pd.DataFrame):
        return None
    table: dict[str, Any] = profile.describe_table(value.head(MOST_ROWS_PROFILED)) | {"rows": len(value)}
    if len(value) > MOST_ROWS_PROFILED:
        for column in table["columns"]:
            column.pop("values", None)  # they may not be all
            column.pop("range", None)
    return table
