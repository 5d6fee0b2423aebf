"""Masking what a sheet adds to the log.

A rejected row's values cannot be found by name: its cells may be in the wrong columns, and the
reason quotes them in its own way. So in a sheet with a sensitive column, all such text is masked.
This is done when an entry is written, and again when it is read, since earlier versions stored it.
"""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from askfirst.storage.masking import SENSITIVE, Mask
from askfirst.storage.records import SHEET_TOOL, Call, Json

_MASKED_BY_NAME = ("row", "arguments", "change")  # the parts of a sample row
_ABOUT_COLUMNS = "columns: "  # An error about an argument starts with the argument's name.


@dataclass(frozen=True)
class SheetMask:
    has_sensitive_column: bool
    has_sensitive_names: bool
    has_tool: bool  # if not, nobody knows which of its fixed values the tool calls sensitive

    @classmethod
    def of(cls, tool: str, proposed: Any, names: Collection[str]) -> "SheetMask":
        """`proposed` maps the tool's parameters to the sheet's columns, or to fixed values."""
        columns = proposed.get("columns") if isinstance(proposed, dict) else None
        headings = columns.values() if isinstance(columns, dict) else ()
        mapping = [proposed, {str(heading).strip(): None for heading in headings}]
        return cls(Mask(names)(mapping) != mapping, bool(names), tool != SHEET_TOOL)

    def entry(self, content: Json) -> Json:
        """Masking twice gives the same result, so an entry that was stored masked is unchanged."""
        masked = dict(content)
        arguments = content.get("arguments")
        if not self.has_tool and isinstance(arguments, dict) and arguments.get("fixed"):
            masked["arguments"] = arguments | {"fixed": all_masked(arguments["fixed"])}
        if not self.has_tool and (content.get("note") or "").startswith(_ABOUT_COLUMNS):
            # The error can list the sheet's headings, which are cells if it has no header row.
            masked["note"] = _ABOUT_COLUMNS + SENSITIVE
        preview = None if "row" in content else content.get("preview")  # the card's, not a row's
        if self.has_sensitive_names and isinstance(preview, dict) and preview.get("left out"):
            # The reason quotes a cell, perhaps of a sensitive column that was not mapped.
            left_out = [[what, SENSITIVE] for what, _ in preview["left out"]]
            masked["preview"] = preview | {"left out": left_out}
        if not self.has_sensitive_column:
            return masked
        was_refused = content.get("revision") is None and not content.get("link")
        is_late_result = "row" in content and "arguments" not in content
        if content.get("note") and (was_refused or is_late_result):
            masked["note"] = SENSITIVE
        if content.get("words"):
            masked["words"] = SENSITIVE
        if isinstance(preview, dict):
            masked["preview"] = {
                key: list(map(_masked_sample, value)) if key == "samples" else _text_masked(value)
                for key, value in preview.items()
            }
        return masked


def sheet_mask_of(call: Call) -> SheetMask | None:
    """None unless the call is a sheet."""
    if call.proposed_tool == SHEET_TOOL:
        return SheetMask.of(call.tool, call.proposed, call.sensitive)
    return None


def all_masked(values: Any) -> Any:
    return dict.fromkeys(values, SENSITIVE) if isinstance(values, dict) else SENSITIVE


def _masked_sample(row: Json) -> Json:
    return {key: v if key in _MASKED_BY_NAME else _text_masked(v) for key, v in row.items()}


def _text_masked(value: Any) -> Any:
    """Row numbers and counts stay."""
    if isinstance(value, dict):
        return {key: _text_masked(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_text_masked(item) for item in value]
    return SENSITIVE if value and isinstance(value, str) else value
