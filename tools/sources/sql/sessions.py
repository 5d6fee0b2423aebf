"""One transaction on an operator's database, and all that differs between the three kinds.

Each transaction has its own connection, so nothing that one call sets can affect another.
"""

import json
import math
import re
import sqlite3
import time
import uuid
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import UTC, date, datetime
from decimal import Decimal
from typing import Any

import sqlalchemy

from askfirst.tools.sources.sql.engines import create_engines
from askfirst.tools.tool import DefinitionError, OutcomeUnknown, Stale, ToolError

MAX_SQLITE_VALUE_BYTES = 20_000_000
BRIEF_SECONDS, BRIEF_LOCK_SECONDS = 3.0, 1.0
JSON_NULL = "(JSON null)"
_QUOTED_VALUE = re.compile(r"""(?:(?<=: )|(?<=value ))["'].*""")
_RANGE_PREFIXES = ("int4", "int8", "num", "date", "ts", "tstz")
_DATES_AND_TIMES = ("date", "timestamp", "timestamptz", "time", "timetz")


class TimedOut(ToolError):
    """A statement, or the wait for a lock, took too long."""


class Session(ABC):
    dialect: str  # as sqlglot names it
    title: str
    placeholder = "%s"
    lock = ""  # for a SELECT of rows that are about to be changed
    has_returning, is_mariadb = True, False
    hides_values = False  # Its statements read a hidden column, whose value an error could quote.

    def __init__(self, connection: Any, timeout: float, *, brief: bool = False) -> None:
        """A `brief` session has short timeouts, and a limit on its whole length."""
        self.connection = connection
        self._timeout = min(timeout, BRIEF_SECONDS) if brief else timeout
        self._lock_timeout = min(timeout, BRIEF_LOCK_SECONDS) if brief else timeout
        self._deadline = time.monotonic() + self._timeout if brief else math.inf

    @abstractmethod
    def begin(self, *, write: bool, forbids_commit: bool) -> None:
        """With `forbids_commit`, a procedure cannot end the transaction."""

    def commit(self) -> None:
        self.connection.commit()

    @abstractmethod
    def is_timeout(self, error: Exception) -> bool: ...

    def run(self, sql: str, values: Sequence[Any] | None = None, cursor: Any = None) -> Any:
        if time.monotonic() > self._deadline:
            raise TimedOut(f"It took more than {self._timeout:g} seconds.")
        if cursor is None:
            cursor = self.connection.cursor()
        if values is None:
            cursor.execute(sql)
        else:
            cursor.execute(sql, [self._adapt(value) for value in values])
        return cursor

    def stream(self, sql: str, values: Sequence[Any] | None = None) -> Any:
        """A cursor that brings rows only as they are fetched."""
        return self.run(sql, values)

    def is_conflict(self, error: Exception) -> bool:
        """Whether another transaction got to the same rows first."""
        return False

    def error_message(self, error: Exception) -> str:
        # Only the first line: later ones can quote whole rows, hidden columns included.
        return str(error).partition("\n")[0]

    def _adapt(self, value: Any) -> Any:
        return Decimal(str(value)) if isinstance(value, float) else value


class Sqlite(Session):
    dialect, title, placeholder = "sqlite", "SQLite", "?"
    has_returning = sqlite3.sqlite_version_info >= (3, 35)

    def begin(self, *, write: bool, forbids_commit: bool) -> None:
        deadline = time.monotonic() + self._timeout
        self.connection.text_factory = lambda data: data.decode(errors="replace")
        self.connection.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, MAX_SQLITE_VALUE_BYTES)
        self.connection.set_progress_handler(lambda: time.monotonic() > deadline, 10_000)
        self.run("PRAGMA foreign_keys = ON" if write else "PRAGMA query_only = ON")
        self.run(f"PRAGMA busy_timeout = {math.ceil(self._lock_timeout * 1000)}")
        self.run("BEGIN IMMEDIATE" if write else "BEGIN")

    def is_timeout(self, error: Exception) -> bool:
        code = getattr(error, "sqlite_errorcode", 0)
        return code in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_INTERRUPT)

    def error_message(self, error: Exception) -> str:
        timed_out = f"the statement took more than {self._timeout:g} seconds"
        return timed_out if str(error) == "interrupted" else super().error_message(error)

    def _adapt(self, value: Any) -> Any:
        if isinstance(value, Decimal):
            return int(value) if value == int(value) else float(value)
        if isinstance(value, datetime):
            return _in_utc(value).isoformat(" ")
        return value.isoformat() if isinstance(value, date) else value


class Postgres(Session):
    dialect, title = "postgres", "PostgreSQL"

    def begin(self, *, write: bool, forbids_commit: bool) -> None:
        set_postgres_decoders(self.connection)
        # One snapshot, so that a write changes the very rows that were read before it, or fails.
        # That needs no lock, and so no privilege to lock.
        self.run(
            f"SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ {'WRITE' if write else 'ONLY'};"
            f"SET LOCAL statement_timeout = {math.ceil(self._timeout * 1000)};"
            f"SET LOCAL lock_timeout = {math.ceil(self._lock_timeout * 1000)};"
            "SET LOCAL standard_conforming_strings = on; SET LOCAL extra_float_digits = 1"
        )

    def is_timeout(self, error: Exception) -> bool:
        return getattr(error, "sqlstate", None) in ("57014", "55P03")

    def stream(self, sql: str, values: Sequence[Any] | None = None) -> Any:
        # A named cursor takes only one statement.
        return self.run(sql, values, self.connection.cursor("askfirst"))

    def is_conflict(self, error: Exception) -> bool:
        return getattr(error, "sqlstate", None) in ("40001", "40P01")


class MySql(Session):
    dialect, title, lock = "mysql", "MySQL", " FOR UPDATE"
    _xid = ""

    def begin(self, *, write: bool, forbids_commit: bool) -> None:
        set_mysql_decoders(self.connection)
        self.has_returning = self.is_mariadb = "MariaDB" in self.connection.get_server_info()
        if self.is_mariadb:
            limit = f"max_statement_time = {self._timeout}"
        else:
            limit = f"max_execution_time = {math.ceil(self._timeout * 1000)}"
        wait = math.ceil(self._lock_timeout)
        # Strict, or else a value that does not fit its column would be cut to fit.
        mode = "CONCAT(REPLACE(@@sql_mode, 'NO_BACKSLASH_ESCAPES', ''), ',STRICT_ALL_TABLES')"
        self.run(
            f"SET SESSION {limit}, innodb_lock_wait_timeout = {wait}, lock_wait_timeout = {wait}, "
            f"sql_mode = {mode}"
        )
        if write:  # so that subqueries lock what they read, too
            self.run("SET TRANSACTION ISOLATION LEVEL SERIALIZABLE")
        if write and forbids_commit:  # Inside an XA transaction, COMMIT and DDL are errors.
            self._xid = f"'askfirst-{uuid.uuid4()}'"
            self.run(f"XA START {self._xid}")
        else:
            self.run("START TRANSACTION" if write else "START TRANSACTION READ ONLY")

    def commit(self) -> None:
        if not self._xid:
            super().commit()
            return
        self.run(f"XA END {self._xid}")
        self.run(f"XA COMMIT {self._xid} ONE PHASE")

    def is_timeout(self, error: Exception) -> bool:
        return error.args[:1] in ((1205,), (1969,), (3024,))

    def stream(self, sql: str, values: Sequence[Any] | None = None) -> Any:
        from pymysql.constants import FIELD_TYPE, FLAG
        from pymysql.cursors import SSCursor

        class NonDrainingCursor(SSCursor):
            def __del__(self) -> None:
                """The base class would read every remaining row."""
                if result := vars(self).get("_result"):
                    result.unbuffered_active = False

        cursor = self.run(sql, values, self.connection.cursor(NonDrainingCursor))
        # MariaDB sends the BIT that an expression gives as digits, and marks the column binary.
        for index, field in enumerate(cursor._result.fields):
            if field.type_code == FIELD_TYPE.BIT and field.flags & FLAG.BINARY:
                cursor._result.converters[index] = (None, _computed_bits)
        return cursor

    def is_conflict(self, error: Exception) -> bool:
        return error.args[:1] in ((1213,), (1020,))

    def error_message(self, error: Exception) -> str:
        if error.args[:1] == (1399,):
            return "a procedure may not commit, start a transaction or run DDL here"
        message = str(error.args[-1]) if error.args else type(error).__name__
        return re.sub(
            r"(?s)^Duplicate entry '.*' for", "Duplicate entry for", message
        )  # may be hidden

    def _adapt(self, value: Any) -> Any:
        return super()._adapt(_in_utc(value))


_SESSIONS: dict[str, type[Session]] = {"sqlite": Sqlite, "postgresql": Postgres, "mysql": MySql}


class Database:
    def __init__(self, url: str, timeout: float) -> None:
        self._timeout = timeout
        family, _, rest = url.partition("://")
        self._session_class = _SESSIONS[family]
        self.dialect, self.title = self._session_class.dialect, self._session_class.title
        try:
            self.engine, self._query_engine = create_engines(url, timeout)
        except ImportError:
            extra = "postgres" if family == "postgresql" else family
            raise DefinitionError(
                f"{self.title} needs its driver: pip install 'askfirst[{extra}]'."
            ) from None
        except (ValueError, sqlalchemy.exc.ArgumentError):
            raise DefinitionError(
                "`url` cannot be read. In a password, write @ as %40, / as %2F and : as %3A."
            ) from None
        address = self.engine.url
        self.location = (
            rest if family == "sqlite" else f"{address.host}:{address.port}/{address.database}"
        )
        self._driver: Any = self.engine.dialect.loaded_dbapi

    @contextmanager
    def transaction(
        self,
        *,
        write: bool = False,
        commit: bool = False,
        for_model: bool = False,
        brief: bool = False,
        forbids_commit: bool = False,
    ) -> Iterator[Session]:
        """Whatever goes wrong before COMMIT is rolled back, and raised as a ToolError."""
        try:
            pooled = (self._query_engine if for_model else self.engine).raw_connection()
        except (self._driver.Error, sqlalchemy.exc.DBAPIError) as error:
            raise ToolError(f"Cannot reach the database: {error_cause(error)}.") from None
        connection: Any = pooled.driver_connection
        pooled.detach()
        session = self._session_class(connection, self._timeout, brief=brief)
        try:
            try:
                session.begin(write=write, forbids_commit=forbids_commit)
                yield session
            except (self._driver.Error, OverflowError, UnicodeError) as error:
                raise _rolled_back_error(session, error) from None
            if commit:
                self._commit(session)
        finally:
            # Closing alone would leave the server to release the locks a moment later.
            with suppress(self._driver.Error):
                if write:
                    connection.rollback()
            with suppress(self._driver.Error):
                connection.close()

    def _commit(self, session: Session) -> None:
        try:
            session.commit()
        except self._driver.Error as error:
            is_locked = getattr(error, "sqlite_errorcode", 0) == sqlite3.SQLITE_BUSY
            breaks_constraint = isinstance(error, self._driver.IntegrityError)
            if breaks_constraint or is_locked or session.is_conflict(error):
                raise _rolled_back_error(session, error) from None
            raise OutcomeUnknown(
                f"The database did not confirm the commit: {session.error_message(error)}."
            ) from None


def _in_utc(value: Any) -> Any:
    """For databases that keep no offset."""
    is_aware = isinstance(value, datetime) and value.tzinfo
    return value.astimezone(UTC).replace(tzinfo=None) if is_aware else value


def error_cause(error: Exception) -> str:
    error = getattr(error, "orig", None) or error
    return str(error.args[-1] if error.args else error).partition("\n")[0].rstrip(".")


def _rolled_back_error(session: Session, error: Exception) -> ToolError:
    kind = TimedOut if session.is_timeout(error) else ToolError
    kind = Stale if session.is_conflict(error) else kind
    message = session.error_message(error).rstrip(".")
    if session.hides_values:
        message = _QUOTED_VALUE.sub("(hidden)", message)
    return kind(f"The database said: {message}.")


def set_postgres_decoders(connection: Any) -> None:
    """For values that the driver would misread or fail on."""
    from psycopg import DataError, postgres, pq
    from psycopg.adapt import Loader
    from psycopg.types.json import set_json_loads
    from psycopg.types.string import TextLoader

    class DateOrText(Loader):
        """Python has no infinity, no year BC or past 9999, and no 24:00."""

        def __init__(self, oid: int, context: Any = None) -> None:
            super().__init__(oid, context)
            default: Any = postgres.adapters.get_loader(oid, pq.Format.TEXT)
            self._default = default(oid, context)

        def load(self, data: Any) -> Any:
            try:
                return self._default.load(data)
            except (DataError, NotImplementedError):
                return bytes(data).decode()

    for name in _DATES_AND_TIMES:
        connection.adapters.register_loader(name, DateOrText)
    # These stay text: a timedelta has no months, and a range has no JSON form.
    ranges = [f"{kind}{many}range" for kind in _RANGE_PREFIXES for many in ("", "multi")]
    for name in ("interval", *ranges):
        connection.adapters.register_loader(name, TextLoader)
    set_json_loads(_load_json, connection)  # None would not tell JSON's null from SQL's.


def set_mysql_decoders(connection: Any) -> None:
    from pymysql.constants import FIELD_TYPE

    connection.decoders[FIELD_TYPE.TIME] = str  # 09:30:00, and not a length of time
    connection.decoders[FIELD_TYPE.BIT] = int.from_bytes


def _computed_bits(data: bytes) -> int:
    return int(data) if data.isdigit() else int.from_bytes(data)


def _load_json(text: str | bytes) -> Any:
    return JSON_NULL if (value := json.loads(text)) is None else value
