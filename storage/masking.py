"""Masking sensitive fields and private requests in what admins and auditors see."""

import json
import re
import unicodedata
from collections.abc import Collection, Iterator
from contextlib import suppress
from typing import Any

from askfirst.storage.records import Call, Json

SENSITIVE, PRIVATE = "(sensitive)", "(private)"
MIN_LENGTH = 4  # a shorter value is masked in its own field, but not looked for in other text
MAX_DEPTH = 100  # whatever is nested deeper is masked whole
_KEY = re.compile(r'"([^"\\]{1,200})\\*"\s*:')  # of a JSON object, perhaps with its quotes escaped
SQL = "sql"  # A field of this name holds a statement.
_NAME = r"""(?:[^\W\d]\w*|"[^"']+"|`[^`]+`)"""
_LITERAL = r"""(?:'(?:[^'\\]|'')*+'|"(?:[^"\\]|"")*+"|(?<!\w)\.?\d[\w.]*+|\b(?:true|false)\b)"""
_SQL_PART = re.compile(
    rf"""(?:\b(?:set|where|and|or|when|on)\s+|[,(]\s*)(?:{_NAME}\.)?(?P<column>{_NAME})\s*
        (?P<sign>[<>!=]+|\bi?like\b|\bin\b)\s*
        (?P<given>-?{_LITERAL}|\(\s*{_LITERAL}(?:\s*,\s*{_LITERAL})*\s*\))
    | \b(?:from|join|update|into)\s+{_NAME}(?:\.{_NAME})? | `[^`]*`
    | (?P<comment>(?:--|\#(?![>-]))[^\n]*|/\*.*?(?:\*/|$))
    | (?P<literal>{_LITERAL})
    | (?P<rest>(?:['"]|(?<!\w)\$).*)  # Databases differ on where such a string ends.
    """,
    re.I | re.S | re.X,
)
_LITERALS = re.compile(_LITERAL, re.I)
_CHANGE = re.compile(r"\b(?:update|delete|into)\b", re.I)
_NO_COLUMN_LIST = re.compile(r"\binto\s+[^\s(]+\s+(?:values?|select)\b", re.I)
# The parts of an entry that hold what people and tools said.
CONTENT_KEYS = (
    "actual",
    "annotations",
    "arguments",
    "justification",
    "preview",
    "result",
    "output",
    "note",
    "notice",
    "text",
    "words",
    "why",
)


class Mask:
    """Masks fields by name at any depth, and their values wherever else they appear."""

    def __init__(self, names: Collection[str], *sources: Any) -> None:
        self._names = {spelling for name in names if name for spelling in _spellings(name.lower())}
        fields = [each for source in sources for each in self._fields(source, 0)] if names else ()
        found = {text for key, text in fields if key in self._names}
        literals = {each for key, sql in fields if key == SQL for each in self._literals(sql)}
        found |= literals - {text for _, text in fields}  # unless it is seen to be another column's
        self.values = sorted((t for t in found if len(t) >= MIN_LENGTH), key=len, reverse=True)

    def __call__(self, value: Any, depth: int = 0) -> Any:
        if not self._names:
            return value
        if depth > MAX_DEPTH:
            return SENSITIVE
        if isinstance(value, dict):
            if isinstance(sql := value.get(SQL), str) and self._may_hold_values(sql):
                value = value | {SQL: _SQL_PART.sub(self._sql_part, sql)}
            return {
                key: SENSITIVE if key.lower() in self._names else self(item, depth + 1)
                for key, item in value.items()
            }
        if isinstance(value, list | tuple):
            return [self(item, depth + 1) for item in value]
        return self._text(value, depth) if isinstance(value, str) else value

    def _text(self, text: str, depth: int) -> str:
        if (inner := _parsed(text)) is None:
            # JSON that was cut short, or is quoted in a sentence, has no end that can be found.
            fields = (key for key in _KEY.finditer(text) if key[1].lower() in self._names)
            if field := next(fields, None):
                text = text[: field.end()] + SENSITIVE
        elif (masked := self(inner, depth + 1)) != inner:
            return json.dumps(masked, ensure_ascii=False)
        for value in self.values:
            text = text.replace(value, SENSITIVE)
        return text

    def _fields(self, value: Any, depth: int, name: str = "") -> Iterator[tuple[str, str]]:
        """Each value as text, with the sensitive name that it is under, or else its own."""
        if depth > MAX_DEPTH:
            return
        is_inside = name in self._names
        if isinstance(value, dict):
            for key, item in value.items():
                yield from self._fields(item, depth + 1, name if is_inside else key.lower())
        elif isinstance(value, list):
            for item in value:
                yield from self._fields(item, depth + 1, name)
        elif not is_inside and (inner := _parsed(value)):
            yield from self._fields(inner, depth + 1)
        elif isinstance(value, str | int | float) and not isinstance(value, bool):
            yield name, value if isinstance(value, str) else json.dumps(value)

    def _may_hold_values(self, sql: str) -> bool:
        """A statement that was refused may not parse, so this goes by its words."""
        names = "|".join(map(re.escape, self._names))
        return bool(
            re.search(rf"(?<!\w)(?:{names})(?!\w)", sql, re.I) or _NO_COLUMN_LIST.search(sql)
        )

    def _is_named(self, name: str | None) -> bool:
        return (name or "").strip('"`').lower() in self._names

    def _sql_part(self, part: re.Match[str]) -> str:
        """A literal stays only if it is plainly another column's, as in `id = 7`."""
        if self._is_named(part["column"]):
            return part[0].removesuffix(part["given"]) + SENSITIVE
        is_value = part["literal"] and not self._is_named(part["literal"])
        return SENSITIVE if is_value or part["comment"] or part["rest"] else part[0]

    def _literals(self, sql: str) -> Iterator[str]:
        """Those to look for in other text. Most of a query's, such as 'month', are not data."""
        is_change = bool(_CHANGE.search(sql))
        for part in _SQL_PART.finditer(sql) if self._may_hold_values(sql) else ():
            is_data = is_change or (part["sign"] or "").lower() in ("=", "in")
            if not is_data or part["comment"] or self._sql_part(part) == part[0]:
                continue
            for literal in _LITERALS.findall(part["given"]) if part["given"] else [part[0]]:
                if literal.lower() not in ("true", "false"):
                    yield literal.strip("'\"").replace("''", "'")


def plain_name(name: str) -> str:
    """The name in ASCII letters, digits and `_.-`, as it is declared to a model. May be empty."""
    unaccented = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", name))
    return re.sub(r"[^a-zA-Z0-9_.-]+", "_", unaccented).strip("_.-")


def _spellings(name: str) -> set[str]:
    """A model calls `user[iban]` `user_iban`, and an invalid call is stored with that name."""
    return {name, plain_name(name).lower() or name}


def _parsed(value: Any) -> Any:
    """The JSON in a string, or None. Some tools return JSON as text."""
    with suppress(ValueError, RecursionError):
        if isinstance(value, str) and value.lstrip().startswith(("{", "[")):
            return json.loads(value)
    return None


def mask_of(*calls: Call, beside: Any = None) -> Mask:
    names = {name for call in calls for name in call.sensitive}
    shown = [[call.latest.arguments, call.latest.preview] for call in calls if call.latest]
    return Mask(names, beside, *shown, *([call.proposed, call.result] for call in calls))


def without_private(content: Json) -> Json:
    return {
        key: PRIVATE if key in CONTENT_KEYS and value else value for key, value in content.items()
    }
