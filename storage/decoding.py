"""Rows of `calls` and `revisions` as records."""

from askfirst.storage.records import Call, CallState, Cause, Json, Link, Origin, Revision, Terms
from askfirst.storage.sql import Row, record, unpack


def revision_in(row: Row) -> Revision:
    terms = unpack(row["terms"])
    return record(
        Revision,
        row,
        number=row["revision"],
        cause=Cause(row["cause"]),
        terms=_terms(terms) if terms else None,
        editors=tuple(unpack(row["editors"])),
        **{name: unpack(row[name]) for name in ("arguments", "preview", "facts")},
    )


def call_in(row: Row, revision: Revision | None) -> Call:
    return record(
        Call,
        row,
        origin=record(Origin, row, link=row["link"] and Link(row["link"])),
        state=CallState(row["state"]),
        latest=revision,
        **{name: tuple(unpack(row[name])) for name in ("approver_ids", "sensitive")},
        **{name: unpack(row[name]) for name in ("proposed", "result", "told")},
        **{
            name: bool(row[name])
            for name in ("is_write", "is_private", "is_batch", "can_undo", "escalated", "is_erased")
        },
    )


def _terms(stored: Json) -> Terms:
    tuples = {name: tuple(value) for name, value in stored.items() if isinstance(value, list)}
    return record(Terms, stored, **tuples | {"also": tuple(map(_terms, stored["also"]))})
