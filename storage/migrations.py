"""The schema, as the numbered files in `schema/`. Add one; never edit one that was released.

`sql_script.py` says how one file serves both databases.
"""

import sqlite3
from collections import Counter
from collections.abc import Awaitable, Callable
from contextlib import closing
from graphlib import TopologicalSorter
from pathlib import Path

from askfirst.storage.sql import Sql, StorageError
from askfirst.storage.sql_script import ScriptError, statements

MIGRATIONS = tuple(
    file.read_text("utf-8-sig")
    for file in sorted(Path(__file__).with_name("schema").glob("[0-9]*.sql"))
)
_TABLES = {
    "sqlite": "SELECT name FROM sqlite_master WHERE type = 'table'",
    "postgres": "SELECT tablename FROM pg_tables WHERE schemaname = current_schema()",
}


class StatementError(Exception):
    """The database refused a statement of a migration."""


def primary_keys() -> dict[str, list[str]]:
    """Each table's primary key. A table comes after those that it refers to."""
    with closing(sqlite3.connect(":memory:", isolation_level=None)) as database:
        for script in MIGRATIONS:
            for statement in statements(script, "sqlite"):
                database.execute(statement.text)

        def column(sql: str, *values: str) -> list[str]:
            return [row[0] for row in database.execute(sql, values)]

        parents = 'SELECT lower("table") FROM pragma_foreign_key_list(?)'
        tables = map(str.lower, column(f"{_TABLES['sqlite']} AND name NOT GLOB 'sqlite_*'"))
        graph = {table: [p for p in column(parents, table) if p != table] for table in tables}
        return {
            table: column("SELECT name FROM pragma_table_info(?) WHERE pk ORDER BY pk", table)
            for table in TopologicalSorter(graph).static_order()
        }


async def version(sql: Sql, name: str) -> int:
    """The database's version. Refuses another program's database, and one from a newer askfirst."""
    tables = {row[0] for row in await sql.rows(_TABLES[sql.dialect])}
    if not tables:
        return 0
    if "askfirst_migrations" not in tables:
        raise StorageError(
            f"{name} holds another program's tables. `database` is where askfirst keeps its own "
            "records: point it at a new one."
        )
    latest: int = (await sql.rows("SELECT MAX(version) FROM askfirst_migrations"))[0][0] or 0
    if latest > len(MIGRATIONS):
        raise StorageError(
            f"{name} was written by a newer askfirst (database version {latest}; this one knows "
            f"up to {len(MIGRATIONS)}). Upgrade askfirst. Nothing was changed."
        )
    return latest


async def is_ready(sql: Sql, name: str) -> bool:
    """False if the database is empty. Refuses one that needs migrating."""
    if 0 < (found := await version(sql, name)) < len(MIGRATIONS):
        raise StorageError(f"{name} is from an older askfirst. Start the bot once, to migrate it.")
    return found > 0


async def migrate(sql: Sql, name: str, run: Callable[[str], Awaitable[None]]) -> None:
    """Apply what is missing, inside the caller's transaction.

    `run` sends one statement as it is, and raises StatementError. On SQLite the caller turns
    foreign keys off, since a table cannot be rebuilt otherwise, so they are checked here.
    """
    current = await version(sql, name)
    if current == len(MIGRATIONS):
        return
    await sql.rows(
        "CREATE TABLE IF NOT EXISTS askfirst_migrations "
        "(version INTEGER PRIMARY KEY, applied_at DOUBLE PRECISION NOT NULL)"
    )
    orphans = await _orphans(sql)
    for number, script in enumerate(MIGRATIONS[current:], start=current + 1):
        failed = f"Migration {number:03} of {name} failed"
        try:
            for statement in statements(script, sql.dialect):
                await run(statement.text)
        except StatementError as error:
            raise StorageError(
                f"{failed} at line {statement.line}: {error}. Nothing was changed."
            ) from None
        except ScriptError as error:
            raise StorageError(f"{failed} at {error}. Nothing was changed.") from None
        if tables := await _orphans(sql) - orphans:
            raise StorageError(
                f"{failed}: it breaks a foreign key of {', '.join(tables)}. Nothing was changed."
            )
        await sql.rows("INSERT INTO askfirst_migrations VALUES (?, ?)", number, sql.now)


async def _orphans(sql: Sql) -> Counter[str]:
    """The number of rows in each table that refer to a row which is not there."""
    rows = await sql.rows("PRAGMA foreign_key_check") if sql.dialect == "sqlite" else []
    return Counter(row[0] for row in rows)
