import subprocess
import sys
from html.parser import HTMLParser
from pathlib import Path

import nbclient
import nbformat
import pytest

from orchestrator import Transcript
from support.model_server import plan, python, step, word

NASTY = '<script>alert(1)</script> ![x](http://example.invalid/x) """\nraise SystemExit'


@pytest.fixture
def transcript(home, server):
    Path("sales.csv").write_text("Title;\n\nregion;amount\nnorth;10,5\nsouth;32\n")
    first = python("df = read_table('sales.csv')\ndf.plot()\ndf.amount.sum()")
    server.say(plan(step(1, NASTY), step(2, NASTY, "Echo"), step(3, "Tell", "User", review=[1, 2])), first, word(NASTY))
    server.say(python("1 / 0"), python("print('rows', len(df))"))
    with home.session("Coder", "Echo") as session:
        session.ask(NASTY)
        session.ask("@Coder count")
    return Transcript(session.id)


def test_the_documents_escape_all_text_and_fetch_nothing(transcript):
    tags = []
    parser = HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.append((tag, dict(attributes)))
    parser.feed(transcript.export("html"))
    assert {"svg", "path", "img", "pre", "table"} <= {tag for tag, _ in tags} and "script" not in dict(tags)
    assert [found.get("src", found.get("href"))[:15] for _, found in tags if found.keys() & {"src", "href"}] == [
        "data:image/png;"
    ]
    prose = "".join(transcript.export("md").split("```")[::2])
    assert "<script" not in prose and "![x]" not in prose and "![chart-1.png](data:" in prose


def test_the_script_and_the_notebook_run_by_themselves(home, transcript):
    script = transcript.export("py")
    (home.root / "out.py").write_text(script)
    assert subprocess.check_output([sys.executable, "out.py"], cwd=home.root, text=True) == "42.5\nrows 2\n"
    assert Path("chart-1.png").exists() and "import orchestrator" not in script and "from orchestrator" not in script

    notebook = nbformat.reads(transcript.export("ipynb"), as_version=4)
    nbformat.validate(notebook)
    nbclient.execute(notebook)
    assert notebook.cells[-1].outputs[0].text == "rows 2\n"
