import pytest

from orchestrator import Session
from orchestrator.errors import TeamError
from orchestrator.team.loading import load_team

PLUGIN = """
from orchestrator import Worker

class Note(Worker):
    options_schema = {"file": {"type": "string"}}

    def __init__(self, name, options, folder):
        super().__init__(name, options, folder)
        self.text = (folder / options["file"]).read_text()

    async def run(self, step):
        return self.text

def shout(text):
    return text.upper()
"""


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


def test_keys_win_and_null_drops(tmp_path):
    text = "extends: default\nworkers:\n  Coder: {timeout: 5}\n  Reader: null\n  Writer: {type: keywords}\n"
    workers = load_team(write(tmp_path / "team.yaml", text)).document.data["workers"]
    assert list(workers) == ["Analyst", "Charter", "Coder", "Writer"]
    assert workers["Coder"] == {"type": "code", "timeout": 5}
    assert workers["Writer"] == {"type": "keywords"}


def test_a_model_is_replaced_whole_and_limits_by_key(tmp_path):
    model = "{base_url: 'http://127.0.0.1:1/v1', model: a, api_key_env: A_KEY}"
    write(tmp_path / "a.yaml", f"extends: default\nmodels: {{default: {model}}}\nlimits: {{steps: 3}}\ncritic: {{}}")
    own = "extends: a.yaml\nmodels: {default: {model: 'ollama:b'}}\nlimits: {rounds: 2}\ncritic: null"
    file = load_team(write(tmp_path / "b.yaml", own)).file
    assert file.models["default"].api_key_env is None
    assert (file.limits.steps, file.limits.rounds, file.critic) == (3, 2, None)


def test_paths_start_at_the_file_that_wrote_them(home):
    write(home.root / "base/own.py", PLUGIN)
    write(home.root / "base/note.txt", "from the base")
    base = """
    workers:
      Note: {type: 'own.py:Note', file: note.txt}
      Shout: {type: function, function: 'own:shout'}
      Other: {type: function, function: 'own.py:shout'}
    """
    write(home.root / "base/team.yaml", base)
    write(home.root / "a/b/middle.yaml", "extends: ../../base/team.yaml")
    write(home.root / "top/own.py", "def whisper(text):\n    return text.lower()")
    top = "extends: ../a/b/middle.yaml\nworkers: {Other: {function: 'own.py:whisper'}, Note: {timeout: 9}}"
    with Session(write(home.root / "top/team.yaml", top)) as session:
        answers = [session.ask(f"@{name} Hi").message for name in ("Note", "Shout", "Other")]
    assert answers == ["from the base", "HI", "hi"]


@pytest.mark.parametrize(
    ("base", "own", "complaint"),
    [
        ("workers:\n  A:\n    type: llm\n    timeot: 1", "workers: {A: {timeout: 2}}", r"base.yaml:4: .*timeout"),
        ("workers:\n  A: {type: llm}", "workers:\n  A:\n    timeout: soon", r"own.yaml:4: workers.A.timeout"),
        ("workers: {A: {type: llm}}\nlimits: {steps: 0}", "limits: {rounds: 2}", r"base.yaml:2: limits.steps"),
        ("workers: {Writer: {type: llm}}", "workers:\n  Writr: null", r"own.yaml:3: .*Writer"),
        ("\nextends: own.yaml", "", r"base.yaml:2: .*cycle: own.yaml -> base.yaml -> own.yaml"),
        ("extends: defualt", "", r"base.yaml:1: .*default"),
        ("extends: [default]", "", r"base.yaml:1: extends: Expected text"),
        ("- a list", "", r"base.yaml:1: Expected a mapping"),
    ],
)
def test_a_mistake_names_the_file_that_holds_it(tmp_path, base, own, complaint):
    write(tmp_path / "base.yaml", base)
    with pytest.raises(TeamError, match=complaint):
        load_team(write(tmp_path / "own.yaml", f"extends: base.yaml\n{own}")).make_workers()
