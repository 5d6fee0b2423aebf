"""Decoders for values that the drivers would misread or fail on."""

import json
from typing import Any

JSON_NULL = "(JSON null)"
_RANGE_PREFIXES = ("int4", "int8", "num", "date", "ts", "tstz")
_DATES_AND_TIMES = ("date", "timestamp", "timestamptz", "time", "timetz")


def set_postgres_decoders(connection: Any) -> None:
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


def decode_computed_bits(result: Any) -> None:
    """MariaDB sends the BIT that an expression gives as digits, and marks the column binary."""
    from pymysql.constants import FIELD_TYPE, FLAG

    def number(data: bytes) -> int:
        return int(data) if data.isdigit() else int.from_bytes(data)

    for index, field in enumerate(result.fields):
        if field.type_code == FIELD_TYPE.BIT and field.flags & FLAG.BINARY:
            result.converters[index] = (None, number)


def _load_json(text: str | bytes) -> Any:
    return JSON_NULL if (value := json.loads(text)) is None else value
