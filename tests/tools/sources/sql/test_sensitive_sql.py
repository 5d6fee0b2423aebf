"""A sensitive column's value stays out of the log, wherever a statement has it."""

import pytest

from askfirst.bot.demo.gemini.server import call
from databases import WRITABLE, change

SENSITIVE = '[log]\nsensitive = ["owner", "credit"]\n'
sqlite = pytest.mark.parametrize("crm", ["sqlite"], indirect=True)


def log(world):
    return "\n".join(content for (content,) in world.rows("SELECT content FROM audit_content"))


async def test_a_change_that_gets_no_card_leaves_no_value(world, crm):
    await world.start(crm.settings(WRITABLE + SENSITIVE))
    for sql in (
        "UPDATE customers SET owner = 'zebra' WHERE id = 99",
        "UPDATE customers SET credit = 'zebra' WHERE id = 99",
        "UPDATE customers SET owner = 'zebra",
        "UPDATE salaries SET owner = 'zebra'",
        "INSERT INTO customers VALUES (9, 'a', 'b', 0, NULL, 'zebra', 0, 'x')",
    ):
        await world.rita.asks("It is zebra", [call("crm_change", sql=sql, reason="Not zebra")])
    assert world.cards() == []
    assert "zebra" not in log(world)
    assert "UPDATE customers SET owner = (sensitive) WHERE id = 99" in log(world)


@sqlite
@pytest.mark.parametrize(
    "sql",
    [
        "UPDATE customers SET plan = 'x' WHERE owner = 'zebra'",
        "UPDATE customers SET owner = upper('zebra') WHERE id = 1",
        "UPDATE customers SET owner = 'O''zebra' WHERE id = 1",
    ],
)
async def test_a_value_that_the_card_does_not_have_is_masked_in_a_change_and_its_undo(
    world, crm, sql
):
    crm.script("UPDATE customers SET owner = 'zebra' WHERE id = 2")
    await world.start(crm.settings(WRITABLE + SENSITIVE))
    await world.rita.proposes(change(sql))
    for label in ("Approve", "Undo", "Approve"):
        await world.admin.clicks(world.cards()[-1], label)
    assert world.states == ["done", "done"]
    assert "zebra" not in log(world)


@sqlite
async def test_an_added_rows_other_values_stay(world, crm):
    await world.start(crm.settings(WRITABLE + SENSITIVE))
    await world.rita.proposes(
        change("INSERT INTO customers (id, name, plan, owner) VALUES (9, 'Okapi', 'a', 'zebra')")
    )
    assert "Okapi" in log(world)
    assert "zebra" not in log(world)


@sqlite
async def test_a_query_that_looks_a_value_up_is_masked(world, crm):
    await world.start(crm.settings(SENSITIVE))
    query = call("crm_query", sql="SELECT id FROM customers WHERE owner = 'zebra'")
    await world.rita.asks("Who is zebra?", [query])
    assert "SELECT id FROM customers" in log(world)
    assert "zebra" not in log(world)
