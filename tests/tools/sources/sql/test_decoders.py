"""Values that Python has no type for are read, changed and put back as they are."""

import pytest

from askfirst.bot.demo.gemini.server import call
from askfirst.tools.values import to_json
from world import words

ODD = [
    ("postgres", "date", "infinity"),
    ("postgres", "date", "0044-03-15 BC"),
    ("postgres", "timestamp", "-infinity"),
    ("postgres", "timestamptz", "infinity"),
    ("postgres", "timestamp", "10000-01-01 00:00:00"),
    ("postgres", "time", "24:00:00"),
    ("mariadb", "date", "0000-00-00"),
    ("mariadb", "time", "09:30:00"),
    ("mariadb", "time", "-100:00:01"),
]


@pytest.mark.parametrize(("crm", "kind", "value"), ODD, indirect=["crm"])
async def test_an_odd_date_or_time_is_read_changed_and_undone(world, crm, kind, value):
    crm.rows(f"ALTER TABLE customers ADD due {kind}")
    crm.rows(f"UPDATE customers SET due = '{value}'")
    await world.start(
        crm.settings("""
[sources.crm.tools.clear]
kind = "write"
description = "Clear it."
sql = "UPDATE customers SET due = NULL WHERE id = 1"
undo = true
""")
    )
    card = await world.rita.proposes(call("crm_clear"))
    assert f"due: {value} →" in words(card)
    await world.admin.clicks(card, "Approve")
    await world.admin.clicks(card, "Undo")
    await world.admin.clicks(world.cards()[-1], "Approve")
    assert world.states == ["done", "done"]
    await world.rita.proposes(call("crm_query", sql="SELECT due FROM customers WHERE id = 1"))
    assert world.result["output"] == [{"due": value}]


@pytest.mark.parametrize("crm", ["postgres"], indirect=True)
async def test_infinity_in_an_array_and_another_date_style_are_read(crm):
    crm.rows(f"ALTER DATABASE {crm.url.rpartition('/')[2]} SET DateStyle = 'German'")
    crm.rows(f"ALTER DATABASE {crm.url.rpartition('/')[2]} SET TimeZone = 'UTC'")
    rows = await crm.query_tool(tables=["notes"])(
        "SELECT '{2024-03-01,infinity}'::date[] AS days, '2024-03-01'::timestamptz AS at"
    )
    assert to_json(rows) == [{"days": ["2024-03-01", "infinity"], "at": "01.03.2024 00:00:00 UTC"}]


@pytest.mark.parametrize("crm", ["mariadb"], indirect=True)
async def test_bits_are_numbers(crm):
    crm.rows("ALTER TABLE notes ADD flag BIT(1) DEFAULT 1, ADD mask BIT(12) DEFAULT 300")
    ask = crm.query_tool(tables=["notes"])
    assert await ask("SELECT flag, mask FROM notes") == [{"flag": 1, "mask": 300}]
    assert await ask("SELECT MAX(flag) AS a, MAX(mask) AS b FROM notes") == [{"a": 1, "b": 300}]
