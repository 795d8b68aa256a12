"""Text that code saves in a workbook stays text, and the formulas that it writes stay formulas."""

import importlib.util

import openpyxl

from support.model_server import python

DATA = ["=2+2", '=HYPERLINK("http://example.invalid", A1)', "=B2*3"]
CODE = """
import openpyxl
df = pd.DataFrame({'note': open('notes.txt').read().split('\\n') + ['=1+1']})
df['sum'] = [f'=SUM(C{n}:D{n})' for n in range(2, 6)]
for engine in ENGINES:
    df.to_excel(f'{engine}.xlsx', index=False, engine=engine)
book = openpyxl.load_workbook('theirs.xlsx')
book.active['A1'] = book.active['A1'].value
for note in df.note:
    book.active.append([note, '=TODAY()'])
book.save('cells.xlsx')
"""


def test_data_stays_text_and_written_formulas_stay_formulas(home, server):
    engines = [name for name in ("openpyxl", "xlsxwriter") if importlib.util.find_spec(name)]
    (home.workspace / "notes.txt").write_text("\n".join(DATA))
    book = openpyxl.Workbook()
    book.active.append(["=7*6", "=A1"])
    book.save(home.workspace / "theirs.xlsx")
    server.say(python(CODE.replace("ENGINES", repr(engines))))
    result = home.session("Coder").ask("@Coder save")
    assert len(result.artifacts) == len(engines) + 1, result.message
    for path in result.artifacts:
        first, *rows = openpyxl.load_workbook(path).active.rows
        assert [(row[0].value, row[0].data_type) for row in rows] == [(text, "s") for text in (*DATA, "=1+1")]
        assert {row[1].data_type for row in rows} == {"f"}
        assert {cell.data_type for cell in first} == {"f" if path.name == "cells.xlsx" else "s"}
