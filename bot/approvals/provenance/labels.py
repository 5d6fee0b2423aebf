"""Names for the ids in a write's arguments. A wrong name is worse than none."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

from askfirst.bot.approvals.provenance.evidence import Evidence, EvidenceKind, once
from askfirst.bot.approvals.provenance.names import (
    Name,
    is_handle,
    is_id_key,
    kind_of,
    name_beside,
    name_of,
    own_name,
)
from askfirst.bot.approvals.provenance.records import fields, is_prose, with_named_cells
from askfirst.bot.approvals.provenance.spelling import (
    digits_of,
    digits_pattern,
    has_phrase,
    simplify,
    words_of,
)
from askfirst.tools.tool import Json

__all__ = ["FoundLabel", "arguments_with_same_id", "find_labels", "name_of"]

MAX_LABELS = 20
MAX_IDS = 100  # of one write. Each is a search of the whole thread.
_MAX_NAMES = 5  # of one id. More than this cannot agree.

_ID = re.compile(r"[\w#][\w.:/#-]{0,79}", re.ASCII)
_UNIQUE = re.compile(r"\d{9,}|(?=.*\d)(?=.*[a-zA-Z]).{3,}")
# `customer = 7` is an id, but `seats = 7` and `discount = 7` are not.
_THING = re.compile(
    "account|client|company|contact|customer|employee|invoice|issue|member|order|product"
    "|project|supplier|team|ticket|user|vendor"
)
_NEVER_ID = re.compile("amount|count|date|name|password|price|quantity|secret|time|token|total")
_OWN_KEYS = ("id", "uuid", "key", "number", "code")
_QUERY = re.compile(r"\b(?:select|values|returning)\b")
_SQL_NAME = r"[\w.\"`*]++"
_PLAIN_QUERY = re.compile(
    rf"select (?:distinct )?{_SQL_NAME}(?: ?, ?{_SQL_NAME})*+ from ({_SQL_NAME})"
    r"(?: (?:as )?(?!where |order |limit )\w++)?(?: where | order | limit | ?;|\Z| \|)"
)


@dataclass(frozen=True)
class FoundLabel:
    argument: str  # its top-level name
    value: str  # the id
    text: str
    field: str  # the record's field or fields that gave the text, separated by commas
    evidence: Evidence | None  # None: from the preview


@dataclass(frozen=True)
class _Id:
    value: str
    key: str  # the name nearest to it in the arguments

    @once
    def kind(self) -> str:
        return _kind_of_key(self.key)

    @once
    def is_unique(self) -> bool:
        """`c_91` means one thing everywhere, but each table has its own 7."""
        return bool(_UNIQUE.fullmatch(self.value)) or self.kind == "sku"

    @once
    def spellings(self) -> tuple[str | int, ...]:
        is_number = self.value.isdigit() and str(int(self.value)) == self.value
        return (self.value, int(self.value)) if is_number else (self.value,)

    def among(self, results: Sequence[Evidence]) -> list[Evidence]:
        """Those that may have it, and those that it was sent for."""
        text = self.value.encode()
        digits = digits_of(text)
        search = digits_pattern(self.value).search if text == digits else lambda t: text in t
        return [
            each
            for each in results
            if (each.digits.find(digits) >= 0 and search(each.plain))
            or not each.sent.isdisjoint(self.spellings)
        ]

    def fits(self, kind: str) -> bool:
        return self.is_unique or (bool(kind) and kind == self.kind)


def find_labels(
    arguments: Json, evidence: Sequence[Evidence], preview: Json | None = None
) -> list[FoundLabel]:
    """A name for each id that the preview or a result names. `evidence` is oldest first."""
    ids = list(islice(dict.fromkeys(_ids(arguments)), MAX_IDS))
    results = [e for e in reversed(evidence) if e.kind is EvidenceKind.RESULT]
    words = [str(e.content) for e in evidence if e.kind is EvidenceKind.REQUESTER]
    typed = simplify(" | ".join(words)) if ids else ""
    labels: dict[tuple[str, str], FoundLabel] = {}
    for argument, id_ in ids:
        source = None
        name = _from_preview(id_, [other for _, other in ids], arguments, preview or {})
        if not name and (found := _from_results(id_, results, typed)):
            name, source = found
        if name:
            labels[argument, id_.value] = FoundLabel(argument, id_.value, name[1], name[0], source)
    # A label belongs to an argument and a value, so it cannot tell two uses of that value apart.
    uses = [(argument, id_.value) for argument, id_ in ids if not id_.is_unique]
    return [label for use, label in labels.items() if uses.count(use) < 2][:MAX_LABELS]


def arguments_with_same_id(
    old: Json, argument: str, value: str, new: Json, *, is_same_tool: bool
) -> list[str]:
    """The arguments in `new` that hold what `value` means in one argument of `old`."""
    kinds = {id_.kind for name, id_ in _ids(old) if (name, id_.value) == (argument, value)}

    def is_same(name: str, id_: _Id) -> bool:
        is_same_place = is_same_tool and name == argument and kinds == {id_.kind}
        return is_same_place or id_.is_unique or (len(kinds) == 1 and id_.fits(*kinds))

    uses = [(name, id_) for name, id_ in _ids(new) if id_.value == value]
    doubtful = {name for name, id_ in uses if not is_same(name, id_)}
    return list(dict.fromkeys(name for name, _ in uses if name not in doubtful))


def _ids(arguments: Json) -> Iterator[tuple[str, _Id]]:
    for argument, given in arguments.items():
        for key, item, _ in fields(given, argument):
            if isinstance(item, float) or not _ID.fullmatch(value := str(item)) or is_prose(key):
                continue
            last = "".join(words_of(key)[-1:])
            is_thing = _THING.fullmatch(last) and (not key.endswith("s") or isinstance(given, list))
            is_unique = isinstance(item, str) and _UNIQUE.fullmatch(value)
            if is_id_key(key) or is_thing or (is_unique and not _NEVER_ID.fullmatch(last)):
                is_nested_id = key != argument and not _kind_of_key(key)
                yield argument, _Id(value, f"{argument}_{key}" if is_nested_id else key)


def _kind_of_key(key: str) -> str:
    return "".join([word for word in words_of(key) if word not in _OWN_KEYS][-1:])


def _from_preview(id_: _Id, ids: Sequence[_Id], arguments: Json, preview: Json) -> Name | None:
    before = preview.get("before")
    if not before:
        return None
    # The rows of a preview are of no stated kind. They are of this id's if nothing else has its
    # value, and the write does not store it in them.
    is_stored = _count(id_, preview.get("after")) > _count(id_, before)
    is_shared = any(other.value == id_.value and other != id_ for other in ids)
    is_reference = any(_kind_of_key(key) == id_.kind != "" for key, _, _ in fields(before))
    is_subject = not (is_stored or is_shared or is_reference)
    subject = id_ if id_.kind else _Id(id_.value, "row_id")
    names = list(_names(subject, before, subject.kind if is_subject else ""))
    if not names and len(ids) == 1 and isinstance(before, dict) and not is_stored:
        names = _name_without_id(id_, arguments, before, preview.get("after"))
    said = {simplify(str(item)) for _, item, _ in fields(arguments)}
    return _agreed([name for name in names if simplify(name[1]) not in said])


def _count(id_: _Id, value: Any) -> int:
    return sum(str(item) == id_.value for _, item, _ in fields(value))


def _name_without_id(id_: _Id, arguments: Json, before: Json, after: Any) -> list[Name]:
    """A preview with no id is of this id, if no other argument can have found it."""
    if any(map(is_id_key, before)):
        return []
    if id_.kind == "sku":
        return list(filter(None, [name_beside(before, "product")]))
    old, new = ({str(item) for _, item, _ in fields(side)} for side in (before, after))
    others = {str(item) for key, item, _ in fields(arguments) if not is_prose(key)} - {id_.value}
    if not others <= new - old or any(id_.kind in words_of(key) for key in before):
        return []
    return list(filter(None, [own_name(before, id_.kind)]))


def _from_results(
    id_: _Id, results: Sequence[Evidence], typed: str
) -> tuple[Name, Evidence] | None:
    if not id_.is_unique and not id_.kind:
        return None
    found: dict[Name, Evidence] = {}
    results = id_.among(results)
    for result in results:
        for name in _names_in_result(id_, result):
            if name not in found and not _is_echo(name, result, typed):
                found[name] = result
            if len(found) > _MAX_NAMES:
                return None
    if not (agreed := _agreed(list(found))):
        return None
    # A name that the model gave to this id is still its own when a later read returns it.
    if any(_gave(e, id_, agreed) for e in results):
        return None
    return agreed, found[agreed]


def _gave(call: Evidence, id_: _Id, name: Name) -> bool:
    return has_phrase(call.model_words, id_.value.lower()) and _has(call.model_words, name)


def _names_in_result(id_: _Id, result: Evidence) -> list[Name]:
    if name := _name_if_looked_up(id_, result):
        return [name]
    if (kind := _kind_of_result(result)) is None:
        return []
    return list(islice(dict.fromkeys(_names(id_, result.value, kind)), _MAX_NAMES + 1))


def _name_if_looked_up(id_: _Id, result: Evidence) -> Name | None:
    """`get_user(user_id)` returns that user, even if the record leaves its id out."""
    asked = result.arguments
    if not isinstance(asked, dict) or len(asked) != 1:
        return None
    [(key, given)] = asked.items()
    if given not in id_.spellings or not is_id_key(key) or not isinstance(result.value, dict):
        return None
    kind = kind_of(result.name)
    if kind != _kind_of_key(key) or not id_.fits(kind):
        return None
    if any(is_id_key(name) or name in ("error", "message", "detail") for name in result.value):
        return None
    return own_name(result.value, kind)


def _kind_of_result(result: Evidence) -> str | None:
    """None for a query in which the model could have made a record up, or mixed two."""
    words = result.model_words
    queries = _QUERY.findall(words)
    if not queries:
        return kind_of(result.name)
    plain = _PLAIN_QUERY.search(words) if len(queries) == 1 else None
    return kind_of(plain[1].rpartition(".")[2]) if plain else None


def _is_echo(name: Name, result: Evidence, typed: str) -> bool:
    """Whether the model sent these words. A search for the requester's own words is theirs."""
    if not _has(result.model_words, name) or _PLAIN_QUERY.search(result.model_words):
        return False
    return not has_phrase(typed, simplify(name[1]))


def _has(words: str, name: Name) -> bool:
    parts = simplify(name[1]).split()
    if name[1].endswith("…"):
        return " ".join(parts)[:-1] in words
    return all(has_phrase(words, part) for part in parts)


def _agreed(names: Sequence[Name]) -> Name | None:
    """The first name, if all say the same. An address does not contradict a name."""
    names = [name for name in names if not is_handle(name)] or names
    return names[0] if len({text.casefold() for _, text in names}) == 1 else None


def _names(id_: _Id, value: Any, kind: str) -> Iterator[Name]:
    """What each record that has the id calls it."""
    text, spellings = id_.value, id_.spellings
    stack = [(value, kind)]
    while stack:
        item, kind = stack.pop()
        if isinstance(item, list):
            stack += [(inner, kind) for inner in item]
        if not isinstance(item, dict):
            continue
        if "columns" in item:
            item = with_named_cells(item)
        for key, inner in item.items():
            name = None
            if type(inner) in (dict, list):
                stack.append((inner, _kind_inside(key, item, kind)))
                if key == text and isinstance(inner, dict) and id_.fits(kind):
                    name = own_name(inner, kind)
            elif inner in spellings and type(inner) in (str, int):
                name = _name_in(item, key, kind, id_)
            if name and name[1] != text:
                yield name


def _kind_inside(key: str, parent: Json, kind: str) -> str:
    """The kind of the records under a key: an envelope's, an id's, or what the key says."""
    if not key.replace("_", "").isalpha():
        return kind
    if inner := kind_of(key):
        return inner
    is_record = any(is_id_key(name) for name in islice(parent, 50))
    return "".join(words_of(key)[-1:]) if is_record else kind


def _name_in(record: Json, key: str, kind: str, id_: _Id) -> Name | None:
    """The name of the id under `key`: the record's if the id is its own, or one beside it."""
    if len(record) > 500:
        return None
    if key.lower().strip("_") in _OWN_KEYS:
        is_own = is_id_key(key) or id_.is_unique or not any(map(is_id_key, record))
        return own_name(record, kind) if is_own and id_.fits(kind) else None
    refers_to = _kind_of_key(key)
    if not is_id_key(key) or not id_.fits(refers_to):
        return None
    stem = "".join(words_of(key)[:-1])
    if refers_to == "sku":
        stem = refers_to = "product"
        is_own = kind in ("product", "item", "stock", "inventory") or not kind
    else:
        has_other_id = any(name.lower() == "id" for name in record)
        is_own = stem == kind and not has_other_id
    return (own_name(record, kind) if is_own else None) or name_beside(record, stem)
