"""The card shows all that a write does, and the commit depends on that."""

import asyncio
import time
from contextlib import closing

import pytest
from records import json_rows

from askfirst.bot.demo.gemini.server import call
from askfirst.tools.effects import effects_in
from askfirst.tools.runner import RunStatus
from databases import (
    add_tickets,
    after,
    before_update,
    clamp_credit,
    named,
    restricted,
    serial,
    tool,
)
from world import buttons, words

DROP = tool("drop", "DELETE FROM customers WHERE id = :id", 'id = "integer"', "undo = true")
GIFT = tool("gift", "UPDATE customers SET credit = credit + :n WHERE id = 2", 'n = "integer"')
MERGE = tool(
    "merge",
    [
        "UPDATE notes SET customer_id = :keep WHERE customer_id = :drop",
        "DELETE FROM customers WHERE id = :drop",
    ],
    'keep = "integer", drop = "integer"',
    "undo = true",
)
servers = pytest.mark.parametrize("crm", ["postgres", "mariadb"], indirect=True)


def counts(card):
    return [(g.table, g.action, g.cause, g.count) for g in effects_in(card).groups]


async def test_cascades_are_counted_at_any_depth_and_in_any_schema_and_undone(world, crm):
    tickets, comments = add_tickets(crm)
    first = crm.dump("customers", "notes", tickets, comments)
    await world.start(crm.settings(DROP))
    card = await world.rita.proposes(call("crm_drop", id=1))
    assert "343 rows in all" in words(card)
    assert f"{tickets}: 41 rows deleted by a foreign key" in words(card)
    assert f"{comments}: 300 rows deleted by a foreign key" in words(card)
    assert "Deleted by a foreign key in notes\nid 1" in words(card)
    await world.admin.clicks(card, "Approve")
    assert crm.rows(f"SELECT COUNT(*) FROM {comments}") == [(0,)]

    await world.rita.clicks(card, "Undo")
    undo = world.cards()[-1]
    assert f"{comments}: 300 rows added back" in words(undo)
    await world.admin.clicks(undo, "View")
    seen = str([world.workspace.messages, world.admin.form, world.gemini.requests])
    await world.admin.clicks(undo, "Approve")
    assert crm.dump("customers", "notes", tickets, comments) == first
    assert "UNLISTED" not in seen
    assert "SSN-" not in seen
    assert not world.rows("SELECT call_id FROM saved_rows")


async def test_a_new_cascade_or_row_since_the_card_asks_again(world, crm):
    await world.start(crm.settings(DROP))
    card = await world.rita.proposes(call("crm_drop", id=1))
    tickets, _ = add_tickets(crm)
    await world.admin.clicks(card, "Approve")
    assert world.states == ["pending"]
    assert f"{tickets}: 41 rows" in words(card)


async def test_a_trigger_that_alters_a_value_is_rolled_back_and_shown(world, crm):
    clamp_credit(crm)
    await world.start(crm.settings(GIFT))
    card = await world.rita.proposes(call("crm_gift", n=520))
    assert "triggers: clamp on customers" in words(card)
    assert "→ 520" in words(card)

    await world.admin.clicks(card, "Approve")
    assert crm.rows("SELECT credit FROM customers WHERE id = 2") == [(0,)]
    assert "did something other than the card showed" in words(card)
    assert "→ 100" in words(card)

    await world.admin.clicks(card, "Approve")
    assert world.states == ["done"]
    assert crm.rows("SELECT credit FROM customers WHERE id = 2") == [(100,)]
    assert "→ 100" in words(card)
    assert float(world.result["output"]["rows"][0]["credit"]) == 100


async def test_an_allowed_write_that_differs_goes_to_a_person(world, crm):
    clamp_credit(crm)
    await world.start(crm.settings(GIFT + '[[rules]]\ntools = "crm_gift"\naction = "allow"'))
    card = await world.rita.proposes(call("crm_gift", n=520))
    assert world.states == ["pending"]
    await world.start(crm.settings(GIFT + '[[rules]]\ntools = "crm_gift"\naction = "allow"'))
    await world.rita.clicks(card, "Approve")
    assert world.states == ["done"]


async def test_a_column_that_was_not_claimed_is_no_difference_and_is_on_the_receipt(world, crm):
    before_update(crm, "count_visit", "customers", "visits", "41")
    after(crm, "history", "UPDATE", "notes", "INSERT INTO salaries VALUES ('x', 1)")
    await world.start(crm.settings(GIFT + tool("edit", "UPDATE notes SET body = 'x'")))
    for proposed in (call("crm_gift", n=5), call("crm_edit")):
        await world.admin.clicks(await world.rita.proposes(proposed), "Approve")
    gift, edit = world.cards()
    assert world.states == ["done", "done"]
    assert "visits: 0 → 41" in words(gift)
    assert "salaries: 1 row added by triggers" in words(edit)


async def test_a_trigger_that_deletes_other_rows_is_shown_before_it_is_committed(world, crm):
    after(crm, "tidy", "UPDATE", "customers", "DELETE FROM salaries")
    await world.start(crm.settings(GIFT))
    card = await world.rita.proposes(call("crm_gift", n=5))
    await world.admin.clicks(card, "Approve")
    assert crm.rows("SELECT COUNT(*) FROM salaries") == [(1,)]
    assert "salaries: 1 row deleted by triggers" in words(card)
    await world.admin.clicks(card, "Approve")
    assert crm.rows("SELECT COUNT(*) FROM salaries") == [(0,)]


async def test_a_value_that_differs_at_each_run_stops_being_claimed(world, crm):
    random = {"sqlite": "abs(random() % 99999)", "postgres": "random() * 99999"}
    before_update(crm, "dice", "customers", "credit", random.get(crm.kind, "RAND() * 99999"))
    await world.start(crm.settings(GIFT))
    card = await world.rita.proposes(call("crm_gift", n=5))
    for _ in range(2):
        await world.admin.clicks(card, "Approve")
    assert "→ (set by the database)" in words(card)
    await world.admin.clicks(card, "Approve")
    assert world.states == ["done"]


async def test_the_receipt_the_log_and_the_model_get_a_generated_id(world, crm):
    crm.script(f"CREATE TABLE tags (id {serial(crm)}, name VARCHAR(9), n INTEGER DEFAULT 7)")
    await world.start(crm.settings(tool("tag", "INSERT INTO tags (name) VALUES ('new')")))
    card = await world.rita.proposes(call("crm_tag"))
    await world.admin.clicks(card, "Approve")
    assert "id: 1\nname: new\nn: 7" in words(card)
    assert world.result["output"] == {"rows_changed": 1, "rows": [{"id": 1}]}
    _, output = await world.command("log", "export", "--writes", "--format", "jsonl")
    assert json_rows(output)[0]["after"] == {"id": 1, "name": "new", "n": 7}


async def test_several_statements_are_one_card_and_one_transaction(world, crm):
    first = crm.dump("customers", "notes")
    await world.start(crm.settings(MERGE))
    card = await world.rita.proposes(call("crm_merge", keep=2, drop=1))
    assert "notes: 1 row changed\ncustomers: 1 row deleted\n" in words(card)
    assert "foreign key" not in words(card)
    for label in ("Approve", "Undo", "Approve"):
        await world.admin.clicks(world.cards()[-1], label)
    assert world.states == ["done", "done"]
    assert crm.dump("customers", "notes") == first


async def test_a_later_statement_that_fails_takes_the_earlier_one_back(crm):
    first = crm.dump("customers", "notes")
    changes = crm.changes(**named(["DELETE FROM notes", "UPDATE customers SET name = NULL"]))
    outcome = await changes.run(await changes.card(tool="crm_do"))
    assert outcome.status is RunStatus.DECLINED
    assert crm.dump("customers", "notes") == first


async def test_a_statement_with_no_preview_says_so_and_still_runs(world, crm):
    statements = [
        "INSERT INTO notes (id, body) VALUES (5, 'new')",
        "UPDATE notes SET customer_id = 3 WHERE body = 'new'",
    ]
    await world.start(crm.settings(tool("two", statements, more="undo = true")))
    card = await world.rita.proposes(call("crm_two"))
    assert "There is no preview of statement 2" in words(card)
    await world.admin.clicks(card, "Approve")
    assert "customer_id: null → 3" in words(card)
    for label in ("Undo", "Approve"):
        await world.admin.clicks(world.cards()[-1], label)
    assert crm.rows("SELECT id FROM notes") == [(1,)]


@servers
async def test_a_table_that_the_user_may_not_count_is_named_and_the_tool_still_runs(world, crm):
    restricted(crm, "SELECT, INSERT, DELETE ON customers", "INSERT ON notes")
    await world.start(crm.settings(DROP, tables='["customers"]'))
    card = await world.rita.proposes(call("crm_drop", id=1))
    assert "may also delete or change rows of notes. They cannot be counted" in words(card)
    assert "cannot be undone" in words(card)
    await world.admin.clicks(card, "Approve")
    assert world.states == ["done"]
    assert buttons(card) == ["View"]


@servers
async def test_grants_on_single_tables_are_enough_to_count_and_to_undo(crm):
    first = crm.dump("customers", "notes")
    restricted(crm, "SELECT, INSERT, DELETE ON customers", "SELECT, INSERT ON notes")
    changes = crm.changes(tables=["customers"])
    if crm.kind == "mariadb":  # It needs that privilege to lock the rows.
        assert effects_in(await changes.card("DELETE FROM customers WHERE id = 1")).may_miss_keys
    done = await changes.do("DELETE FROM customers WHERE id = 1")
    assert counts(done.actual.exact)[1] == ("notes", "delete", "foreign key", 1)
    await changes.do(**changes.undo_of(done))
    assert crm.dump("customers", "notes") == first


@servers
async def test_an_insert_needs_no_privilege_to_read(crm):
    restricted(crm, "INSERT ON notes", "SELECT ON customers")
    settings = named("INSERT INTO notes (id, body) VALUES (2, 'x')")
    await crm.changes(tables=["customers"], **settings).do(tool="crm_do")
    assert crm.rows("SELECT COUNT(*) FROM notes") == [(2,)]


@pytest.mark.parametrize("crm", ["postgres"], indirect=True)
async def test_rows_that_row_security_hides_are_not_passed_off_as_a_count(crm):
    crm.script("ALTER TABLE notes ENABLE ROW LEVEL SECURITY")
    restricted(crm, "ALL ON customers, notes")
    changes = crm.changes(tables=["customers"], **named("DELETE FROM customers WHERE id = 1"))
    assert effects_in(await changes.card(tool="crm_do")).uncounted == ["notes"]
    refused = await changes.preview("DELETE FROM customers WHERE id = 1")
    assert "cannot be shown exactly" in refused.problem


@pytest.mark.parametrize("crm", ["postgres"], indirect=True)
async def test_partitions_and_deferred_triggers(crm):
    crm.script(
        "CREATE TABLE events (id int, year int, customer_id int REFERENCES customers ON DELETE "
        "CASCADE, PRIMARY KEY (id, year)) PARTITION BY LIST (year)",
        "CREATE TABLE events_1 PARTITION OF events FOR VALUES IN (1)",
        "CREATE TABLE events_2 PARTITION OF events FOR VALUES IN (2)",
        "INSERT INTO events VALUES (1, 1, 2), (2, 2, 2)",
        "CREATE FUNCTION late() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN UPDATE events SET "
        "customer_id = 3 WHERE id = NEW.id AND customer_id = 1; RETURN NULL; END $$",
        "CREATE CONSTRAINT TRIGGER late AFTER UPDATE ON events INITIALLY DEFERRED "
        "FOR EACH ROW EXECUTE FUNCTION late()",
    )
    changes = crm.changes()
    dropping = await changes.card("DELETE FROM customers WHERE id = 2")
    assert counts(dropping)[1:] == [("events", "delete", "foreign key", 2)]
    moved = await changes.do("UPDATE events SET year = 2 WHERE id = 1")
    assert counts(moved.actual.exact) == [("events", "update", "statement", 1)]
    altered = await changes.run(
        await changes.card("UPDATE events SET customer_id = 1 WHERE id = 2")
    )
    assert altered.actual.exact["after"][0]["customer_id"] == 3
    assert altered.status is RunStatus.STALE


@pytest.mark.parametrize(
    "racing",
    [
        "INSERT INTO notes (id, customer_id) VALUES (2, 1)",
        "UPDATE notes SET customer_id = 2",
        "UPDATE customers SET name = 'New' WHERE id = 1",
    ],
)
async def test_a_second_connection_that_commits_during_the_write_is_never_overrun(crm, racing):
    changes = crm.changes()
    card = await changes.card("DELETE FROM customers WHERE id = 1")
    with closing(crm.connect()) as other:
        other.cursor().execute("BEGIN")
        other.cursor().execute(racing)
        writing = asyncio.create_task(changes.run(card))
        await asyncio.wait([writing], timeout=0.3)  # It waits for the lock.
        other.cursor().execute("COMMIT")
    assert (await writing).status is RunStatus.STALE
    assert len(crm.plans) == 3


async def test_whatever_a_busy_second_connection_does_a_commit_equals_its_card(crm):
    changes, is_over, inserted = crm.changes(), False, []

    def add_notes():
        with closing(crm.connect()) as other:
            other.cursor().execute(
                "PRAGMA foreign_keys = ON" if crm.kind == "sqlite" else "SELECT 1"
            )
            while not is_over and len(inserted) < 40:
                try:
                    other.cursor().execute(
                        f"INSERT INTO notes VALUES ({len(inserted) + 2}, 1, '', NULL)"
                    )
                except other.IntegrityError:
                    return
                except other.OperationalError:  # a deadlock
                    continue
                inserted.append(1)
                time.sleep(0.004 * len(inserted))

    adding = asyncio.create_task(asyncio.to_thread(add_notes))
    while not is_over:
        card = await changes.card("DELETE FROM customers WHERE id = 1")
        is_over = (await changes.run(card)).status is RunStatus.RETURNED
    await adding
    assert effects_in(card).count == 2 + len(inserted)
    assert crm.rows("SELECT COUNT(*) FROM notes") == [(0,)]
