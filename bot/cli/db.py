"""`askfirst db`."""

import time
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from askfirst.bot.admin import restoring
from askfirst.bot.cli.options import loaded
from askfirst.bot.cli.reading import progress, records_of
from askfirst.bot.config.settings import is_postgres
from askfirst.storage import copying, sqlite
from askfirst.storage.audit import Keep
from askfirst.storage.opening import Database, name_of, open_store
from askfirst.storage.sql import StorageError
from askfirst.storage.store import Records


async def back_up(path: Path, file: Path) -> None:
    database = loaded(path).settings.database
    if file.exists():
        raise StorageError(f"{file} is there already. Name a new file.")
    with _draft_of(file) as draft:
        async with _copied(database, draft) as tx:
            await tx.controls.set_mark(restoring.STANDING, restoring.BACKUP)
            head = await tx.audit.head()
    print(f"Wrote {file}. Its log has {head.seq:,} entries.")


async def restore(path: Path, file: Path) -> None:
    database = loaded(path).settings.database
    if not file.is_file():
        raise StorageError(f"There is no file {file}.")
    with TemporaryDirectory(
        dir=file.parent if isinstance(database, str) else database.parent
    ) as folder:
        # The backup may be from an older version, and must itself stay as it is.
        await sqlite.snapshot(file, current := Path(folder, "restored.db"))
        async with open_store(current) as store, store.write() as tx:
            await _require_whole(tx)
            writes = await restoring.make_safe(tx)
        if isinstance(database, str):
            async with _copied(current, database):
                pass
        elif kept := sqlite.replace(database, current, f".before-{time.strftime('%Y%m%d-%H%M%S')}"):
            print(f"The database that was there is now {kept}.")
    print(_safe(writes))


async def restored(path: Path) -> None:
    async with open_store(loaded(path).settings.database) as store, store.write() as tx:
        writes = await restoring.make_safe(tx)
    print(_safe(writes))


async def move(path: Path, url: str) -> None:
    database = loaded(path).settings.database
    if not is_postgres(url) or not isinstance(database, Path):
        raise StorageError("Leave `database` as the SQLite file, and give a postgresql:// URL.")
    async with records_of(database):
        pass
    async with open_store(database) as store:  # which also shows that the bot has stopped
        async with store.write() as old:
            await restoring.at_start(old)
        async with _copied(database, url) as tx:
            tx.audit.add("moved", keep=Keep.ALWAYS)
            # Before the copy is committed, so that there are never two that can be started.
            async with store.write() as old:
                await old.controls.set_mark(restoring.STANDING, restoring.MOVED)
    print(f"Copied to {name_of(url)}. Set `database` to it: {database} will no longer start.")


@asynccontextmanager
async def _copied(source: Database, target: Database) -> AsyncIterator[Records]:
    """The transaction that holds the copy."""
    async with records_of(source) as read, open_store(target) as store, store.write() as tx:
        with progress("Copied rows") as report:
            await copying.copy(read, tx, report)
        yield tx


async def _require_whole(records: Records) -> None:
    verdict = await records.log.verify()
    if verdict.problem or not verdict.entries:
        why = (
            f"entry {verdict.broken_at} of its log {verdict.problem}"
            if verdict.problem
            else "it is empty"
        )
        raise StorageError(f"That backup cannot be used: {why}. Nothing was changed.")


@contextmanager
def _draft_of(file: Path) -> Iterator[Path]:
    """So that a file of that name is never half a backup."""
    with sqlite.explained(file), TemporaryDirectory(dir=file.parent) as folder:
        yield (draft := Path(folder, file.name))
        draft.rename(file)


def _safe(writes: int) -> str:
    return (
        f"It is safe to start the bot. Writes that were open, and are now unknown: {writes}. "
        "/askfirst pending lists them."
    )
