"""Copying a whole database, of either kind, into an empty one."""

from collections.abc import AsyncIterator, Callable

from askfirst.storage.migrations import primary_keys
from askfirst.storage.sql import Row, StorageError, placeholders
from askfirst.storage.store import Records

BATCH = 500
FILES_AT_ONCE = 10


async def copy(source: Records, target: Records, progress: Callable[[int], None]) -> None:
    """Copy every row into `target`, which is an open transaction."""
    if await target.rows("SELECT 1 FROM audit LIMIT 1"):
        raise StorageError("The database to copy into is in use already. Give it an empty one.")
    keys = primary_keys()
    for table in reversed(keys):  # rows that a migration put there are in the source too
        if table != "audit":
            target.defer(f'DELETE FROM "{table}"')
    is_postgres = source.dialect == "postgres"
    await source.rows("BEGIN ISOLATION LEVEL REPEATABLE READ" if is_postgres else "BEGIN")
    count = 0
    for table, key in keys.items():
        columns = await _columns(target, table)
        names = ", ".join(f'"{name}"' for name in columns)
        async for rows in _pages(source, table, names, key):
            for row in rows:
                pairs = zip(row, columns.values(), strict=True)
                values = [bool(v) if is_flag and v is not None else v for v, is_flag in pairs]
                target.defer(
                    f'INSERT INTO "{table}" ({names}) VALUES ({placeholders(values)})', *values
                )
            await target.rows("SELECT 1")  # Send the queued inserts.
            progress(count := count + len(rows))
        if target.dialect == "postgres" and len(key) == 1:
            await _continue_numbering(target, table, key[0])
    await source.rows("COMMIT")
    target.audit.discard()


async def _pages(
    source: Records, table: str, columns: str, key: list[str]
) -> AsyncIterator[list[Row]]:
    if not key:
        yield await source.rows(f'SELECT {columns} FROM "{table}"')
        return
    order = ", ".join(f'"{name}"' for name in key)
    size, where = FILES_AT_ONCE if table == "material" else BATCH, "TRUE"
    after: list[object] = []
    while rows := await source.rows(
        f'SELECT {columns} FROM "{table}" WHERE {where} ORDER BY {order} LIMIT {size}', *after
    ):
        yield rows
        where, after = f"({order}) > ({placeholders(key)})", [rows[-1][name] for name in key]


async def _continue_numbering(target: Records, table: str, column: str) -> None:
    if sequence := (await target.rows("SELECT pg_get_serial_sequence(?, ?)", table, column))[0][0]:
        await target.rows(f'SELECT setval(?, MAX("{column}")) FROM "{table}"', sequence)


async def _columns(records: Records, table: str) -> dict[str, bool]:
    """For each column, whether it is a boolean, which SQLite stores as a number."""
    query = "SELECT name, type FROM pragma_table_info(?)"
    if records.dialect == "postgres":
        query = (
            "SELECT column_name, data_type FROM information_schema.columns "
            "WHERE table_schema = current_schema() AND table_name = ?"
        )
    return {name: kind.lower() == "boolean" for name, kind in await records.rows(query, table)}
