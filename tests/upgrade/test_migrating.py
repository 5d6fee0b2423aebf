"""A migration survives a kill at any point, and a database from a later version is refused."""

import asyncio
import json
import signal
import sys
from contextlib import aclosing
from itertools import count
from pathlib import Path

from askfirst.storage.migrations import MIGRATIONS
from askfirst.storage.sql_script import statements

POSTGRES_SCHEMA = """
    SELECT 'table', tablename::text FROM pg_tables WHERE schemaname = 'public'
    UNION ALL SELECT 'index', indexname FROM pg_indexes WHERE schemaname = 'public'
    UNION ALL SELECT 'constraint', conname FROM pg_constraint
        WHERE connamespace = 'public'::regnamespace
    UNION ALL SELECT 'trigger', tgname FROM pg_trigger WHERE NOT tgisinternal
    UNION ALL SELECT relname, concat_ws(' ', attname, atttypid, attnotnull)
        FROM pg_attribute JOIN pg_class ON pg_class.oid = attrelid
        WHERE relnamespace = 'public'::regnamespace AND relkind = 'r' AND attnum > 0
"""
SQLITE_SCHEMA = "SELECT type, name, sql FROM sqlite_master"


def contents(world):
    """The schema and every row."""
    schema = world.rows(POSTGRES_SCHEMA if world.postgres else SQLITE_SCHEMA)
    tables = [name for kind, name, *_ in schema if kind == "table"]
    # The driver prepares a repeated query, and then `*` fails once a column has been added.
    select = "SELECT t::text FROM {} t" if world.postgres else "SELECT * FROM {}"
    rows = {table: sorted(world.rows(select.format(table)), key=repr) for table in tables}
    return sorted(schema), rows


def version(world):
    tables = contents(world)[1]
    return len(tables.get("askfirst_migrations", ()))


async def kills(world):
    """Start again and again, dying one statement later each time. Yields each such statement."""
    killer = await asyncio.create_subprocess_exec(
        sys.executable,
        Path(__file__).with_name("killer.py"),
        world.postgres.url(world.database) if world.postgres else world.folder / "askfirst.db",
        stdin=asyncio.subprocess.PIPE,
        stdout=asyncio.subprocess.PIPE,
        limit=2**20,
    )
    try:
        for number in count(1):
            killer.stdin.write(b"%d\n" % number)
            async with asyncio.timeout(60):
                statement, status = [json.loads(await killer.stdout.readline()) for _ in range(2)]
            if statement is None:
                return
            assert status == -signal.SIGKILL
            yield statement
    finally:
        killer.stdin.close()
        await killer.communicate()


async def assert_every_kill_changes_nothing(world):
    """Each start is on what the kill before it left, until one lives to commit."""
    before, fatal = contents(world), []
    dialect = "postgres" if world.postgres else "sqlite"
    pending = [
        s.text for script in MIGRATIONS[version(world) :] for s in statements(script, dialect)
    ]
    assert pending

    async with aclosing(kills(world)) as killed:
        async for statement in killed:
            if not world.postgres:
                assert world.rows("PRAGMA integrity_check") == [("ok",)], statement
            if contents(world) != before:
                break
            fatal.append(statement.rstrip(";"))
    assert fatal[-1] == "COMMIT", "a kill before the commit changed the database"
    assert [text for text in pending if text.rstrip(";") not in fatal] == []
    assert version(world) == len(MIGRATIONS)


async def test_a_kill_at_any_statement_leaves_the_releases_database_as_it_was(old):
    old.restore("everyday")
    await assert_every_kill_changes_nothing(old.world)
    await old.start()
    await old.world.fay.clicks(old.posted("half approved"), "Approve")
    await old.world.finn.clicks(old.posted("pending sheet"), "Approve")
    assert old.targets == ["acme", "cup", "bowl"]


async def test_a_database_from_a_later_version_is_refused_and_left_unchanged(old):
    old.restore("paused")
    world = old.world
    world.rows(f"INSERT INTO askfirst_migrations VALUES ({len(MIGRATIONS) + 1}, 0)")
    before = contents(world)
    status, output = await world.command("run")
    assert status == 1
    assert "newer askfirst" in output
    assert "Upgrade askfirst" in output
    assert "Traceback" not in output
    assert contents(world) == before
