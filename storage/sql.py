"""The little that record modules need from a connection."""

import json
from collections.abc import Collection, Iterable, Sequence
from typing import Any, Protocol, TypeVar

from pydantic_core import from_json

from askfirst.storage.records import Job

T = TypeVar("T")
Row = Any  # indexable by column name
Statement = tuple[str, Sequence[object]]
compact_json = json.JSONEncoder(separators=(",", ":")).encode


class StorageError(Exception):
    """The database cannot be used. The message tells the operator what to do."""


class Conflict(Exception):
    """A row changed after it was read. The transaction is rolled back: read again."""


class Unavailable(Exception):
    """The database is locked, full or out of reach. It is worth waiting for."""


class Connection(Protocol):
    """SQL is written for both databases, with `?` for a value. Each method can raise
    Unavailable."""

    dialect: str

    async def in_order(self, statements: Sequence[Statement]) -> list[Row]:
        """The rows of the last statement."""


class Writer(Connection, Protocol):
    async def begin(self) -> None:
        """Start a transaction, once no other process has one."""

    async def commit(self, wakes: Collection[tuple[Job, int | str]]) -> None: ...

    async def rollback(self) -> None: ...


class Sql(Protocol):
    dialect: str

    @property
    def now(self) -> float: ...

    async def rows(self, sql: str, *values: object) -> list[Row]: ...

    def later(self, sql: str, *values: object) -> None:
        """Queue a statement whose result is not needed. It goes with the next, in order."""

    def wake(self, job: Job, key: int | str) -> None:
        """Wake a job once the transaction has been committed."""


class Table:
    def __init__(self, sql: Sql) -> None:
        self._sql = sql

    async def _insert(self, table: str, **columns: object) -> Row:
        sql = f"{_insertion(table, columns)} RETURNING *"
        return (await self._sql.rows(sql, *columns.values()))[0]

    def _append(self, table: str, **columns: object) -> None:
        self._sql.later(_insertion(table, columns), *columns.values())


def _insertion(table: str, columns: Iterable[str]) -> str:
    return f"INSERT INTO {table} ({', '.join(columns)}) VALUES ({marks(columns)})"


def record(kind: type[T], row: Row, **converted: object) -> T:
    """A record from the columns that share its fields' names, and from those given converted."""
    names = vars(kind)["__slots__"]
    return kind(*[converted[name] if name in converted else row[name] for name in names])


def marks(values: Iterable[object]) -> str:
    return ", ".join("?" for _ in values) or "NULL"


def assignments(columns: Iterable[str]) -> str:
    return ", ".join(f"{column} = ?" for column in columns)


def pack(value: object) -> str | None:
    """JSON for a column. ASCII, so that NULs and lone surrogates survive any database."""
    return None if value is None else compact_json(value)


def unpack(text: str | None) -> Any:
    try:
        return None if text is None else from_json(text)
    except ValueError:  # the quick parser takes no lone surrogate, and nothing very deep
        return json.loads(text or "")


def storable(text: str) -> str:
    """Text for a column, less the two kinds of character that databases refuse."""
    return text.encode(errors="replace").decode().replace("\0", "\ufffd")
