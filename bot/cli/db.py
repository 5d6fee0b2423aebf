"""`askfirst db`."""

import time
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory, gettempdir
from typing import Annotated

import typer

from askfirst.bot.admin import restore
from askfirst.bot.cli.common import load_config, progress, records_of
from askfirst.bot.cli.options import ConfigOption, command
from askfirst.bot.config.settings import is_postgres
from askfirst.storage import sqlite, transfer
from askfirst.storage.audit import Keep
from askfirst.storage.database import Database, name_of, open_store
from askfirst.storage.sql import StorageError, Unavailable
from askfirst.storage.store import Records

app = typer.Typer(rich_markup_mode=None)


@command(app, "backup")
async def back_up(path: ConfigOption, file: Path) -> None:
    """Write a backup to a new file. The bot can be running."""
    database = load_config(path).settings.database
    if file.exists():
        raise StorageError(f"{file} is there already. Name a new file.")
    await _require_stored(database)
    # It is written under another name first, so that `file` is never a partial backup.
    with _temporary_file(file.parent, f"No backup was written to {file}") as draft:
        async with _copied(database, draft) as tx:
            await tx.controls.set_marker(restore.ROLE_MARKER, restore.BACKUP)
            head = await tx.audit.head()
        await sqlite.make_one_file(draft)
        draft.rename(file)
    print(f"Wrote {file}. Its log has {head.seq:,} entries.")


@command(app, "restore")
async def restore_backup(path: ConfigOption, file: Path) -> None:
    """Put a backup in place. Writes that were open in it become unknown, and never run again."""
    database = load_config(path).settings.database
    if not file.is_file():
        raise StorageError(f"There is no file {file}.")
    folder = Path(gettempdir())
    if isinstance(database, Path):
        database = database.resolve()  # so that a symbolic link keeps pointing at it
        with sqlite.as_storage_error(database):
            (folder := database.parent).mkdir(parents=True, exist_ok=True)
    # The backup may be from an older version, and must itself stay as it is.
    with _temporary_file(folder, f"{file} was not restored") as draft:
        await sqlite.snapshot(file, draft)
        async with open_store(draft) as store, store.write() as tx:
            await _require_valid_log(tx, file)
            writes = await restore.make_safe(tx)
        await sqlite.make_one_file(draft)
        if isinstance(database, str):
            async with _copied(draft, database):
                pass
        elif kept := sqlite.replace(database, draft, f".before-{time.strftime('%Y%m%d-%H%M%S')}"):
            print(f"The database that was there is now {kept}.")
    print(_safe_to_start(writes))


@command(app, "restored")
async def restored(path: ConfigOption) -> None:
    """Do the same to a database that you restored by other means, before starting the bot."""
    database = load_config(path).settings.database
    if isinstance(database, Path) and not database.exists():
        raise StorageError(f"There is no file {database}. Is `database` right?")
    async with open_store(database) as store, store.write() as tx:
        if not (await tx.audit.head()).seq:
            raise StorageError(f"{name_of(database)} is empty. Is `database` right?")
        writes = await restore.make_safe(tx)
    print(_safe_to_start(writes))


@command(app, "copy")
async def move(
    path: ConfigOption,
    url: Annotated[str, typer.Argument(help="An empty database: postgresql://…")],
) -> None:
    """Move a stopped bot's SQLite file to PostgreSQL, with its pending approvals."""
    database = load_config(path).settings.database
    if not is_postgres(url) or not isinstance(database, Path):
        raise StorageError("Leave `database` as the SQLite file, and give a postgresql:// URL.")
    await _require_stored(database)
    async with open_store(database) as store:  # This fails if the bot is still running.
        moving = restore.MOVING + name_of(url)
        async with store.write() as old:
            if await old.controls.marker(restore.ROLE_MARKER) != moving:
                await restore.at_start(old)
        async with _copied(database, url) as tx:
            tx.audit.add("moved", keep=Keep.ALWAYS)
            await tx.controls.set_marker(restore.ROLE_MARKER, restore.LIVE)
            # Before the copy is committed, so that there are never two that can be started.
            async with store.write() as old:
                await old.controls.set_marker(restore.ROLE_MARKER, moving)
        async with store.write() as old:
            await old.controls.set_marker(restore.ROLE_MARKER, restore.MOVED)
    print(f"Copied to {name_of(url)}. Set `database` to it: {database} will no longer start.")


@asynccontextmanager
async def _copied(source: Database, target: Database) -> AsyncIterator[Records]:
    """Copy a database, and yield the transaction that holds the copy."""
    async with records_of(source) as read, open_store(target) as store, store.write() as tx:
        with progress("Copied rows") as report:
            await transfer.copy(read, tx, report)
        yield tx


async def _require_stored(database: Database) -> None:
    async with records_of(database):
        pass


async def _require_valid_log(records: Records, file: Path) -> None:
    result = await records.log.verify()
    if result.problem or not result.entries:
        broken = f"entry {result.broken_at} of its log {result.problem}"
        why = broken if result.problem else "it is empty"
        raise StorageError(f"{file} was not restored: {why}. Nothing was changed.")


@contextmanager
def _temporary_file(folder: Path, failure: str) -> Iterator[Path]:
    """A path for a SQLite file, which is deleted when the block ends."""
    try:
        with TemporaryDirectory(dir=folder) as hidden:
            yield (draft := Path(hidden, "draft.db"))
    except OSError as error:
        raise StorageError(f"{failure}: {folder}: {error.strerror}.") from None
    except Unavailable as error:
        raise StorageError(f"{failure}: {error}.") from None
    except sqlite.UnusableFile as error:
        if error.path != draft:
            raise
        raise StorageError(f"{failure}: {error.why}.") from None


def _safe_to_start(writes: int) -> str:
    return (
        f"It is safe to start the bot. Writes that were open, and are now unknown: {writes}. "
        "/askfirst pending lists them."
    )
