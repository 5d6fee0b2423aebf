import asyncio
from itertools import count
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from askfirst.storage import migrations, transfer
from askfirst.storage.database import open_reader, open_store
from askfirst.storage.sql import StorageError
from askfirst.storage.sql_script import statements

RELEASED = migrations.MIGRATIONS
NOTES = "CREATE TABLE notes (id INTEGER PRIMARY KEY AUTOINCREMENT, body TEXT);\n"
ADD = "INSERT INTO notes (body) VALUES"
TRIGGERS = f"""
-- Each note gets an echo; it's written by a trigger.
-- sqlite
CREATE TRIGGER echo AFTER INSERT ON notes WHEN new.body = 'a'
BEGIN
    {ADD} (CASE WHEN 1 THEN 'b; END;' END); -- the first;
    {ADD} ('c');
END;

-- postgres
-- In two steps.
CREATE FUNCTION echo() RETURNS trigger LANGUAGE plpgsql AS $body$
BEGIN
    {ADD} ($$b; END;$$); -- it's the first;
    {ADD} ('c');
    RETURN NULL;
END;
$body$;
-- postgres
CREATE TRIGGER echo AFTER INSERT ON notes FOR EACH ROW WHEN (new.body = 'a')
    EXECUTE FUNCTION echo();
{ADD} ('a');
"""
EACH_ITS_OWN = rf"""
-- postgres
{ADD} (E'it\'s; 100%') /* a /* nested; */ comment's; end */;
-- postgres
CREATE FUNCTION add() RETURNS void LANGUAGE sql BEGIN ATOMIC
    {ADD} (CASE WHEN '{{"a": 1}}'::jsonb ? 'a' THEN 'b' END);
END;
-- postgres
CREATE RULE r AS ON DELETE TO notes DO INSTEAD (SELECT 1; NOTIFY nobody);
-- PostgreSQL only
SELECT add();
-- sqlite
{ADD} ((SELECT [a;'] FROM (SELECT 'it''s; 100%' AS `a;'`))), ('b');
"""


@pytest.fixture(params=["sqlite", "postgres"])
def new_database(request, tmp_path):
    if request.param == "sqlite":
        numbers = count()
        return lambda: tmp_path / f"{next(numbers)}.db"
    server = request.getfixturevalue("postgres")
    return lambda: server.url(server.new_database())


@pytest.fixture
async def database(new_database):
    """As the released version leaves it, with one message."""
    async with open_store(database := new_database()) as store, store.write() as tx:
        conversation = await tx.conversations.at("C1", "1.0", is_direct=False)
        await tx.turns.receive(conversation, "U1", "1.0", "hello")
    return database


@pytest.fixture
def release(monkeypatch):
    return lambda *scripts: monkeypatch.setattr(migrations, "MIGRATIONS", (*RELEASED, *scripts))


async def rows(database, sql):
    async with open_store(database) as store, store.write() as tx:
        return [tuple(row) for row in await tx.rows(sql)]


def test_the_files_are_numbered_without_a_gap():
    files = sorted(Path(migrations.__file__).with_name("schema").iterdir())
    assert [file.name[:3] for file in files] == [f"{n + 1:03}" for n in range(len(RELEASED))]


@pytest.mark.parametrize(
    ("script", "bodies"),
    [
        (f"-- Why; it's needed.\n{ADD} ('a'); -- after\n/* ; ' */ {ADD} ('b')\n-- end", ["a", "b"]),
        (f"-- postgres needs it too\n{ADD} ('a');;\n-- sqlite does too\n{ADD} ('b');", ["a", "b"]),
        (f"{ADD} ('a; -- b'), ('it''s ? 5% %s $$ \\');", ["a; -- b", "it's ? 5% %s $$ \\"]),
        (f"{ADD} ('a BLOB or an INTEGER PRIMARY KEY');", ["a BLOB or an INTEGER PRIMARY KEY"]),
        (f"{ADD} ('a;\n-- sqlite\nb');", ["a;\n-- sqlite\nb"]),
        (f"SAVEPOINT s; {ADD} ('a'); ROLLBACK TO s; {ADD} ('b');", ["b"]),
        (TRIGGERS, ["a", "b; END;", "c"]),
        (TRIGGERS.replace("\n", "\r\n"), ["a", "b; END;", "c"]),
        (EACH_ITS_OWN, ["it's; 100%", "b"]),
    ],
    ids=range(9),
)
async def test_a_script_runs_as_it_is_written(database, release, script, bodies):
    release(NOTES + script)
    assert await rows(database, "SELECT body FROM notes ORDER BY id") == [(b,) for b in bodies]


async def test_types_are_adapted_however_they_are_laid_out(database, release):
    release(
        'CREATE TABLE t (id integer\n primary key autoincrement, blob BLOB, "a BLOB ;" BLOB);'
        "INSERT INTO t (id) VALUES (5000000000)"
    )
    assert await rows(database, 'SELECT id, blob, "a BLOB ;" FROM t') == [(5 * 10**9, None, None)]


@given(st.lists(st.text(alphabet="';-/*$\\\"?\n Ee"), max_size=4))
def test_no_text_in_a_string_or_a_comment_moves_a_statements_end(texts):
    written = ["SELECT '{}';".format(text.replace("'", "''")) for text in texts]
    comments = ["-- " + text.replace("\n", " ") for text in texts]
    script = "\n".join(f"{a}\n{b}" for a, b in zip(comments, written, strict=True))
    for dialect in ("sqlite", "postgres"):
        assert [statement.text for statement in statements(script, dialect)] == written


@pytest.mark.parametrize(
    ("script", "why"),
    [
        ("SELECT 1;\n-- a comment\nnonsense;", "at line 3: .*nonsense"),
        ("COMMIT; nonsense;", "at line 1: .*one transaction"),
        ("/* done */ end;", "one transaction"),
        ("ROLLBACK;", "one transaction"),
        ("SELECT 1; -- sqlite\nSELECT 2;", "on a line of its own"),
        ("SELECT 1;\n/* SELECT 2;", "at line 2: a comment is never closed"),
        ("SELECT 'a;", "a quote is never closed"),
        ("DELETE FROM conversations;", "foreign key"),
        ("DELETE FROM audit;", "append-only"),
    ],
)
async def test_a_failure_is_explained_and_undoes_every_pending_file(database, release, script, why):
    release(f"{NOTES} UPDATE turns SET text = 'changed';", script)
    with pytest.raises(StorageError, match=f"Migration {len(RELEASED) + 2:03} .*{why}"):
        await rows(database, "SELECT 1")
    release(NOTES)  # which would fail if the table had stayed
    assert await rows(database, "SELECT text FROM turns") == [("hello",)]


async def test_a_table_that_others_refer_to_can_be_rebuilt(database, release):
    release(
        """
        -- sqlite
        CREATE TABLE rebuilt (id INTEGER PRIMARY KEY AUTOINCREMENT, channel_id TEXT);
        -- sqlite
        INSERT INTO rebuilt SELECT id, channel_id FROM conversations;
        -- sqlite
        DROP TABLE conversations;
        -- sqlite
        ALTER TABLE rebuilt RENAME TO conversations;
        -- postgres
        ALTER TABLE conversations ALTER channel_id DROP NOT NULL;
        """
    )
    joined = "SELECT text FROM turns JOIN conversations c ON c.id = conversation_id"
    assert await rows(database, joined) == [("hello",)]
    with pytest.raises(Exception, match=r"(?i)foreign key"):
        await rows(database, "DELETE FROM conversations")
    assert "rebuilt" not in migrations.primary_keys()


async def test_replicas_that_start_together_run_a_migration_once(postgres, release):
    database = postgres.url(postgres.new_database())
    await rows(database, "SELECT 1")
    release(f"{NOTES}{ADD} ('a');")
    found = await asyncio.gather(*(rows(database, "SELECT body FROM notes") for _ in range(3)))
    assert found == [[("a",)]] * 3


async def test_a_copy_takes_the_tables_of_a_later_migration(
    database, new_database, release, monkeypatch
):
    monkeypatch.setattr(transfer, "BATCH", 2)
    release(
        """
        -- No CREATE TABLE here.
        create table if not exists owners (number INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT);
        CREATE TABLE tags (name TEXT, "order" INTEGER, is_on BOOLEAN, PRIMARY KEY (name, "order"));
        INSERT INTO owners (name) VALUES ('a');
        INSERT INTO tags VALUES ('a', 0, NULL), ('a', 1, TRUE), ('a', 2, FALSE);
        ALTER TABLE turns ADD COLUMN owner BIGINT REFERENCES owners;
        """
    )
    await rows(database, "INSERT INTO owners (name) VALUES ('b')")
    await rows(database, "UPDATE turns SET owner = 2")
    async with (
        open_reader(database) as source,
        open_store(copied := new_database()) as store,
        store.write() as tx,
    ):
        await transfer.copy(source, tx, lambda rows: None)
    for table in ("owners", "tags", "turns", "audit"):
        everything = f"SELECT * FROM {table} ORDER BY 1, 2"
        assert await rows(copied, everything) == await rows(database, everything)
    assert await rows(copied, "INSERT INTO owners (name) VALUES ('c') RETURNING number") == [(3,)]
