"""`<source>_change`: its guard, its rules, its limits and its card."""

import csv
import io

import pytest

from askfirst.bot.demo.gemini.server import call
from askfirst.tools.runner import RunStatus
from askfirst.tools.tool import DefinitionError, InvalidArguments
from databases import WRITABLE, add_tickets, change, tool
from manual import examples
from world import buttons, words

FIX = change(
    "UPDATE customers SET plan = 'pro' WHERE id = 1 AND plan = 'free'; -- the first\n"
    "UPDATE customers SET plan = 'gold; 5%' WHERE id = 2 AND plan = 'free';"
)
GUARDED = {
    "tables": ["customers", "notes", "payroll"],
    "writable": ["customers"],
    "hidden_columns": ["customers.ssn"],
}
sqlite = pytest.mark.parametrize("crm", ["sqlite"], indirect=True)


def files(world):
    stored = world.workspace.files.values()
    return [list(csv.DictReader(io.StringIO(f.data.decode("utf-8-sig")))) for f in stored]


def rule(tools, body):
    return f'[[rules]]\ntools = "{tools}"\n{body}\n'


async def test_the_card_has_the_sql_and_the_rows_and_a_file_and_undo_works(world, crm):
    await world.start(crm.settings(WRITABLE))
    card = await world.rita.proposes(FIX)
    assert "UPDATE customers SET plan = 'pro' WHERE id = 1" in words(card)
    assert "reason: It is wrong" in words(card)
    assert "id 1 (Acme) › plan: free → pro" in words(card)
    assert [row["after plan"] for row in files(world)[0]] == ["pro", "gold; 5%"]
    await world.admin.clicks(card, "Approve")
    assert crm.plans == ["pro", "gold; 5%", "pro"]
    for label in ("Undo", "Approve"):
        await world.admin.clicks(world.cards()[-1], label)
    assert crm.plans == ["free", "free", "pro"]


@sqlite
async def test_a_rows_name_cannot_imitate_a_column_or_hide_a_character(world, crm):
    crm.script("UPDATE customers SET name = 'a › b\u202e' WHERE id = 1")
    await world.start(crm.settings(WRITABLE))
    assert "id 1 (a > b‹U+202E›) › plan" in words(await world.rita.proposes(FIX))


REFUSED = [
    "DROP TABLE notes",
    "TRUNCATE customers",
    "SELECT 1",
    ";",
    "DELETE FROM customers WHERE id = 3; ALTER TABLE notes ADD x INTEGER",
    "DELETE FROM notes",
    "DELETE FROM salaries",
    "UPDATE customers SET ssn = 'x'",
    "UPDATE customers SET (ssn) = ('x')",
    "UPDATE customers SET owner = ssn",
    "UPDATE customers c SET owner = c.SSN",
    "UPDATE customers SET owner = customers.'ssn'",
    "UPDATE customers SET owner = CAST(customers AS text)",
    "UPDATE customers c SET owner = CAST(c.* AS text)",
    "UPDATE customers c SET owner = c.row_to_json",
    "UPDATE customers SET owner = (SELECT MAX(ssn) FROM customers)",
    "UPDATE customers SET owner = (SELECT MAX(who) FROM salaries)",
    "DELETE FROM customers WHERE ssn LIKE 'SSN-3%'",
    "DELETE FROM customers WHERE EXISTS (SELECT 1 FROM notes WHERE ssn = 'SSN-333')",
    "DELETE FROM customers WHERE id = 3 RETURNING ssn",
    "DELETE FROM customers ORDER BY ssn LIMIT 1",
    "INSERT INTO customers VALUES (9, 'a', 'b', 0, NULL, NULL, 0, 'x')",
    "INSERT INTO customers (id, name, plan, ssn) VALUES (9, 'a', 'b', 'x')",
    "INSERT INTO customers (id, name, plan) SELECT 9, ssn, 'b' FROM customers WHERE id = 1",
    "INSERT INTO customers (id, name, plan) SELECT 9, who, 'b' FROM salaries",
    "INSERT INTO customers (id, name, plan) VALUES (1, 'a', 'b') "
    "ON CONFLICT (id) DO UPDATE SET owner = customers.ssn",
    "INSERT INTO customers (id, name, plan) VALUES (1, 'a', 'b') ON DUPLICATE KEY UPDATE ssn = 'x'",
    "INSERT OR REPLACE INTO customers (id, name, plan) VALUES (1, 'a', 'b')",
    "REPLACE INTO customers (id, name, plan) VALUES (1, 'a', 'b')",
    "WITH gone AS (DELETE FROM notes RETURNING id) DELETE FROM customers WHERE id = 3",
    "UPDATE customers c JOIN notes n SET n.body = 'x'",
    "UPDATE customers c, notes n SET body = 'x'",
    "DELETE n FROM customers c JOIN notes n",
    "DELETE c, n FROM customers c JOIN notes n",
    "DELETE FROM customers USING notes customers",
    "DELETE notes FROM customers JOIN notes",
    "UPDATE customers SET owner = s.who FROM salaries s",
    "UPDATE customers SET owner = pg_read_file('x')",
    "UPDATE customers SET owner = load_file('x')",
    "UPDATE customers SET owner = @x",
    "DELETE FROM customers WHERE random() > 0",
    "DELETE FROM customers WHERE id IN (SELECT id FROM customers LIMIT 1)",
    "UPDATE payroll SET heads = 0",
]


@pytest.mark.parametrize("rehearse", [False, "all"])
async def test_the_guard(crm, rehearse):
    first = crm.dump("customers", "notes", "salaries")
    changes, accepted = crm.changes(rehearse=rehearse, **GUARDED), []
    own = "owner = 'x' /*!, ssn = 'y' */" if crm.kind == "mariadb" else 'owner = "ssn"'
    for sql in (*REFUSED, f"UPDATE customers SET {own}"):
        try:
            outcome = await changes.preview(sql)
        except InvalidArguments:
            continue
        if outcome.status is not RunStatus.DECLINED or "SSN-" in outcome.problem:
            accepted.append(sql)
    assert accepted == []
    assert crm.dump("customers", "notes", "salaries") == first


@pytest.mark.parametrize("crm", ["sqlite", "postgres"], indirect=True)
async def test_the_database_refuses_a_hidden_column_that_the_guard_has_missed(crm, monkeypatch):
    monkeypatch.setattr(
        "askfirst.tools.sources.sql.changes.change_guard._check_columns", lambda *_: None
    )
    outcome = await crm.changes(**GUARDED).preview("DELETE FROM customers WHERE ssn = 'SSN-333'")
    assert "not listed" in outcome.problem


ORDINARY = [
    "update Customers set Plan='x', visits=-1 where id=1",
    "UPDATE customers AS c SET owner = lower(c.name) WHERE c.id IN (1, 2)",
    "UPDATE customers SET visits = (SELECT COUNT(*) FROM notes WHERE customer_id = customers.id)",
    "UPDATE customers SET visits = (SELECT heads FROM payroll) WHERE renews IS NULL",
    "UPDATE customers SET credit = CASE WHEN credit > 50 THEN 50 ELSE round(credit * 1.1, 2) END",
    "UPDATE customers SET renews = CURRENT_DATE, owner = 'askfirst_param_x %s ?' WHERE id = 2",
    "UPDATE customers SET owner = name, name = 'x' WHERE id BETWEEN 1 AND 2",
    "INSERT INTO customers (id, name, plan, credit) VALUES (7, 'a', '', 1), (8, 'c', '', '2.505')",
    "INSERT INTO customers (id, name, plan) SELECT id+9, name AS n, '' FROM customers ORDER BY 1",
    "DELETE FROM customers WHERE NOT EXISTS (SELECT * FROM notes WHERE customer_id = customers.id)",
    "DELETE FROM customers WHERE id = (SELECT MAX(id) FROM customers)",
    "DELETE FROM customers",
    "UPDATE customers SET name = 'A' WHERE name = 'Acme'; "
    "UPDATE customers SET name = 'C' WHERE name = 'Çelik'",
]


@pytest.mark.parametrize("rehearse", [False, "all"])
async def test_ordinary_changes_run_as_shown_and_are_undone(crm, rehearse):
    first = crm.dump("customers", "notes")
    changes = crm.changes(rehearse=rehearse, **GUARDED)
    for sql in ORDINARY:
        print(sql)
        done = await changes.do(sql)
        assert crm.dump("customers", "notes") != first
        await changes.do(**changes.undo_of(done))
        assert crm.dump("customers", "notes") == first


async def test_rows_that_cannot_be_shown_exactly_are_refused(crm):
    changes = crm.changes()
    dependent = (
        "UPDATE customers SET plan = 'pro' WHERE id = 1; DELETE FROM customers WHERE plan = 'pro'"
    )
    assert "Statement 2 depends on" in (await changes.preview(dependent)).problem
    for sql in ("UPDATE salaries SET amount = 0", "UPDATE notes SET body = 'x' FROM customers"):
        with pytest.raises(InvalidArguments, match="cannot be shown exactly"):
            await changes.preview(sql)
    assert len((await crm.changes(rehearse="all").card(dependent))["before"]) == 3


@sqlite
@pytest.mark.parametrize("name", ["Acme", "New", "NÉW "])
async def test_a_statement_that_could_find_a_renamed_row_is_not_predicted(crm, name):
    rename = "UPDATE customers SET name = '{}' WHERE name = '{}'"
    sql = f"{rename.format('New', 'Acme')}; {rename.format('Other', name)}"
    assert "Statement 2 depends" in (await crm.changes().preview(sql)).problem


async def test_the_limit_counts_cascades(crm):
    add_tickets(crm)
    changes = crm.changes(max_changed_rows=342)
    assert (
        "more than 342 rows"
        in (await changes.preview("DELETE FROM customers WHERE id = 1")).problem
    )


async def test_a_thousand_rows_have_a_card_a_file_a_view_and_an_undo(world, crm):
    rows = ", ".join(f"({n}, 2, '{'x' * 100}', NULL)" for n in range(2, 1_002))
    crm.script(f"INSERT INTO notes VALUES {rows}")
    await world.start(crm.settings(WRITABLE))
    assert await world.rita.proposes(change("DELETE FROM notes")) is None
    assert "more than 1,000 rows" in world.result["error"]
    card = await world.rita.proposes(change("DELETE FROM notes WHERE id > 1"))
    assert "notes: 1,000 rows deleted" in words(card)
    assert "and 980 more" in words(card)
    assert len(files(world)[0]) == 1_000
    await world.admin.clicks(card, "View")
    assert "Page 1 of" in words(world.admin.form)
    for label in ("Approve", "Undo", "Approve"):
        await world.admin.clicks(world.cards()[-1], label)
    assert crm.rows("SELECT COUNT(*) FROM notes") == [(1_001,)]


@sqlite
async def test_no_rule_frees_it_or_its_undo(world, crm):
    await world.start(crm.settings(WRITABLE + rule("crm_change", 'action = "allow"')))
    card = await world.rita.proposes(FIX)
    assert world.states == ["pending"]
    await world.rita.clicks(card, "Approve")
    await world.rita.clicks(card, "Undo")
    assert world.states == ["done", "pending"]


@sqlite
async def test_the_docs_example_and_its_rules_over_rows_and_tables(world, crm):
    settings = examples("docs/sql-changes.md", "toml")[0].replace("${CRM_URL}", crm.url)
    await world.start(settings.replace("quorum = 2", 'quorum = 2\napprovers = "finance"'))
    assert "1 of admins" in words(await world.rita.proposes(FIX))
    cascading = await world.rita.proposes(change("DELETE FROM customers WHERE id = 1"))
    assert "2 of finance" in words(cascading)
    assert "Approve" in buttons(await world.rita.proposes(call("crm_merge", keep=2, drop=1)))


@sqlite
@pytest.mark.parametrize(
    "body",
    [
        'action = "deny"',
        'users = "finance"\naction = "allow"',
        'when = "!args.sql.contains(\'customers\')"\naction = "allow"',
        'approvers = "finance"',
    ],
)
async def test_it_is_refused_where_the_query_is(world, crm, body):
    await world.start(crm.settings(WRITABLE + rule("crm_query", body)))
    await world.rita.proposes(FIX)
    assert world.states == ["refused"]
    assert "crm_query" in world.result["error"]


@sqlite
async def test_it_is_disabled_with_the_query(world, crm):
    await world.start(crm.settings(WRITABLE))
    await world.admin.runs("disable crm_query")
    await world.rita.proposes(FIX)
    assert world.states == ["refused"]


@sqlite
async def test_it_is_private_where_the_query_is(world, crm):
    await world.start(
        crm.settings(WRITABLE + rule("crm_query", 'action = "allow"\nprivate = true'))
    )
    await world.rita.proposes(FIX)
    await world.admin.clicks(world.cards()[-1], "Approve")
    await world.rita.clicks(world.cards()[0], "Undo")
    assert {message["channel"][0] for message in world.posted() if "Acme" in str(message)} == {"D"}
    assert world.rows("SELECT is_private FROM calls") == [(True,), (True,)]
    _, log = await world.command("log", "export")
    assert "Acme" not in log


@sqlite
async def test_a_person_writes_one_in_a_form_and_edits_it(world, crm):
    await world.start(crm.settings(WRITABLE))
    await world.rita.runs("run crm_change")
    errors = await world.rita.submits(sql="DELETE FROM salaries", reason="x")
    assert "no table salaries" in str(errors)
    await world.rita.submits(sql="DELETE FROM customers WHERE id = 2", reason="A double")
    card = world.cards()[-1]
    await world.rita.edits(card, sql="DELETE FROM customers WHERE id = 3")
    assert [rows[0]["before name"] for rows in files(world)] == ["Bolt 100%", "Çelik"]
    await world.admin.clicks(card, "Approve")
    assert crm.plans == ["free", "free"]


@sqlite
async def test_a_sheet_shows_its_cascades_and_cannot_hold_one_off_changes(world, crm):
    drop = tool("drop", "DELETE FROM customers WHERE id = :id", 'id = "integer"', "undo = true")
    await world.start(crm.settings(WRITABLE + drop))
    table = {"a.csv": b"id,sql\n1,DELETE FROM notes\n2,DELETE FROM customers\n"}
    changes = call(
        "apply_sheet", file="a.csv", tool="crm_change", columns={"sql": "sql", "reason": "id"}
    )
    await world.rita.proposes(changes, files=table)
    assert "cannot be run for each row" in world.result["error"]
    drops = call("apply_sheet", file="a.csv", tool="crm_drop", columns={"id": "id"})
    card = await world.rita.proposes(drops, files=table)
    assert "customers: 2 rows deleted\nnotes: 1 row deleted by a foreign key" in words(card)
    await world.admin.clicks(card, "View")
    await world.admin.clicks(card, "Approve")
    assert crm.plans == ["pro"]
    assert not world.rows("SELECT call_id FROM saved_rows")


@pytest.mark.parametrize(
    ("writable", "problem"),
    [("salaries", "not under `tables`"), ("payroll", "is a view"), ("note", "Did you mean")],
)
def test_a_wrong_writable_table_is_named_at_start(crm, writable, problem):
    with pytest.raises(DefinitionError, match=problem):
        crm.changes(**GUARDED | {"writable": writable})
