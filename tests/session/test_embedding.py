import asyncio

import pytest

from orchestrator import Session, Transcript
from orchestrator.errors import TeamError, UsageError
from support.home import function

INNER = """
from orchestrator import Session, Worker

TEAM = {"workers": {"Shout": {"type": "function", "function": __file__ + ":shout"}}}

async def shout(text):
    return text.upper()

def plain(text):
    with Session(TEAM) as session:
        return session.ask("@Shout " + text).message

async def blocks(text):
    return plain(text)

class Closes(Worker):
    async def run(self, step):
        with Session(TEAM) as session:
            await session.ask_async("@Shout first")
        with Session.open(session.id, TEAM) as session:
            return (await session.ask_async("@Shout " + step.task)).message

class Awaits(Worker):
    async def run(self, step):
        async with Session(TEAM) as session:
            return (await session.ask_async("@Shout " + step.task)).message

class Blocks(Worker):
    async def run(self, step):
        return plain(step.task)
"""


@pytest.fixture
def host(home):
    (home.root / "inner.py").write_text(INNER)
    workers = {name: {"type": f"inner.py:{name}"} for name in ("Closes", "Awaits", "Blocks")}
    workers |= {"Plain": {"type": "function", "function": "inner.py:plain"}}
    workers |= {"Async": {"type": "function", "function": "inner.py:blocks"}}
    return home.session(workers=workers)


@pytest.mark.parametrize("name", ["Closes", "Awaits", "Plain", "Async"])
def test_a_worker_can_have_a_session_of_its_own(host, name):
    assert host.ask(f"@{name} hello").message == "HELLO"


def test_a_call_that_would_block_the_loop_says_what_to_use(host):
    result = host.ask("@Blocks hello")
    assert result.stop == "TaskFailure"
    assert "ask_async" in result.message


def test_a_mapping_is_a_team(home):
    async def ask():
        team = {"extends": "default", "workers": {"Echo": function("echo"), "Coder": None}}
        async with Session(team) as session:
            result = await session.ask_async("@Echo hello")
        await session.aclose()
        return session, result

    session, result = asyncio.run(ask())
    assert result.message == "hello"
    assert "Coder" not in session.workers
    assert Transcript(session.id).replay().matches
    with pytest.raises(UsageError, match="closed"):
        session.ask("@Echo again")


@pytest.mark.parametrize(("options", "complaint"), [({"timeot": 1}, "timeout"), ({"timeout": print}, "YAML")])
def test_a_mapping_is_checked(home, options, complaint):
    with pytest.raises(TeamError, match=complaint):
        Session({"workers": {"Writer": {"type": "llm", **options}}})
