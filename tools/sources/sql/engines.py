"""A source's `url`, as a SQLAlchemy engine."""

import inspect
import math
import re
import sqlite3
import ssl
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

import sqlalchemy
from sqlalchemy.pool import NullPool

from askfirst.tools.registry import suggestion
from askfirst.tools.tool import DefinitionError

# Each of MySQL's values of ssl-mode, and the spellings that hosting companies print for it.
_SSL_MODES = {
    "DISABLED": ("disable", "false", "0"),
    "PREFERRED": ("prefer",),
    "REQUIRED": ("require", "true", "1"),
    "VERIFY_CA": (),
    "VERIFY_IDENTITY": ("verify_full",),
}
_TLS_OPTIONS = {
    **dict.fromkeys(("sslmode", "ssl", "usessl"), "ssl_mode"),
    **dict.fromkeys(("sslca", "sslrootcert"), "ssl_ca"),
    "sslcert": "ssl_cert",
    "sslkey": "ssl_key",
}
_SQLALCHEMY_OPTIONS = ("ssl_capath", "ssl_cipher", "ssl_check_hostname")


class _SqliteConnection(sqlite3.Connection):
    def create_function(self, name: str, *arguments: Any, **options: Any) -> None:
        """SQLAlchemy would replace floor with one that gives integers, and fails on NULL."""
        if name != "floor":
            super().create_function(name, *arguments, **options)


def create_engines(url: str, timeout: float) -> tuple[sqlalchemy.Engine, sqlalchemy.Engine]:
    """One for the operator's statements, and one for the model's queries."""
    if url.startswith("sqlite"):
        engine = _sqlite_engine(Path(url.removeprefix("sqlite:///")).absolute(), timeout)
        return engine, engine
    address = sqlalchemy.make_url(url)
    if url.startswith("postgresql"):
        engine = _engine(address.set(drivername="postgresql+psycopg"), timeout, {})
        return engine, engine
    # With no default database, MySQL finds only fully named tables. See database_check.py.
    bare = address._replace(database=None).difference_update_query(["database", "db"])
    return _mysql_engine(address, timeout), _mysql_engine(bare, timeout)


def _sqlite_engine(path: Path, timeout: float) -> sqlalchemy.Engine:
    if not path.is_file():
        raise DefinitionError(f"There is no file {path}. A path is relative to the settings.")

    def connect() -> sqlite3.Connection:
        uri = f"{path.as_uri()}?mode=rw"
        return sqlite3.connect(
            uri, uri=True, timeout=timeout, isolation_level=None, factory=_SqliteConnection
        )

    return sqlalchemy.create_engine("sqlite://", creator=connect, poolclass=NullPool)


def _mysql_engine(url: sqlalchemy.URL, timeout: float) -> sqlalchemy.Engine:
    import pymysql

    options = {
        _TLS_OPTIONS.get(re.sub("[-_]", "", name.lower()), name): values[-1]
        for name, values in url.normalized_query.items()
    }
    known = [*inspect.signature(pymysql.Connection).parameters, *_SQLALCHEMY_OPTIONS, "ssl_mode"]
    for name in sorted(options.keys() - set(known)):
        raise DefinitionError(
            f"`url` has the option `{name}`, which the MySQL driver does not know. Remove it."
            + suggestion(name, known)
        )
    arguments: dict[str, Any] = {"read_timeout": timeout * 2 + 5}
    if url.password:  # the driver would encode it as Latin-1
        arguments["password"] = url.password.encode()
    if "ssl_mode" in options:
        arguments |= _tls_arguments(options)
        options = {name: value for name, value in options.items() if not name.startswith("ssl_")}
    engine = _engine(url.set(drivername="mysql+pymysql", query=options), timeout, arguments)
    sqlalchemy.event.listen(engine, "do_connect", _connect_to_mysql)
    return engine


def _connect_to_mysql(dialect: Any, record: Any, arguments: Any, options: Any) -> Any:
    return _mysql_connection_class()(*arguments, **options)


@cache
def _mysql_connection_class() -> Any:
    """By default the driver loads the system's certificates for each connection, and checks none.

    That takes longer than a preview's queries, so its default TLS context is made only once.
    """
    import pymysql

    base: Any = pymysql.Connection

    class Connection(base):  # type: ignore[misc]
        default_context: ssl.SSLContext | None = None

        def _create_ssl_ctx(self, given: Any) -> Any:
            if given:
                return super()._create_ssl_ctx(given)
            if Connection.default_context is None:
                Connection.default_context = super()._create_ssl_ctx(given)
            return Connection.default_context

    return Connection


def _engine(url: sqlalchemy.URL, timeout: float, arguments: Mapping[str, Any]) -> sqlalchemy.Engine:
    connect_args = {"connect_timeout": max(2, math.ceil(timeout)), **arguments}
    return sqlalchemy.create_engine(url, poolclass=NullPool, connect_args=connect_args)


def _tls_arguments(options: Mapping[str, str]) -> dict[str, Any]:
    given = options["ssl_mode"].lower().replace("-", "_")
    mode = next((m for m, others in _SSL_MODES.items() if given in (m.lower(), *others)), None)
    if mode is None:
        raise DefinitionError(f"In `url`, ssl-mode must be one of {', '.join(_SSL_MODES)}.")
    if mode == "DISABLED":
        return {"ssl_disabled": True}
    if mode == "PREFERRED" and not options.keys() & {"ssl_ca", "ssl_cert"}:
        return {}  # the driver's default
    try:
        context = ssl.create_default_context(
            cafile=options.get("ssl_ca"), capath=options.get("ssl_capath")
        )
        if "ssl_cert" in options:
            password = options.get("ssl_key_password", "")
            context.load_cert_chain(options["ssl_cert"], options.get("ssl_key"), password)
        if "ssl_cipher" in options:
            context.set_ciphers(options["ssl_cipher"])
    except OSError as error:
        raise DefinitionError(f"A certificate or key in `url` cannot be used: {error}.") from None
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT  # MySQL's own certificates would not pass
    context.check_hostname = mode == "VERIFY_IDENTITY"
    if not mode.startswith("VERIFY") and "ssl_ca" not in options:
        context.verify_mode = ssl.CERT_NONE
    return {"ssl": context}
