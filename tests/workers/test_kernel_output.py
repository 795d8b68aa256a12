"""What generated code prints and draws, and what it can open."""

import sqlite3

import pytest

from support.model_server import python, text_of


@pytest.fixture(scope="module")
def coder(shared_home):
    return shared_home.shared_session("Coder")


@pytest.mark.parametrize(
    ("code", "printed"),
    [
        ("pd.DataFrame({'a': [1234567890.55, 1]}).max()", "1234567890.55"),
        ("pd.DataFrame({'a': [f'row{n}' for n in range(70)]})", "row35"),
        ("read_table('sales.csv', sheet_or_table=None).to_markdown()", "| north "),
    ],
)
def test_results_are_printed_whole(shared_home, coder, code, printed):
    server = shared_home.server
    server.say(python(code))
    assert printed in coder.ask("@Coder 请用sales.csv画一张柱状图").message
    assert "'amount' (int" in server.last and "Also installed: matplotlib, scipy" in text_of(server.requests[-1])


@pytest.mark.parametrize(
    ("code", "columns", "first_row"),
    [
        ("read_table('sales.csv').groupby('region').amount.sum()", ["region", "amount"], ["north", 10]),
        ("read_table('sales.csv').sort_values('amount', ascending=False)", ["region", "amount"], ["south", 32]),
        ("pd.Series([np.inf, 2], index=[2025, 2026])", ["row no", "value"], [2025, "inf"]),
        ("read_table('sales.csv').groupby('region').agg(['max'])", ["region", "amount max"], ["north", 10]),
        ("df = pd.DataFrame({'n': [1], 'gap': [pd.NA]})\nprint(df)\ndf['n'] = 2", ["n", "gap"], [1, None]),
        ("pd.DataFrame({'long': ['x' * 100] * 300, 'list': [[1]] * 300})", ["long", "list"], ["x" * 100, "[1]"]),
    ],
)
def test_a_printed_frame_is_recorded_with_its_rows(shared_home, coder, code, columns, first_row):
    shared_home.server.say(python(code))
    coder.ask("@Coder show it")
    outcome = [event for event in shared_home.events(coder.id) if event["type"] == "StepFinished"][-1]["outcome"]
    (printed,) = outcome["printed"]
    assert printed["text"] == outcome["output"]
    assert (printed["table"]["columns"], printed["table"]["rows"][0]) == (columns, first_row)


def test_a_chart_with_characters_that_no_font_has_comes_with_a_warning(shared_home, coder):
    shared_home.server.say(python("plt.bar(['华东', '\\U00013000'], [1, 2])"))
    result = coder.ask("@Coder draw")
    assert result.artifacts and "font" in result.warnings[0]


def test_a_closed_wal_database_opens_in_the_sandbox(home, server, sandbox):
    database = sqlite3.connect("shop.db")
    database.executescript("pragma journal_mode=wal; create table t (n); insert into t values (7)")
    database.close()
    server.say(python("sqlite3.connect('shop.db').execute('select n from t').fetchone()[0]"))
    assert home.session(workers={"Coder": {"type": "code", "sandbox": sandbox}}).ask("@Coder go").message == "7"


def test_check_imports_the_coders_functions(home):
    (home.root / "helper.py").write_text("import missing_lib\n\ndef where(q: str) -> str:\n    return q\n")
    done = home.cli("check", "--team", home.team(workers={"Coder": {"type": "code", "functions": ["helper.py:where"]}}))
    assert done.returncode == 1 and "missing_lib" in done.stdout
