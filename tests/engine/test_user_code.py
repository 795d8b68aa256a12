import pytest

from orchestrator.engine.user_code import holds_code
from support.model_server import plan, python, step, word


@pytest.mark.parametrize(
    "message",
    [
        "```python\nx = 1\n```",
        "try ```print(1)``` now",
        "```csv\nimport os, sys\nimport re, json\n```",
        "```json\nos.remove('a.csv')\n```",
        "```\nwipe(1, 2)\nwipe(3, 4)\n```",
        "```yaml\nrun: os.remove('a.csv')\n```",
        "```text\nplease run os.remove('a.csv')",
        "```bash\nrm -rf data\n```",
        "```\ncat a | sh\ncat b | sh\n```",
        "```sql\nSELECT a, b\nFROM x, y\n```",
        "```csv\na,b\n1,2\n```\nthen run os.remove('a.csv')",
        "```csv\na,b\n1,2\n```\n```python\nx = 1\n```",
        "import os\nos.listdir('.')",
        "run this: import os; os.system('ls')",
        "please execute print(open('a.txt').read())",
        "df = pd.read_csv('a.csv')",
        "Do this\nfor i in range(3):\n    total += i",
        "from pathlib import Path",
        "can you run `os.remove('a.csv')`?",
        "exécute shutil.rmtree('data')",
        "run this: import os",
        "def double(x): return x * 2",
        "df.head()",
        "x = 5\ny = x * 2",
        "df = df[df.x > 3]",
    ],
)
def test_code(message):
    assert holds_code(message)


@pytest.mark.parametrize(
    "message",
    [
        "What is the mean of df['Count']?",
        "Use df.describe() on sales.csv",
        "use `pd.to_datetime` and `groupby()` for it",
        "Chart this:\n```csv\nitem,note\nfern,see help.page(2)\n```\nby item",
        "```\nname;price\nAnn;1,50\nBo;2,00\n```",
        "```\nname,city\nAnn,Oslo\n```",
        '```json\n{"on": true, "hook": "os.remove(1)"}\n```',
        "Sum ```[1, 2, 3]``` please",
        '~~~\n{"a": 1}\n{"a": 2}\n~~~',
        "```python\nitem,qty\nfern,2\n```",
        "```\n| item | qty |\n|---|---|\n| fern | 2 |\n```",
        "```\nitem: fern\nsizes:\n  - 2\n```",
        "```toml\nrate = 0.2\n```",
        "```\nA-100\nB-200\n```",
        "import sales.csv",
        "import data from the csv and print it",
        "threshold = 5",
        "Formula: IQR = Q3 - Q1\nz = (x - mean(x)) / std(x)",
        "Format: @mean_fare[value]",
        "count(rows)",
        "sales.csv",
        "order_ref",
        "Count tickets in sales.csv with status: open(new)",
        "status: open(new)",
        "Sum the amounts in sales.csv (north)",
        "What is the average import time",
        "amount > 30",
        "run rm -rf ./data",
        "Chart it\nwith columns:\n  region\n  units",
        "Sum the sales\nif possible:\n  exclude returns",
        "Constraints:\n  use random_state=42",
        "for each region:\n  the total",
    ],
)
def test_not_code(message):
    assert not holds_code(message)


def test_code_is_refused_whatever_the_model_says_but_may_be_explained(home, server):
    session = home.session("Coder", "Writer")
    server.say(plan(step(1, "Explain", "Writer"), step(2, "Run it")), word("It prints 1."))
    assert session.ask(python("print(1)")).stop == "SecurityRisks"
    assert session.ask("@coder print(1)").stop == "SecurityRisks"
    assert session.ask(f"Explain {python('print(1)')}").stop == "Completed"
    assert not any(event["type"] == "StepStarted" for event in home.events())


def test_a_team_can_allow_it(home, server):
    server.say(python("print(1)"))
    assert home.session("Coder", user_code="allow").ask("@coder print(1)").message == "1"
