"""The schema, as the numbered files in `schema/`. Add one; never edit one that was released."""

import re
from pathlib import Path

from askfirst.storage.sql import Sql, StorageError

MIGRATIONS = tuple(
    file.read_text("utf-8") for file in sorted(Path(__file__).with_name("schema").glob("*.sql"))
)


async def version(sql: Sql, name: str) -> int:
    """The database's version. Refuses a stranger's database, and one from a newer askfirst."""
    listed = await sql.rows("SELECT name FROM sqlite_master WHERE type = 'table'")
    tables = {row["name"] for row in listed}
    if not tables:
        return 0
    if "askfirst_migrations" not in tables:
        raise StorageError(
            f"{name} holds another program's tables. `database` is where askfirst keeps its own "
            "records: point it at a new file."
        )
    latest: int = (await sql.rows("SELECT MAX(version) FROM askfirst_migrations"))[0][0] or 0
    if latest > len(MIGRATIONS):
        raise StorageError(
            f"{name} was written by a newer askfirst (database version {latest}; this one knows "
            f"up to {len(MIGRATIONS)}). Upgrade askfirst. The file was not changed."
        )
    return latest


async def migrate(sql: Sql, current: int) -> None:
    """Apply what is missing, inside the caller's transaction."""
    await sql.rows(
        "CREATE TABLE IF NOT EXISTS askfirst_migrations "
        "(version INTEGER PRIMARY KEY, applied_at DOUBLE PRECISION NOT NULL)"
    )
    for number, script in enumerate(MIGRATIONS[current:], start=current + 1):
        for statement in filter(str.strip, re.split(";(?! END)", script)):
            await sql.rows(statement)
        await sql.rows("INSERT INTO askfirst_migrations VALUES (?, ?)", number, sql.now)
