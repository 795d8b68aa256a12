"""The rows of a sheet whose formulas add up other rows."""

import re

_FORMULA = re.compile(rb'<(?:\w+:)?c [^>]*?\br="([A-Z]+)(\d+)"[^>]*><(?:\w+:)?f\b[^>]*>([^<]+)<')
_SUM = re.compile(r"\+?(?:ROUND\()?(?:SUM\(|SUBTOTAL\(\d+,)([A-Z\d:,+]+)\)(?:,\d\))?|\+?([A-Z]+\d+(?:\+[A-Z]+\d+)+)")
_TABLE_SUM = re.compile(r"SUBTOTAL\(\d+,[\w.]*\[[^\[\]@]+\]\)")  # in the total row of an Excel table
_CELL = re.compile(r"([A-Z]+)(\d+)")


def rows_in(xml: bytes) -> set[int]:
    """They count from 0. `xml` is a sheet of an .xlsx file."""
    if b"f>" not in xml:
        return set()
    rows = set()
    for found in _FORMULA.finditer(xml):
        column, row, formula = found[1].decode(), int(found[2]), found[3].decode()
        if adds_up_rows(formula.replace("$", "").replace(" ", "").upper(), column, row):
            rows.add(row - 1)
    return rows


def adds_up_rows(formula: str, column: str, row: int) -> bool:
    """A sum across the row, or a running sum of another column, belongs to a record."""
    if _TABLE_SUM.fullmatch(formula):
        return True
    found = _SUM.fullmatch(formula)
    if not found:
        return False
    cells = _CELL.findall(found[1] or found[2])
    return len(cells) > 1 and all(letters == column and int(number) != row for letters, number in cells)
