"""The connection protocols, and the helpers that every table's module uses."""

import json
from collections.abc import Collection, Iterable, Sequence
from typing import Any, Protocol, TypeVar

from pydantic_core import from_json, to_json

from askfirst.storage.records import Job

T = TypeVar("T")
Row = Any  # indexable by position or by column name, with `keys()`
Statement = tuple[str, Sequence[object]]
compact_json = json.JSONEncoder(separators=(",", ":")).encode


class StorageError(Exception):
    """The database cannot be used. The message tells the operator what to do."""


class Conflict(Exception):
    """A row changed after it was read. The transaction is rolled back: read again."""


class Unavailable(Exception):
    """The database is locked, full or unreachable. Try again later."""


class Connection(Protocol):
    """Takes SQL that suits both databases, with `?` for a value. Can raise Unavailable."""

    dialect: str

    async def in_order(self, statements: Sequence[Statement]) -> list[Row]:
        """Run the statements, and return the rows of the last."""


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

    def defer(self, sql: str, *values: object) -> None:
        """Queue a statement whose result is not needed. It is sent before the next query."""

    def wake(self, job: Job, key: int | str) -> None:
        """Wake a job once the transaction has been committed."""


class Table:
    def __init__(self, sql: Sql) -> None:
        self._sql = sql

    async def _column(self, sql: str, *values: object) -> list[Any]:
        return [row[0] for row in await self._sql.rows(sql, *values)]

    async def _insert(self, table: str, **columns: object) -> Row:
        sql = f"{insertion(table, columns)} RETURNING *"
        return (await self._sql.rows(sql, *columns.values()))[0]

    def _append(self, table: str, **columns: object) -> None:
        self._sql.defer(insertion(table, columns), *columns.values())

    def _set(self, table: str, row_id: int, **columns: object) -> None:
        sql = f"UPDATE {table} SET {assignments(columns)} WHERE id = ?"
        self._sql.defer(sql, *columns.values(), row_id)


def insertion(table: str, columns: Iterable[str]) -> str:
    return f"INSERT INTO {table} ({', '.join(columns)}) VALUES ({placeholders(columns)})"


def record(cls: type[T], row: Row, **converted: object) -> T:
    """Build a dataclass from a row, matching fields by name. `converted` overrides columns."""
    names = vars(cls)["__slots__"]
    return cls(*[converted[name] if name in converted else row[name] for name in names])


def by_name(row: Row) -> dict[str, Any]:
    """For a wide row: sqlite3 searches all the columns each time that it is given a name."""
    return dict(zip(row.keys(), row, strict=True))


def placeholders(values: Iterable[object]) -> str:
    return ", ".join("?" for _ in values) or "NULL"


def assignments(columns: Iterable[str]) -> str:
    return ", ".join(f"{column} = ?" for column in columns)


def pack(value: object) -> str | None:
    """JSON for a column. ASCII, so that NULs and lone surrogates survive any database."""
    try:
        return None if value is None else to_json(value, ensure_ascii=True).decode()
    except ValueError:  # as in `unpack`
        return compact_json(value)


def unpack(text: str | None) -> Any:
    try:
        return None if text is None else from_json(text)
    except ValueError:  # The fast parser refuses lone surrogates and very deep nesting.
        return json.loads(text or "")


def storable(text: str) -> str:
    """Text for a column, with NULs and lone surrogates replaced, since databases refuse them."""
    return text.encode(errors="replace").decode().replace("\0", "\ufffd")
