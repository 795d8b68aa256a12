"""Steps pass whole values, and whatever is shortened for a model says so."""

import json

import pytest

from orchestrator import Session, Transcript
from support.model_server import plan, python, sql, step, text_of, word

FORK = plan(step(1, "List them"), step(2, "{item}", "Echo", for_each=1))


@pytest.fixture(scope="module")
def warm(shared_home):
    """Takes a turn with these replies, in one session for the whole module."""
    session = shared_home.shared_session("Coder", "Echo", workers={"Sh": {"type": "shell"}}, limits={"attempts": 1})

    def ask(request, *replies):
        shared_home.server.say(*replies)
        return session.ask(request)

    return ask


def test_a_long_printed_list_forks_whole(home, server):
    code = "import json\nprint(json.dumps([f'{n} ' + 'x' * 4600 for n in range(40)]))"
    server.say(FORK, python(code), word("Done."))
    forked = home.session("Coder", "Echo").ask("go").plan[1]
    assert [child.item for child in forked.children] == [f"{n} {'x' * 4600}" for n in range(40)]
    assert Transcript("last").replay().matches and len(Transcript("last").results[0].plan[1].children) == 40


@pytest.mark.parametrize(
    ("code", "items"),
    [
        ("print(read_table('sales.csv').region)", ["north", "south"]),
        ("read_table('sales.csv').head(1)", ['{"region": "north", "amount": 10}']),
        ("print(read_table('sales.csv').groupby('region').amount.sum()[:1])", ['{"region": "north", "amount": 10}']),
        ("print(pd.Series({'north': 3}))", ['{"index": "north", "0": 3}']),
        ("print(np.arange(100))", [str(n) for n in range(100)]),
        ("print('a')\nprint('b')", ["a", "b"]),
    ],
)
def test_a_table_forks_by_its_rows_and_not_by_the_lines_printed(warm, code, items):
    forked = warm("go", FORK, python(code), word("Done.")).plan[1]
    assert [child.item for child in forked.children] == items


def test_a_list_with_rows_left_out_is_not_forked(warm):
    forked = warm("go", FORK, python("print('All:', pd.Series(range(5000)))"), word("Done.")).plan[1]
    assert forked.status == "failed" and "only part of its list" in forked.result


def test_functions_and_code_get_the_whole_of_a_long_result(home, server):
    steps = step(1, "Print"), step(2, "{result:1}", "Echo"), step(3, "Count the lines", after=[2])
    server.say(plan(*steps), python("print('line\\n' * 30_000)"), python("result2.count('line')"), word("Done."))
    result = home.session("Coder", "Echo").ask("go")
    assert "result2 is a str" in text_of(server.requests[2]) and result.plan[2].result == "30000"
    assert "characters left out" in result.plan[0].result and not any("Coder saw" in each for each in result.warnings)


def test_a_later_step_gets_the_rows_that_a_message_leaves_out(home, server):
    (home.workspace / "parts.csv").write_text("part\n" + "".join(f"p{n}\n" for n in range(300)))
    query = sql("SELECT part FROM parts")
    server.say(plan(step(1, "List", "Analyst"), step(2, "{result:1}", "Echo")), query, query, word("Done."))
    listed, echoed = home.session("Analyst", "Echo").ask("go").plan
    assert "p299" not in listed.result and "p299" in echoed.result


def forty(server, length, *later):
    items = json.dumps([f"note {n} " + "word " * (length // 5) for n in range(40)])
    steps = step(1, "List"), step(2, "{item}", "Echo", for_each=1), *later
    server.say(plan(*steps), python(f"open('l.json', 'w').write({items!r})\n{items}"))


def test_the_planner_sees_all_that_fits(home, server):
    forty(server, 380)
    server.say(word("Done."))
    result = home.session("Coder", "Echo").ask("go")
    assert all(server.last.count(f"note {n} ") == 2 for n in range(40)) and not result.warnings


def test_an_answer_from_part_of_the_results_says_so(home, server):
    forty(server, 4000)
    server.say(word("Done."))
    warning = home.session("Coder", "Echo").ask("go").warnings[0]
    assert "Planner saw only" in warning and "step 2" in warning


def test_a_writer_reads_what_does_not_fit_in_stages(home, server):
    forty(server, 4000, step(3, "Sum up {result:2}", "Writer"))

    def reply(request):
        text = request["messages"][-1]["content"]
        seen = " ".join(f"note {n} ." for n in range(40) if f"note {n} " in text)
        return word("Done.") if "response_format" in request else seen

    server.default = reply
    result = home.session("Coder", "Echo", "Writer").ask("go")
    assert result.plan[2].result == " ".join(f"note {n} ." for n in range(40)) and result.usage.calls > 5
    assert any("read in parts" in warning for warning in result.warnings)
    assert not any("Writer saw only" in warning for warning in result.warnings) and Transcript("last").replay().matches


def test_what_was_printed_before_a_failure_is_kept(home, server):
    server.say(python("print('mean 21')\n1 / 0"), python("[][1]"), python("{}[1]"))
    assert "mean 21" in home.session("Coder").ask("@Coder go").message


@pytest.mark.parametrize(
    ("worker", "language", "form"), [("Coder", "python", "print('{}')"), ("Sh", "bash", "echo {}")]
)
@pytest.mark.parametrize("between", ["\n```\n</think>\n", "\n```\nNo.</think>", "\nwait\n</think>\n\n"])
def test_a_draft_in_the_reasoning_never_runs(warm, worker, language, form, between):
    reply = f"Try:\n```{language}\n{form.format('draft')}{between}```{language}\n{form.format('real')}\n```"
    assert warm(f"@{worker} go", reply).message == "real"


def test_a_closing_tag_inside_code_is_left_alone(warm):
    assert warm("@Coder go", python("print(len('''\n</think>\n'''))")).message == "10"


@pytest.mark.parametrize(
    ("commands", "printed"),
    [
        ("cat nothere.txt | wc -l", None),
        ("cat nothere.txt | grep x | wc -l\necho after", None),
        ('echo "lines: $(cat nothere.txt | wc -l)"', None),
        ("grep west sales.csv | wc -l", "0"),
        ("n=$(grep west sales.csv | wc -l); echo $n", "0"),
        ("echo counting >&2\ngrep west sales.csv | wc -l", "0\ncounting"),
        ("echo first\ncat nothere.txt | sort | wc -l\necho after", None),
        ("yes | head -1", "y"),
        ("set -euo pipefail\nif ! grep -q west sales.csv; then echo no; fi", "no"),
        ("false || echo $?", "1"),
        ("echo a | cat; echo note >&2", "a\nnote"),
    ],
)
def test_a_pipeline_fails_if_any_part_does(warm, commands, printed):
    result = warm("@Sh go", f"```bash\n{commands}\n```")
    if printed is None:
        assert result.stop == "TaskFailure" and "nothere.txt" in result.message and "after" not in result.message
    else:
        assert (result.stop, result.message) == ("Completed", printed)


@pytest.mark.parametrize("worker", ["Coder", "Analyst", "Reader"])
@pytest.mark.parametrize("name", ["../my file.csv", "{root}/my file.csv"])
def test_a_file_outside_the_workspace_is_named_at_once(home, worker, name):
    (home.root / "my file.csv").write_text("a\n1\n")
    result = home.session(worker).ask(f"@{worker} count the rows of '{name.format(root=home.root)}'.")
    assert (result.stop, result.usage.calls) == ("AdditionalInformation", 0) and "--workspace" in result.message


@pytest.mark.parametrize("is_planned_later", [False, True])
def test_a_rerun_refuses_code_that_was_written_from_a_result_that_has_changed(home, server, is_planned_later):
    (policy := home.workspace / "policy.txt").write_text("The discount is 10%.")
    steps = step(1, "Print the policy"), step(2, "Apply it", review=[1])
    later = plan(step(2, "Apply it")) if is_planned_later else plan(*steps)
    server.say(plan(*steps), python("print(read_text('policy.txt'))"), later, python("42 * 0.9"), word("Done."))
    home.session("Coder").ask("go")
    first = Transcript("last")
    assert first.rerun()[0].warnings == ()
    policy.write_text("The discount is 20%.")
    again = first.rerun()[0]
    assert again.stop == "TaskFailure" and "which has changed" in again.message and "37.8" not in again.message


def test_changing_one_column_stores_one_column(home, server):
    def size():
        return sum(path.stat().st_size for path in (session.folder / "store").iterdir())

    session = home.session("Coder")
    table = "df = pd.DataFrame(np.random.default_rng(1).random((20_000, 20)), index=np.arange(20_000) * 2)"
    server.say(python(f"{table}\ndf['kind'] = pd.Categorical(['a', 'b'] * 10_000)\nsame = df"))
    session.ask("@Coder load")
    first, described = size(), "int(pd.util.hash_pandas_object(df).sum()), same is df, df.dtypes.tolist()[-2:]"
    for column in range(3):
        server.say(python(f"df[{column}] += 1\n{described}"))
        before = session.ask("@Coder change").message
    assert size() < first * 1.2
    session.close()
    server.say(python(described))
    with Session.open(Transcript("last").fork().id) as copy:
        assert copy.ask("@Coder describe").message == before
