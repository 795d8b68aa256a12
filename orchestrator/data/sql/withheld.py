"""Keep a query away from the columns that are withheld."""

from collections.abc import Collection

from sqlglot import exp

from orchestrator.data.readers.withholding import why_withheld
from orchestrator.data.tables import Table
from orchestrator.errors import StepError


def refuse_withheld(tree: exp.Expr, tables: Collection[Table]) -> None:
    """Raises StepError if the query names such a column."""
    named = {node.name.lower() for node in tree.find_all(exp.Column)}
    for node in tree.find_all(exp.Alias):
        if node.alias.lower() != node.this.name.lower():
            named.discard(node.alias.lower())
    for table in tables:
        named -= {column.name.lower() for column in table.columns}
    # A key that was taken out of nested records is named by the end of a path.
    named |= {name.rpartition(".")[2] for name in named}
    for table in tables:
        columns = [name for name in table.withheld if name.lower() in named]
        if columns:
            raise StepError(f"In {table.place}, {why_withheld(table.origin, columns)}.")
