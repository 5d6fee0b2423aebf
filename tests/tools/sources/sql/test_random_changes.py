"""The card is the difference between two dumps, and Undo brings back the first."""

import os
from collections import Counter
from random import Random

import pytest

import random_schemas
from askfirst.tools.effects import Action, effects_in
from askfirst.tools.runner import RunStatus
from askfirst.tools.values import compact, to_json

SCHEMAS = int(os.environ.get("ASKFIRST_TEST_SCHEMAS", "3"))
CHANGES = 10  # on each schema
# A random statement may rightly be refused for these causes, and no other.
REFUSALS = ("nothing to change", "depends on what", "constraint", "uplicate", "Change a key only")


def dump(database, tables):
    return {
        table.name: [
            dict(zip(table.columns, to_json(row), strict=True))
            for row in database.rows(f"SELECT * FROM {table.name}")
        ]
        for table in tables
    }


def unordered(rows_by_table):
    return {
        name: Counter(compact(sorted(row.items())) for row in rows)
        for name, rows in rows_by_table.items()
    }


def after_card(first, card, tables):
    """The dump that would follow if the card, and nothing else, were true."""
    state = {name: [dict(row) for row in rows] for name, rows in first.items()}
    blank = {table.name: dict.fromkeys(table.columns) for table in tables}
    groups = effects_in(card).groups
    for number in sorted({group.statement for group in groups}):
        edits, taken = [], set()
        for group in (group for group in groups if group.statement == number):
            assert len(group.rows) == group.count
            for before, after in group.rows:
                matching = (
                    row
                    for row in state[group.table]
                    if before and before.items() <= row.items() and id(row) not in taken
                )
                edits.append((group, row := next(matching, None), after))
                assert (row is None) == (before is None), before
                taken.add(id(row))
        for group, row, after in edits:
            if group.action is Action.INSERT:
                state[group.table].append(blank[group.table] | after)
            elif group.action is Action.UPDATE:
                row.update(after)
            else:
                state[group.table] = [other for other in state[group.table] if other is not row]
    return state


@pytest.mark.parametrize("rehearse", [False, "all"])
async def test_the_card_is_the_whole_difference_and_undo_takes_it_back(empty, rehearse):
    seen = Counter()
    for seed in range(SCHEMAS):
        random = Random(f"{seed} {rehearse}")
        tables, script = random_schemas.schema(random, f"s{seed}_")
        empty.script(*script)
        names = [table.name for table in tables]
        changes = empty.changes(tables=names, hidden_columns=["secret"], rehearse=rehearse)
        for _ in range(CHANGES):
            statements = (
                random_schemas.statement(random, tables, joins=rehearse and empty.kind)
                for _ in range(random.choice([1, 1, 2, 3]))
            )
            sql = "; ".join(statements)
            print(seed, *(table.definition() for table in tables), sql, sep="\n")
            await try_change(empty, changes, tables, sql, seen)
    assert seen["undone"] >= SCHEMAS * CHANGES // 3, seen
    assert seen["cascades"] >= SCHEMAS, seen


async def try_change(database, changes, tables, sql, seen):
    first = dump(database, tables)
    outcome = await changes.preview(sql)
    assert unordered(dump(database, tables)) == unordered(first)
    if outcome.status is RunStatus.RETURNED:
        card = outcome.value.exact
        outcome = await changes.run(card)
    if outcome.status is not RunStatus.RETURNED:
        assert any(cause in outcome.problem for cause in REFUSALS), outcome
        assert unordered(dump(database, tables)) == unordered(first)
        return
    second = dump(database, tables)
    assert unordered(after_card(first, card, tables)) == unordered(second)
    assert "SECRET" not in compact([card, outcome.actual.exact, outcome.value])
    effects = effects_in(card)
    seen["cascades"] += any(group.cause != "statement" for group in effects.groups)
    assert (outcome.saved is None) == bool(effects.no_undo)
    if effects.no_undo:
        assert effects.no_undo[0] == "no key"
        return
    undo = await changes.card(**changes.undo_of(outcome))
    assert "SECRET" not in compact(undo)
    undone = await changes.run(undo)
    assert undone.status is RunStatus.RETURNED, undone.problem
    assert unordered(dump(database, tables)) == unordered(first)
    seen["undone"] += 1
