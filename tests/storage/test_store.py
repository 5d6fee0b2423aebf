import asyncio
import json
import sqlite3
import time
from contextlib import closing

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from askfirst.storage.database import open_reader, open_store
from askfirst.storage.log import Filter
from askfirst.storage.records import Job, TurnState
from askfirst.storage.sql import Conflict, StorageError, pack, unpack


@pytest.fixture
def path(tmp_path):
    return tmp_path / "odd name?#%.db"


def execute(path, sql):
    with closing(sqlite3.connect(path)) as connection, connection:
        return connection.execute(sql).fetchall()


async def receive(store, ts):
    async with store.write() as tx:
        conversation = await tx.conversations.at("C1", "1.0", is_direct=False)
        await tx.turns.receive(conversation, "U1", ts, f"message {ts}")


async def test_it_is_durable_private_and_readable_beside_the_writer(path):
    async with open_store(path) as store:
        await receive(store, "1.0")
        async with store.write() as tx, open_reader(path) as reader:
            assert (await tx.rows("PRAGMA synchronous"))[0][0] == 2
            assert (await tx.rows("PRAGMA journal_mode"))[0][0] == "wal"
            assert (await reader.turns.get(1)).text == "message 1.0"
    assert path.stat().st_mode & 0o077 == 0


@pytest.mark.parametrize("error", [RuntimeError, asyncio.CancelledError])
async def test_a_change_its_audit_entry_and_its_wakes_stand_or_fall_together(path, error):
    async with open_store(path) as store:
        woken = []
        store.waker = lambda *work: woken.append(work)
        with pytest.raises(error):
            async with store.write() as tx:
                conversation = await tx.conversations.at("C1", "1.0", is_direct=False)
                await tx.turns.receive(conversation, "U1", "1.0", "lost")
                raise error
        await receive(store, "2.0")
        assert [e.content["text"] for e in await store.read.log.page(Filter(), 9)] == [
            "message 2.0"
        ]
        assert woken == [(Job.ADVANCE, 1)]


async def test_a_change_is_refused_if_its_audit_entry_cannot_be_written(path):
    async with open_store(path) as store:
        execute(path, "CREATE TRIGGER no BEFORE INSERT ON audit BEGIN SELECT RAISE(FAIL, 'x'); END")
        with pytest.raises(sqlite3.Error):
            await receive(store, "1.0")
    assert execute(path, "SELECT * FROM turns") == []


async def test_a_turn_that_has_moved_cannot_be_moved_from_where_it_was(path):
    async with open_store(path) as store:
        await receive(store, "1.0")
        turn = await store.read.turns.get(1)
        async with store.write() as tx:
            await tx.turns.move(turn, TurnState.THINKING)
            with pytest.raises(Conflict):
                await tx.turns.move(turn, TurnState.DONE)


async def test_files_that_must_not_be_used_are_refused_and_left_alone(tmp_path):
    newer, foreign, junk = (tmp_path / name for name in ("newer.db", "foreign.db", "junk.db"))
    async with open_store(newer):
        execute(newer, "INSERT INTO askfirst_migrations VALUES (999, 0)")
    execute(foreign, "CREATE TABLE customers (id)")
    junk.write_text("not a database, " * 100)
    for path, advice in ((newer, "newer askfirst"), (foreign, "another program"), (junk, "not a")):
        before = path.read_bytes()
        with pytest.raises(StorageError, match=advice):
            async with open_store(path):
                pass
        assert path.read_bytes() == before


@pytest.mark.parametrize("password", ["hunter%zz2", "hunter@two", "hunter/two", "hunter two%"])
async def test_a_postgres_url_that_cannot_be_read_is_explained_without_its_password(password):
    with pytest.raises(StorageError, match="cannot be read") as problem:
        async with open_store(f"postgresql://me:{password}@127.0.0.1:1/records", time.time):
            pass
    assert "hunter" not in str(problem.value)
    assert "two" not in str(problem.value)


@given(
    st.recursive(
        st.none() | st.booleans() | st.integers() | st.floats() | st.text(st.characters()),
        lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner),
    )
)
@example(["\ud83d", "\0", 10**400, -0.0, 1e22])
@example(json.loads("[" * 400 + "]" * 400))
def test_a_column_gives_back_the_json_that_it_was_given(value):
    assert json.dumps(unpack(pack(value))) == json.dumps(value)
