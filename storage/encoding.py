"""Converting calls, revisions and writes to and from their columns."""

from dataclasses import asdict
from functools import lru_cache

from askfirst.language.stored import with_texts
from askfirst.storage import reasons
from askfirst.storage.reasons import Reason
from askfirst.storage.records import (
    Call,
    CallState,
    Cause,
    Json,
    Link,
    Origin,
    Revision,
    Terms,
    Via,
    Write,
    WriteState,
)
from askfirst.storage.sql import Row, compact_json, pack, record, unpack

_CALL_FLAGS = (
    *("is_write", "is_private", "is_private_by_plan", "is_sheet", "is_paired"),
    *("can_undo", "escalated", "is_erased"),
)


def call_from(row: Row, revision: Revision | None) -> Call:
    return record(
        Call,
        row,
        origin=record(Origin, row, via=Via(row["via"])),
        link=row["link"] and Link(row["link"]),
        state=CallState(row["state"]),
        latest=revision,
        reason=unpack_reason(row["reason"]),
        hold=unpack_reason(row["hold"]),
        **{name: tuple(unpack(row[name])) for name in ("approver_ids", "sensitive")},
        **{name: unpack(row[name]) for name in ("proposed", "result", "told")},
        **{name: bool(row[name]) for name in _CALL_FLAGS},
    )


def revision_from(row: Row) -> Revision:
    content = _content(row)
    if row["texts"]:
        shown = {name: row[name] for name in ("title", "description", "rule")}
        content |= with_texts(shown | {"preview": content["preview"]}, unpack(row["texts"]))
    return record(
        Revision,
        row,
        number=row["revision"],
        cause=Cause(row["cause"]),
        editors=tuple(unpack(row["editors"])),
        warnings=tuple(reasons.from_json(unpack(row["warnings"] or "[]"))),
        **content,
    )


def write_from(row: Row) -> Write:
    state, reason = WriteState(row["state"]), unpack_reason(row["reason"])
    return record(Write, row, state=state, reason=reason, **_content(row))


@lru_cache(maxsize=64)  # A sheet's rows share theirs.
def pack_terms(terms: Terms | None) -> str | None:
    return pack(terms and asdict(terms))


def pack_reason(reason: Reason | None) -> str:
    return compact_json(reason.to_json()) if reason else ""


def unpack_reason(stored: str) -> Reason | None:
    return reasons.from_json(unpack(stored)) if stored else None


def _content(row: Row) -> Json:
    """The columns that a revision and a write share."""
    content = {name: unpack(row[name]) for name in ("arguments", "preview", "facts")}
    return content | {"terms": _unpack_terms(row["terms"])}


@lru_cache(maxsize=64)
def _unpack_terms(stored: str | None) -> Terms | None:
    return _terms(terms) if (terms := unpack(stored)) else None


def _terms(stored: Json) -> Terms:
    tuples = {name: tuple(value) for name, value in stored.items() if isinstance(value, list)}
    fields: Json = stored | tuples | {"also": tuple(map(_terms, stored["also"]))}
    return Terms(**fields)
