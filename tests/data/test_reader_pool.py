"""Conversations share a reader process, and none of them pays for another's query."""

import asyncio

import pytest

from orchestrator.data import pool
from orchestrator.data.pool import Pool, reader_for
from orchestrator.data.workspace import scan

ENDLESS = "SELECT sum(a.range * b.range) FROM range(10000000) a, range(10000000) b"


async def query(listing, text):
    async with reader_for(listing) as reader:
        found = await reader.do("query", query=text, sources={}, rows=1, timeout=100, target=None, options={})
        return found["rows"], reader


@pytest.fixture
def run(tmp_path):
    """Runs a scenario while the workspace's pool is held, as an open conversation holds it."""

    async def holding(scenario):
        held = Pool.hold(tmp_path)
        try:
            return await scenario(scan(tmp_path, tmp_path / "sessions"))
        finally:
            await held.let_go()

    return lambda scenario: asyncio.run(holding(scenario))


def test_short_queries_share_one_process_which_ends_with_its_last_holder(run, monkeypatch):
    monkeypatch.setattr(pool, "PATIENCE", 60)

    async def scenario(listing):
        return await asyncio.gather(*(query(listing, f"SELECT {number}") for number in range(10)))

    rows, readers = zip(*run(scenario), strict=True)
    assert list(rows) == [[[number]] for number in range(10)]
    assert len(set(readers)) == 1
    assert not readers[0].folder.exists()


def test_a_long_query_neither_blocks_another_nor_breaks_it_when_cancelled(run, monkeypatch):
    monkeypatch.setattr(pool, "PATIENCE", 0.1)

    async def scenario(listing):
        long = asyncio.create_task(query(listing, ENDLESS))
        await asyncio.sleep(0)
        rows, reader = await query(listing, "SELECT 1")
        assert rows == [[1]] and not long.done()
        long.cancel()
        await asyncio.wait([long])
        assert await query(listing, "SELECT 2") == ([[2]], reader)

    run(scenario)


def test_an_idle_process_ends_and_the_next_query_starts_another(run, monkeypatch):
    monkeypatch.setattr(pool, "IDLE_SECONDS", 0)

    async def scenario(listing):
        _, first = await query(listing, "SELECT 1")
        await asyncio.sleep(0.01)
        assert not first.is_usable
        assert (await query(listing, "SELECT 2"))[0] == [[2]]

    run(scenario)


def test_a_team_that_unhides_a_column_shows_it_to_no_other_team(run, tmp_path):
    file = tmp_path / "users.csv"
    file.write_text("name,password\nAda,hunter2\nBo,swordfish\n")

    async def withheld(listing):
        async with reader_for(listing) as reader:
            return (await reader.do("describe", path=str(file)))["withheld"]

    async def scenario(listing):
        assert await withheld(scan(tmp_path, tmp_path / "sessions", ["users.csv:password"])) == []
        assert await withheld(listing) == ["password"]

    run(scenario)
