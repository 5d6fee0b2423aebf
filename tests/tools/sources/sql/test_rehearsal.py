"""A preview that runs the statements, and rolls back."""

from contextlib import closing

import pytest

from askfirst.bot.demo.gemini.server import call
from askfirst.tools.effects import effects_in
from askfirst.tools.runner import RunStatus
from askfirst.tools.tool import DefinitionError
from databases import REHEARSE, WRITABLE, after, change, clamp_credit, named, serial, tool
from world import words

GIFT = tool("gift", "UPDATE customers SET credit = credit + :n WHERE id = 2", 'n = "integer"')
servers = pytest.mark.parametrize("crm", ["postgres", "mariadb"], indirect=True)
sqlite = pytest.mark.parametrize("crm", ["sqlite"], indirect=True)


def rehearsals(world):
    return len(world.rows("SELECT seq FROM audit WHERE event = 'rehearsed'"))


def procedure(crm, *statements):
    body = "".join(f"{statement}; " for statement in statements)
    crm.script(
        postgres="CREATE PROCEDURE close_account(who int) LANGUAGE plpgsql "
        f"AS $$ BEGIN {body} END $$",
        mariadb=f"CREATE PROCEDURE close_account(who int) BEGIN {body} END",
    )


CLOSE = tool("close", "CALL close_account(:id)", 'id = "integer"')


async def test_the_first_card_shows_what_triggers_do(world, crm):
    clamp_credit(crm)
    after(crm, "history", "UPDATE", "notes", "INSERT INTO salaries VALUES ('x', 1)")
    both = tool(
        "both", ["UPDATE customers SET credit = 520 WHERE id = 2", "UPDATE notes SET body = ''"]
    )
    first = crm.dump("customers", "salaries")
    await world.start(crm.settings(REHEARSE + both))
    card = await world.rita.proposes(call("crm_both"))
    assert "→ 100" in words(card)
    assert "salaries: 1 row added by triggers" in words(card)
    assert "from a rehearsal" in words(card)
    assert crm.dump("customers", "salaries") == first
    assert rehearsals(world) == 1
    await world.admin.clicks(card, "Approve")
    assert world.states == ["done"]
    assert crm.rows("SELECT COUNT(*) FROM salaries") == [(2,)]


async def test_generated_ids_and_times_are_not_claimed(crm):
    crm.script(
        f"CREATE TABLE orders (id {serial(crm)}, at TIMESTAMP DEFAULT CURRENT_TIMESTAMP, n INT)",
        "CREATE TABLE items (id INTEGER PRIMARY KEY, order_id INTEGER, "
        "FOREIGN KEY (order_id) REFERENCES orders (id))",
    )
    statements = [
        "INSERT INTO orders (n) VALUES (1)",
        "INSERT INTO items SELECT 1, MAX(id) FROM orders",
    ]
    changes = crm.changes(rehearse=True, **named(statements, undo=True))
    card = await changes.card(tool="crm_do")
    unknown = "(set by the database)"
    assert card["after"] == [{"id": unknown, "at": unknown, "n": 1}, {"id": 1, "order_id": unknown}]
    assert (await changes.preview(tool="crm_do", shown=card)).value.is_as_shown
    done = await changes.run(card)
    assert [(done.actual.exact["after"][1]["order_id"],)] == crm.rows("SELECT id FROM orders")
    await changes.do(**changes.undo_of(done))
    assert crm.dump("orders", "items") == {"orders": [], "items": []}


@pytest.mark.parametrize(
    ("standard", "mysql", "expected"),
    [
        (
            "UPDATE customers SET plan = n.body FROM notes n WHERE n.customer_id = customers.id",
            "UPDATE customers c JOIN notes n ON n.customer_id = c.id SET c.plan = n.body",
            [("customers", "update", 1)],
        ),
        (
            "INSERT INTO notes (id, body) VALUES (1, 'a'), (2, 'b') "
            "ON CONFLICT (id) DO UPDATE SET body = excluded.body",
            "INSERT INTO notes (id, body) VALUES (1, 'a'), (2, 'b') "
            "ON DUPLICATE KEY UPDATE body = VALUES(body)",
            [("notes", "update", 1), ("notes", "insert", 1)],
        ),
        (
            "WITH old AS (SELECT 1 AS id) DELETE FROM customers WHERE id IN (SELECT id FROM old)",
            "DELETE c FROM customers c JOIN notes n ON n.customer_id = c.id",
            [("customers", "delete", 1), ("notes", "delete", 1)],
        ),
        (
            "INSERT INTO notes SELECT id + 5, id, name, NULL FROM customers GROUP BY id, name",
            "INSERT INTO notes (id) SELECT DISTINCT id + 5 FROM customers",
            [("notes", "insert", 3)],
        ),
    ],
)
async def test_joins_and_upserts_have_previews_and_can_be_undone(crm, standard, mysql, expected):
    first = crm.dump("customers", "notes")
    sql = mysql if crm.kind == "mariadb" else standard.replace("NULL", "CURRENT_TIMESTAMP")
    changes = crm.changes(rehearse=True, **named(sql, undo=True))
    card = await changes.card(tool="crm_do")
    assert [(g.table, g.action, len(g.rows)) for g in effects_in(card).groups] == expected
    assert crm.dump("customers", "notes") == first
    done = await changes.run(card)
    assert crm.dump("customers", "notes") != first
    await changes.do(**changes.undo_of(done))
    assert crm.dump("customers", "notes") == first


@servers
async def test_a_procedure_has_a_preview(world, crm):
    procedure(
        crm,
        "DELETE FROM notes WHERE customer_id = who",
        "UPDATE customers SET plan = 'closed', ssn = 'SSN-0' WHERE id = who",
        "INSERT INTO salaries VALUES ('UNLISTED', 1)",
    )
    await world.start(crm.settings(REHEARSE + CLOSE))
    card = await world.rita.proposes(call("crm_close", id=1))
    assert "3 rows in all" in words(card)
    assert "plan: free → closed" in words(card)
    assert "body: called" in words(card)
    assert "UNLISTED" not in words(card)
    assert "SSN" not in words(card)
    assert crm.plans[0] == "free"
    await world.admin.clicks(card, "Approve")
    assert world.states == ["done"]
    assert crm.rows("SELECT COUNT(*) FROM salaries") == [(2,)]


@servers
async def test_without_a_rehearsal_a_procedure_says_that_it_has_no_preview(world, crm):
    procedure(crm, "UPDATE customers SET plan = 'closed' WHERE id >= who")
    await world.start(crm.settings(CLOSE + "max_rows = 2"))
    for who in (1, 2):
        card = await world.rita.proposes(call("crm_close", id=who))
        assert "There is no preview" in words(card)
        await world.admin.clicks(card, "Approve")
    assert world.states == ["failed", "done"]
    assert crm.plans == ["free", "closed", "closed"]
    assert "2 rows changed" in words(card)


@servers
@pytest.mark.parametrize("rehearse", [False, True])
async def test_a_procedure_cannot_commit_by_itself(crm, rehearse):
    procedure(crm, "UPDATE customers SET plan = 'closed'", "COMMIT")
    changes = crm.changes(rehearse=rehearse, **named("CALL close_account(1)"))
    outcome = await changes.preview(tool="crm_do")
    if not rehearse:
        outcome = await changes.run(outcome.value.exact)
    assert outcome.status is RunStatus.DECLINED
    assert crm.plans == ["free", "free", "pro"]


def test_a_misspelt_procedure_is_found_at_start(crm):
    with pytest.raises(DefinitionError, match="no procedure"):
        crm.changes(**named("CALL close_acount(1)"))


async def test_a_rehearsal_that_meets_a_lock_gives_way_and_the_card_says_so(crm):
    changes = crm.changes(rehearse=True, **named("UPDATE customers SET plan = 'x' WHERE id = 1"))
    with closing(crm.connect()) as other:
        other.cursor().execute("BEGIN")
        other.cursor().execute("UPDATE customers SET visits = 1")
        card = await changes.card(tool="crm_do")
        other.cursor().execute("COMMIT")
    assert effects_in(card).was_not_rehearsed
    assert (await changes.preview(tool="crm_do", shown=card)).value.is_as_shown
    assert (await changes.run(card)).status is RunStatus.RETURNED


@sqlite
@pytest.mark.parametrize(
    "rule",
    ['action = "deny"', 'when = "args.n > 9"', 'cap = { max = 0, period = "1d" }', "quorum = 9"],
)
async def test_a_call_that_is_refused_without_a_preview_is_not_rehearsed(world, crm, rule):
    await world.start(crm.settings(f'{REHEARSE}{GIFT}[[rules]]\ntools = "crm_gift"\n{rule}'))
    await world.rita.proposes(call("crm_gift", n=5))
    assert world.states == ["refused"]
    assert rehearsals(world) == 0


@sqlite
async def test_nothing_is_rehearsed_for_a_duplicate_or_during_a_pause(world, crm):
    clamp_credit(crm)
    await world.start(crm.settings(REHEARSE + GIFT))
    await world.admin.runs("pause")
    card = await world.rita.proposes(call("crm_gift", n=520))
    await world.admin.clicks(card, "Approve")
    assert "could not be rehearsed" in words(card)
    assert rehearsals(world) == 0

    await world.admin.runs("resume")
    assert world.states == ["pending"]
    assert "→ 100" in words(card)
    await world.sam.proposes(call("crm_gift", n=520))
    assert rehearsals(world) == 1


@sqlite
@pytest.mark.parametrize(("setting", "count"), [("", 0), (REHEARSE, 0), ('rehearse = "all"\n', 1)])
async def test_a_one_off_change_is_rehearsed_only_with_all_and_after_its_guard(
    world, crm, setting, count
):
    await world.start(crm.settings(WRITABLE + setting))
    await world.rita.proposes(change("DELETE FROM salaries"))
    await world.rita.proposes(change("DELETE FROM notes"))
    assert world.states == ["invalid", "pending"]
    assert rehearsals(world) == count


@sqlite
async def test_a_form_and_an_edit_are_each_rehearsed_once(world, crm):
    await world.start(crm.settings(REHEARSE + GIFT))
    await world.rita.runs("run crm_gift")
    assert await world.rita.submits(n="many")
    await world.rita.submits(n="5")
    await world.rita.edits(world.cards()[-1], n="6")
    assert "→ 6" in words(world.cards()[-1])
    assert rehearsals(world) == 2
