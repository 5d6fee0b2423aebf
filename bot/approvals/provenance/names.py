"""What a record is called, and what kind of thing it is."""

import re
from typing import Any

from askfirst.bot.approvals.provenance.records import decode, with_named_cells
from askfirst.bot.approvals.provenance.spelling import words_of
from askfirst.tools.tool import Json

MAX_LABEL = 60
Name = tuple[str, str]  # the field or fields, and the text

_NAMES = (("displayname",), ("fullname",), ("realname",), ("name",))
_PAIRS = (("firstname", "lastname"), ("givenname", "familyname"), ("givenname", "surname"))
_TITLES = (("title",), ("subject",), ("summary",), ("label",))
_HANDLES = (("username",), ("login",), ("email",))
_PEOPLE = {"agent", "client", "contact", "customer", "employee", "member", "person", "user"}
_DETAILS = ("name", "profile", "attributes", "properties", "fields")
# Words of a tool's or a list's name that do not say what it holds.
_FILLER = re.compile(
    "a|all|by|content|data|detail|edge|entry|fetch|find|get|hit|id|info|item|list|load|look"
    "|lookup|match|node|one|query|read|record|response|result|retrieve|returned|row|search|show"
    "|text|up|value|view"
)


def name_of(record: Any, field: str | None = None) -> Name | None:
    """The field and the text that name a read's one record. `field` may be a path: `user.name`."""
    record = decode(record)
    if isinstance(record, str):
        is_name = field is None and "\n" not in record.strip()
        return ("", text) if is_name and (text := one_line(record)) else None
    while record is not None:
        if isinstance(record, dict):
            record = with_named_cells(record)
            if name := _at_path(record, field) if field else own_name(record, "user"):
                return name
        record = _only_child(record)
    return None


def _at_path(record: Json, field: str) -> Name | None:
    value: Any = record
    for key in [field] if field in record else field.split("."):
        value = value.get(key) if isinstance(value, dict) else None
    is_text = isinstance(value, str | int | float) and not isinstance(value, bool)
    return (field, text) if is_text and (text := one_line(str(value))) else None


def _only_child(value: Any) -> Any:
    """What a list of one, or an envelope, holds. A record with an id is no envelope."""
    if isinstance(value, dict) and not any(map(is_id_key, value)):
        value = [v for k, v in value.items() if isinstance(v, dict | list) and k != "columns"]
    return value[0] if isinstance(value, list) and len(value) == 1 else None


def own_name(record: Json, kind: str) -> Name | None:
    """What the record itself is called. Only a person is called by an address or a login."""
    choices = [*_NAMES, *_PAIRS, (f"{kind}name",), *_TITLES, (f"{kind}title",)]
    details = [record[key] for key in _DETAILS if isinstance(record.get(key), dict)]
    for holder in (record, *details):
        if name := _first_name(holder, choices):
            return name
    return _first_name(record, list(_HANDLES)) if kind in _PEOPLE else None


def name_beside(record: Json, kind: str) -> Name | None:
    """What a record calls the thing that it refers to: `customer_name`, beside `customer_id`."""
    pair = (f"{kind}firstname", f"{kind}lastname")
    return _first_name(record, [(f"{kind}name",), pair, (f"{kind}title",), (kind,)])


def is_handle(name: Name) -> bool:
    return (_bare(name[0]),) in _HANDLES


def _first_name(record: Json, choices: list[tuple[str, ...]]) -> Name | None:
    texts = {_bare(key): key for key, item in record.items() if isinstance(item, str)}
    for choice in choices:
        if all(wanted in texts for wanted in choice):
            found = [texts[wanted] for wanted in choice]
            if text := one_line(" ".join(record[key] for key in found)):
                return ",".join(found), text
    return None


def _bare(key: str) -> str:
    return key.lower().replace("_", "").replace("-", "").replace(" ", "")


def one_line(text: str) -> str:
    """Short, and without the control characters that could reorder the card's text."""
    spaced = " ".join(text[: 10 * MAX_LABEL].split())
    text = "".join(filter(str.isprintable, spaced)).strip()
    return text if len(text) <= MAX_LABEL else f"{text[: MAX_LABEL - 1].rstrip()}…"


def is_id_key(key: str) -> bool:
    return words_of(key)[-1:] in (("id",), ("uuid",), ("sku",))


def kind_of(name: str) -> str:
    """What a tool, a table or a list holds: `list_orders_for_customer` holds orders."""
    kind = ""
    for word in words_of(name):
        if kind and word in ("by", "for", "from", "in", "of", "with"):
            break
        if not _FILLER.fullmatch(word):
            kind = word
    return kind
