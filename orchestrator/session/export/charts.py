"""A `chart` step as Python. The program carries the drawing code, so its charts are the session's."""

import json
from pathlib import Path

from orchestrator.core.events import Outcome
from orchestrator.workers.chart import drawing
from orchestrator.workers.chart.orders import chart_of

CALL = "draw_chart("
IMPORTS = ("import _drawing.figures", "from _drawing import Chart, Column, draw as _draw")
DRAW = '''
def draw_chart(table, name, chart):
    """It needs matplotlib. A notebook also shows the picture."""
    drawn = _draw(chart, table.astype(object).where(table.notna(), None).values.tolist())
    pathlib.Path(name).write_bytes(drawn.png)
    print(f"Drew {name}.", *drawn.notes)
    if "ipykernel" in sys.modules:
        from IPython.display import Image

        return Image(drawn.png)
'''.strip()


def sources() -> dict[str, str]:
    return {path.name: path.read_text("utf-8") for path in sorted(Path(drawing.__file__).parent.glob("*.py"))}


def as_code(text: str, outcome: Outcome, variable: str) -> str:
    """`text` is the step's action, and `variable` holds its table. Empty if it made no file."""
    if not (outcome.table and outcome.artifacts):
        return ""
    order, name = json.loads(text), Path(outcome.artifacts[0]).name
    if order["kind"] != "file":
        return f"{CALL}{variable}, {name!r}, {chart_of(order, outcome.table)!r})"
    return f"save_table({variable}, {name!r})"


SAVE = '''
def save_table(table, name):
    """Text that starts like a formula stays text."""
    if name.lower().endswith(".csv"):
        signs = ("=", "+", "-", "@", "\\t", "\\r")

        def as_text(cell):
            return f"'{cell}" if isinstance(cell, str) and cell.startswith(signs) else cell

        table.rename(columns=as_text).map(as_text).to_csv(name, index=False, encoding="utf-8-sig")
    else:
        with pd.ExcelWriter(name, engine="openpyxl") as writer:
            table.to_excel(writer, sheet_name="Result", index=False)
            for row in writer.sheets["Result"].iter_rows():
                for cell in row:
                    if cell.data_type == "f":
                        cell.data_type = "s"
    print(f"Saved {name}.")
'''.strip()
