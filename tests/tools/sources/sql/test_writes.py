import asyncio
from contextlib import closing

import pytest

from askfirst.bot.demo.gemini.server import call
from askfirst.tools.effects import change_from
from askfirst.tools.tool import Context, Stale
from askfirst.tools.values import to_json
from databases import tool
from manual import examples
from world import buttons, words

SET_PLAN = tool(
    "set_plan",
    "UPDATE customers SET plan = :plan WHERE id = :id",
    'id = { type = "integer" }, plan = { type = "string", enum = ["free", "pro"] }',
    "undo = true",
)
UPGRADE = call("crm_set_plan", id=1, plan="pro")


def move_all(more=""):
    sql = "UPDATE customers SET plan = 'gold' WHERE plan = :old"
    return tool("move_all", sql, 'old = "string"', more)


async def test_an_update_shows_before_and_after_and_runs_on_the_click(world, crm):
    await world.start(crm.settings(SET_PLAN))
    card = await world.rita.proposes(UPGRADE)
    assert "plan: free → pro" in words(card)
    assert "name: Acme" in words(card)
    assert crm.plans == ["free", "free", "pro"]
    crm.rows("UPDATE customers SET visits = 7")  # not shown, so no reason to ask again
    await world.admin.clicks(card, "Approve")
    assert (world.states, crm.plans) == (["done"], ["pro", "free", "pro"])


async def test_the_preview_is_what_the_database_then_stores(world, crm):
    sql = (
        "UPDATE customers SET credit = credit * :factor, renews = :day, visits = visits + 1, "
        "owner = visits, ssn = :requester_id WHERE id = 1"
    ).replace("owner = visits", "owner = CAST(visits AS CHAR)")
    await world.start(crm.settings(tool("mix", sql, 'factor = "decimal", day = "date"')))
    card = await world.rita.proposes(call("crm_mix", factor="1.333", day="2028-02-29"))
    after = (await world.bot.store.read.calls.get(1)).revision.preview["after"]
    assert "SSN" not in words(card)
    assert "(hidden) → (a new hidden value)" in words(card)
    await world.admin.clicks(card, "Approve")
    names = ("credit", "renews", "visits", "owner")
    (stored,) = crm.rows(f"SELECT {', '.join(names)}, ssn FROM customers WHERE id = 1")
    assert to_json(stored) == [*(after[name] for name in names), "URITA"]


async def test_inserts_and_deletes_show_their_rows_and_what_else_goes(world, crm):
    insert = (
        "INSERT INTO notes (id, customer_id, body, at) VALUES (:id, 1, :body, CURRENT_TIMESTAMP)"
    )
    copy = "INSERT INTO notes (id, body) SELECT id + 100, name FROM customers WHERE plan = :plan"
    tools = tool("note", insert, 'id = "integer", body = "string"')
    tools += tool("copy", copy, 'plan = "string"')
    tools += tool("drop", "DELETE FROM customers WHERE id = :id", 'id = "integer"')
    await world.start(crm.settings(tools))
    note = await world.rita.proposes(call("crm_note", id=2, body="100% ':x'); DROP TABLE notes"))
    copy = await world.rita.proposes(call("crm_copy", plan="free"))
    drop = await world.rita.proposes(call("crm_drop", id=3))
    assert "What is created" in words(note)
    assert "at: (set by the database" in words(note)
    assert "id 102 › body: Bolt 100%" in words(copy)
    assert "What is removed" in words(drop)
    assert "Rows of notes that refer to it" in words(drop)
    assert "Çelik" in words(drop)
    assert "SSN" not in words(drop)
    assert crm.rows("SELECT COUNT(*) FROM notes") == [(1,)]
    for card in (note, copy, drop):
        await world.admin.clicks(card, "Approve")
    assert world.states == ["done"] * 3
    assert len(crm.plans) == 2
    assert crm.rows("SELECT body FROM notes WHERE id = 2") == [("100% ':x'); DROP TABLE notes",)]


async def test_a_row_that_comes_to_match_voids_the_approval(world, crm):
    await world.start(crm.settings(move_all()))
    card = await world.rita.proposes(call("crm_move_all", old="free"))
    crm.rows("UPDATE customers SET plan = 'free' WHERE id = 3")
    await world.admin.clicks(card, "Approve")
    assert "The data has changed" in words(card)
    assert "Çelik" in words(card)
    assert crm.plans == ["free"] * 3
    await world.admin.clicks(card, "Approve")
    assert crm.plans == ["gold"] * 3


async def test_a_change_in_the_last_instant_is_caught_inside_the_transaction(world, crm):
    await world.start(crm.settings(SET_PLAN))
    write, arguments = world.tools.get("crm_set_plan"), {"id": 1, "plan": "pro"}
    shown = to_json(await write.describe_change(arguments, Context("URITA", "C1")))
    with closing(crm.connect()) as other:
        other.cursor().execute("BEGIN")
        other.cursor().execute("UPDATE customers SET plan = 'gold' WHERE id = 1")
        context = Context("URITA", "C1", preview=change_from(shown))
        writing = asyncio.create_task(write.execute(arguments, context))
        await asyncio.wait([writing], timeout=0.2)  # it waits for the lock
        other.cursor().execute("COMMIT")
    with pytest.raises(Stale):
        await writing
    assert crm.plans[0] == "gold"


@pytest.mark.parametrize(
    ("limit", "old", "error"),
    [
        ("", "none", "No row of customers"),
        ("max_rows = 1", "free", "more than 1 row"),
        ("expect_rows = 2", "pro", "exactly 2 rows"),
    ],
)
async def test_the_wrong_number_of_rows_makes_no_card(world, crm, limit, old, error):
    await world.start(crm.settings(move_all(limit)))
    assert await world.rita.proposes(call("crm_move_all", old=old)) is None
    assert error in world.result["error"]


async def test_a_write_without_a_preview_is_still_counted_and_rolled_back(world, crm):
    sql = {"mariadb": "UPDATE customers c JOIN notes n SET c.plan = 'gold' WHERE c.id <= :n"}.get(
        crm.kind, "UPDATE customers SET plan = 'gold' FROM notes WHERE customers.id <= :n"
    )
    await world.start(crm.settings(tool("joined", sql, 'n = "integer"', "max_rows = 1")))
    for n in (3, 1):
        await world.admin.clicks(await world.rita.proposes(call("crm_joined", n=n)), "Approve")
    assert (world.states, crm.plans) == (["failed", "done"], ["gold", "free", "pro"])


async def test_a_broken_constraint_is_a_failure_that_shows_no_hidden_value(world, crm):
    sql = "UPDATE customers SET name = :name WHERE id = 1"
    await world.start(
        crm.settings(tool("rename", sql, 'name = { type = "string", optional = true }'))
    )
    card = await world.rita.proposes(call("crm_rename"))
    await world.admin.clicks(card, "Approve")
    assert world.states == ["failed"]
    assert "null" in world.result["error"].lower()
    assert "SSN" not in words(card) + str(world.request)


async def test_undo_puts_every_row_back_under_the_rules_of_the_write(world, crm):
    sql = "UPDATE customers SET credit = credit + :gift, renews = CURRENT_DATE WHERE plan = 'free'"
    rule = '[[rules]]\ntools = ["crm_gift"]\nwhen = "args.gift < 9"\napprovers = ["finance"]'
    await world.start(crm.settings(tool("gift", sql, 'gift = "decimal"', "undo = true") + rule))
    original = crm.rows("SELECT * FROM customers ORDER BY id")
    card = await world.rita.proposes(call("crm_gift", gift="2.25"))
    await world.finn.clicks(card, "Approve")
    assert crm.rows("SELECT * FROM customers ORDER BY id") != original
    await world.rita.clicks(card, "Undo")
    undo = world.cards()[-1]
    assert "1 of finance" in words(undo)
    assert buttons(undo) == ["Approve", "Deny", "View"]
    assert "id 1 (Acme) › credit: 10.5" in words(card)
    assert "id 1 (Acme) › credit: 12.75 → 10.5" in words(undo)
    assert "restore" not in words(undo)
    await world.fay.clicks(undo, "View")
    assert "restore" in words(world.fay.form)
    await world.fay.clicks(undo, "Approve")
    assert crm.rows("SELECT * FROM customers ORDER BY id") == original


async def test_undo_refuses_a_row_that_has_changed_and_only_its_button_reaches_it(world, crm):
    await world.start(crm.settings(SET_PLAN))
    card = await world.rita.proposes(UPGRADE)
    await world.admin.clicks(card, "Approve")
    crm.rows("UPDATE customers SET plan = 'gold' WHERE id = 1")
    await world.rita.clicks(card, "Undo")
    assert "has changed since" in world.rita.whispers[-1]
    forged = [{"key": {"id": 1}, "from": {"plan": "gold"}, "to": {"name": "x"}}]
    assert (
        await world.rita.proposes(call("crm_set_plan_undo", id=1, plan="pro", restore=forged))
        is None
    )
    assert "crm_set_plan_undo" not in world.offered
    assert crm.plans[0] == "gold"


async def test_a_rule_can_read_the_row_of_a_write_by_its_key(world, crm):
    rule = (
        """[[rules]]\ntools = "crm_set_plan"\nwhen = "before.name == 'Acme'"\naction = "allow\""""
    )
    await world.start(crm.settings(SET_PLAN + rule))
    await world.rita.proposes(UPGRADE)
    await world.rita.proposes(call("crm_set_plan", id=2, plan="pro"))
    assert world.states == ["done", "refused"]


async def test_the_docs_example(world, crm):
    await world.start(examples("docs/sql.md", "toml")[0].replace("${CRM_URL}", crm.url))
    await world.rita.proposes(call("crm_my_customers"))
    assert [row["name"] for row in world.result["output"]] == ["Acme", "Çelik"]
    await world.admin.clicks(await world.rita.proposes(UPGRADE), "Approve")
    assert crm.plans[0] == "pro"


ODD_VALUES = {
    "sqlite": {"REAL": "0.1", "TEXT": "'007'", "DATETIME": "'2027-01-01 10:00:00'"},
    "mariadb": {"BLOB": "x'00ff'", "DATETIME(3)": "'2027-01-01 10:00:00.5'", "JSON": "'[1]'"},
    "postgres": {
        **{"interval": "'1 mon'", "jsonb": "'null'", "int4range": "'[1,5)'", "bytea": "'\\x00ff'"},
        **{
            "text[]": "'{a,b}'",
            "timestamptz": "now()",
            "uuid": "gen_random_uuid()",
            "bool": "true",
        },
    },
}


async def test_undo_puts_back_values_of_odd_types_exactly(world, crm):
    values = ODD_VALUES[crm.kind]
    names = [f"c{n}" for n in range(len(values))]
    columns = ", ".join(f"{name} {kind}" for name, kind in zip(names, values, strict=True))
    crm.rows(f"CREATE TABLE odd (id INTEGER PRIMARY KEY, {columns})")
    crm.rows(f"INSERT INTO odd VALUES (1, {', '.join(values.values())})")
    everything = "SELECT odd::text FROM odd" if crm.kind == "postgres" else "SELECT * FROM odd"
    original = crm.rows(everything)
    sql = f"UPDATE odd SET {' = NULL, '.join(names)} = NULL WHERE id = :id"
    await world.start(crm.settings(tool("wipe", sql, 'id = "integer"', "undo = true")))
    await world.rita.proposes(call("crm_wipe", id=1))
    for label in ("Approve", "Undo", "Approve"):
        await world.admin.clicks(world.cards()[-1], label)
    assert world.states == ["done", "done"]
    assert crm.rows(everything) == original


async def test_the_card_shows_a_cast_and_an_offset_as_they_are_stored_and_no_hidden_source(
    world, crm
):
    sql = "UPDATE customers SET credit = CAST(:n AS DECIMAL) / 2, owner = ssn WHERE id = 1"
    stamp = tool("stamp", "UPDATE notes SET at = :at WHERE id = 1", 'at = "datetime"')
    await world.start(crm.settings(tool("half", sql, 'n = "integer"') + stamp))
    card = await world.rita.proposes(call("crm_half", n=5))
    await world.admin.clicks(card, "Approve")
    shown = (await world.bot.store.read.calls.get(1)).revision.preview["after"]["credit"]
    assert [shown] == to_json(crm.rows("SELECT credit FROM customers WHERE id = 1")[0])
    assert "SSN" not in words(card)
    await world.admin.clicks(
        await world.rita.proposes(call("crm_stamp", at="2027-01-01T10:00+07:00")), "Approve"
    )
    assert str(crm.rows("SELECT at FROM notes")[0][0]) == "2027-01-01 03:00:00"
