"""The note on an unknown outcome that a person has settled, and erasing their name from it."""

from askfirst.storage.records import CallState
from askfirst.storage.sql import Sql, pack

NOTES = {
    CallState.DONE: "{} recorded that it happened.",
    CallState.FAILED: "{} recorded that it did not happen.",
}
_ERASED_NAME = "Someone whose name was erased"
# Each of these takes the person's id. An entry keeps its actor and event when it is erased.
_CALLS = (
    "SELECT call_id FROM audit WHERE actor = ? AND event IN ('settled', 'rows done', 'rows failed')"
)
_HAS_NAME = f"note LIKE '% recorded that it %' AND note NOT LIKE '{_ERASED_NAME} %'"
CALLS_WITH_NAME = (
    f"SELECT id FROM calls WHERE id IN ({_CALLS}) AND {_HAS_NAME} "
    f"UNION SELECT call_id FROM batch_rows WHERE call_id IN ({_CALLS}) AND {_HAS_NAME}"
)


def erase_name(sql: Sql, user_id: str) -> None:
    """From the calls and rows that this person settled, and from what the model was told."""
    for state, wording in NOTES.items():
        note = wording.format(_ERASED_NAME)
        result = pack({"output" if state is CallState.DONE else "error": note})
        for table, key, column, value in (
            ("calls", "id", "note", note),
            ("calls", "id", "result", result),
            ("calls", "id", "told", result),
            ("turns", "call_id", "outcome", result),
            ("batch_rows", "call_id", "note", note),
        ):
            sql.later(
                f"UPDATE {table} SET {column} = ? WHERE {key} IN ({_CALLS}) AND {column} LIKE ?",
                *(value, user_id, f"{wording.format('%')}%"),
            )
