"""Copying a whole database, of either kind, into an empty one."""

from collections.abc import Callable

from askfirst.storage.migrations import table_names
from askfirst.storage.sql import StorageError, marks
from askfirst.storage.tables import Records

BATCH = 500
_PAGED_BY = {
    "audit": "seq",
    "audit_content": "seq",
    "revisions": "call_id",
    "batch_rows": "call_id",
    "feedback": "turn_id",
}
_SMALL = ("switches", "marks", "spending")


async def copy(source: Records, target: Records, progress: Callable[[int], None]) -> int:
    """`target` is a transaction. Gives the number of rows."""
    if await target.rows("SELECT 1 FROM audit LIMIT 1"):
        raise StorageError("The database to copy into is in use already. Give it an empty one.")
    is_postgres = source.dialect == "postgres"
    await source.rows("BEGIN ISOLATION LEVEL REPEATABLE READ" if is_postgres else "BEGIN")
    count = 0
    for table in table_names():
        columns = await _columns(target, table)
        key = _PAGED_BY.get(table, "id")
        select = f"SELECT {', '.join(columns)} FROM {table}"
        # By spans of the key, since several rows can share one.
        last = (
            1 if table in _SMALL else (await source.rows(f"SELECT MAX({key}) FROM {table}"))[0][0]
        )
        span = 10 if table in ("material", "batch_rows") else BATCH
        where = "" if table in _SMALL else f" WHERE {key} > ? AND {key} <= ? ORDER BY {key}"
        for after in range(0, last or 0, span):
            for row in await source.rows(select + where, *((after, after + span) if where else ())):
                pairs = zip(row, columns.values(), strict=True)
                values = [bool(value) if is_flag else value for value, is_flag in pairs]
                target.later(
                    f"INSERT INTO {table} ({', '.join(columns)}) VALUES ({marks(values)})", *values
                )
                count += 1
            await target.rows("SELECT 1")
            progress(count)
        if target.dialect == "postgres" and "id" in columns and last:
            await target.rows(f"SELECT setval(pg_get_serial_sequence('{table}', 'id'), {last:d})")
    await source.rows("COMMIT")
    target.audit.discard()
    return count


async def _columns(records: Records, table: str) -> dict[str, bool]:
    """Whether each is a boolean, which SQLite keeps as a number."""
    query = "SELECT name, type FROM pragma_table_info(?)"
    if records.dialect == "postgres":
        query = (
            "SELECT column_name, data_type FROM information_schema.columns "
            "WHERE table_schema = current_schema() AND table_name = ?"
        )
    return {name: kind.lower() == "boolean" for name, kind in await records.rows(query, table)}
