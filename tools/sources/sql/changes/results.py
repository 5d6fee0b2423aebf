"""What the model is told of a write that is done."""

from collections.abc import Sequence

from askfirst.tools.effects import Action, Cause, Group
from askfirst.tools.sources.sql.changes.steps import Step
from askfirst.tools.tool import Json


def for_model(
    steps: Sequence[Step], groups: Sequence[Group], hidden: Sequence[str], *, has_values: bool
) -> Json:
    """Without `has_values`, a new row is given only by its key, and only if that was generated."""
    own = [group for group in groups if group.cause is Cause.STATEMENT]
    result: Json = {}
    if all(step.is_known or step.bound.table or step.counted for step in steps):
        result["rows_changed"] = sum(group.count for group in own)
    rows = []
    for group in own:
        given = steps[group.statement - 1].bound.inserted
        has_new_key = group.action is Action.INSERT and not set(group.key) <= set(given)
        for _, after in group.rows:
            if after and has_values:
                rows.append(after)
            elif has_new_key:
                rows.append({name: after.get(name) for name in group.key})
    others = [
        {"table": group.table, "action": group.action, "rows": group.count, "by": group.cause}
        for group in groups
        if group.cause is not Cause.STATEMENT
    ]
    returned = [
        {name: value for name, value in row.items() if not _is_hidden(step, name, hidden)}
        for step in steps
        for row in step.returned
    ]
    lists = {"rows": rows, "also_changed": others, "returned": returned}
    return result | {name: items for name, items in lists.items() if items}


def _is_hidden(step: Step, column: str, hidden: Sequence[str]) -> bool:
    if table := step.bound.table:
        return column in table.hidden
    return column.lower() in {name.rpartition(".")[2].lower() for name in hidden}
