"""A new value as its column will keep it, so that a preview shows what is stored. No I/O."""

import re
from decimal import Decimal
from typing import Any

from sqlalchemy import types
from sqlalchemy.dialects import mysql

from askfirst.tools.sources.sql.catalog import Column, Table
from askfirst.tools.tool import Json

_NUMBER = re.compile(r"\s*[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?\s*", re.I | re.A)


def cast(sql: str, column: Column, dialect: str) -> str:
    """SQL for the value, rounded or read as a date."""
    kind = column.type
    is_text = isinstance(kind, types.String) and not isinstance(kind, types.Enum)
    if dialect == "sqlite" or not column.declared:
        return sql
    if dialect == "postgres":
        # A cast to varchar(n) would cut what the write itself refuses.
        return f"CAST({sql} AS {'text' if is_text else column.declared})"
    if isinstance(kind, types.Integer | mysql.YEAR):
        return f"CAST({sql} AS DECIMAL(65, 0))"
    if isinstance(kind, types.Numeric) and not isinstance(kind, types.Float):
        return f"CAST({sql} AS DECIMAL(65, {kind.scale or 0}))"
    if isinstance(kind, types.DateTime | types.Time):
        name = "TIME" if isinstance(kind, types.Time) else "DATETIME"
        return f"CAST({sql} AS {name}({getattr(kind, 'fsp', None) or 0}))"
    if isinstance(kind, types.Date):
        return f"CAST({sql} AS DATE)"
    if isinstance(kind, types.BINARY):
        return f"CAST({sql} AS BINARY({kind.length or 1}))"
    if re.search("BLOB|BINARY", column.declared.partition("(")[0]):
        return f"CAST({sql} AS BINARY)"
    if column.declared == "UUID":
        return f"CAST({sql} AS UUID)"
    return f"CAST({sql} AS CHAR)" if is_text else sql


def as_stored(table: Table, dialect: str, values: Json) -> Json:
    """Convert values as their columns will, where a cast cannot."""
    return {name: _stored(table.column(name), dialect, value) for name, value in values.items()}


def _stored(column: Column, dialect: str, value: Any) -> Any:
    kind = column.type
    if isinstance(value, bytes) and isinstance(kind, mysql.BIT):
        return int.from_bytes(value)
    if isinstance(value, str):
        is_numeric = isinstance(kind, types.Float) or _has_affinity(column, dialect)
        if not (is_numeric and _NUMBER.fullmatch(value)):
            return _stored_text(kind, dialect, value)
        value = int(value) if value.strip().lstrip("+-").isdigit() else float(value)
    if isinstance(value, bool) or not isinstance(value, int | float | Decimal):
        return value
    return _stored_number(column, dialect, value)


def _stored_text(kind: Any, dialect: str, text: str) -> str:
    if isinstance(kind, mysql.ENUM):
        return next((each for each in kind.enums if each.lower() == text.lower()), text)
    if isinstance(kind, mysql.SET):
        given = set(text.lower().split(","))
        members = [each for each in kind.values if each.lower() in given]
        return ",".join(members) if len(members) == len(given) else text
    if isinstance(kind, types.CHAR):
        padded = {"postgres": text.ljust(kind.length or 1), "mysql": text.rstrip(" ")}
        return padded.get(dialect, text)
    return text


def _stored_number(column: Column, dialect: str, number: int | float | Decimal) -> Any:
    kind = column.type
    if isinstance(kind, mysql.FLOAT | mysql.DOUBLE) and kind.scale is not None:
        return round(float(number), kind.scale)
    if isinstance(kind, mysql.FLOAT):
        return float(f"{float(number):.6g}")  # The server sends six digits.
    if isinstance(kind, types.Float):
        return float(number)
    if isinstance(kind, types.String):
        return str(number)
    holds_integers = isinstance(kind, types.Integer | mysql.YEAR) or _has_affinity(column, dialect)
    is_whole = abs(float(number)) <= 2**64 and number == int(number)
    return int(number) if holds_integers and is_whole else number


def _has_affinity(column: Column, dialect: str) -> bool:
    return dialect == "sqlite" and column.has_numeric_affinity
