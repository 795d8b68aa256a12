"""A team's own Python, and an exported script, with none of the readers' libraries."""

import site
import subprocess
import sys
from pathlib import Path

import pandas as pd

from support.model_server import python

LEFT_OUT = (
    "pyarrow",
    "python_calamine",
    "chardet",
    "charset",
    "lxml",
    "bs4",
    "scipy",
    "sklearn",
    "__editable",
)


def test_what_needs_only_pandas_reads_and_the_rest_names_its_package(home, server):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", home.root / "env"], check=True)
    (packages,) = (home.root / "env").glob("lib/*/site-packages")
    for path in Path(site.getsitepackages()[0]).iterdir():
        if not path.name.startswith(LEFT_OUT):
            (packages / path.name).symlink_to(path)
    Path("a.csv").write_bytes("Bericht\n\nOrt;Betrag\nKöln;1.204,50\nMünchen;80,25".encode("cp1252"))
    pd.DataFrame({"n": [1, 4]}).to_excel("b.xlsx", index=False)
    pd.DataFrame({"n": [1]}).to_parquet("c.parquet")

    reads = "a = read_table('a.csv')\nprint(a.Ort[0], a.Betrag.sum(), read_table('b.xlsx').n.sum())"
    server.say(python(reads), python("read_table('c.parquet')"))
    session = home.session(workers={"Coder": {"type": "code", "python": "env"}}, limits={"attempts": 1})
    assert session.ask("@Coder use a.csv and b.xlsx").message == "Köln 1284.75 5"
    installed = server.requests[0]["messages"][0]["content"].partition("Also installed: ")[2].partition(".")[0]
    assert installed.startswith("matplotlib, openpyxl") and "pyarrow" not in installed and "scipy" not in installed
    assert "pip install pyarrow" in session.ask("@Coder use c.parquet").message

    home.cli("export", "last", "-o", "again.py")
    assert subprocess.check_output([home.root / "env/bin/python", "again.py"], text=True) == "Köln 1284.75 5\n"
