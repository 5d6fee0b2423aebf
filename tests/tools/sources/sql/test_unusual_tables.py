"""Tables whose triggers, constraints or keys could make a card or an Undo untrue."""

import pytest

from askfirst.tools.effects import effects_in
from askfirst.tools.runner import RunStatus
from databases import after, before_update, named


def on(*kinds):
    return pytest.mark.parametrize("crm", kinds, indirect=True)


@pytest.mark.parametrize(
    ("column", "stamp", "given"),
    [
        ("at", "CURRENT_TIMESTAMP", "CURRENT_TIMESTAMP"),
        ("version", "OLD.version + 1", "version + 1"),
    ],
)
async def test_undo_accepts_a_stamp_that_the_statement_set_too(crm, column, stamp, given):
    crm.script("ALTER TABLE notes ADD version INTEGER DEFAULT 0")
    before_update(crm, "stamp", "notes", column, stamp)
    changes = crm.changes()
    done = await changes.do(f"UPDATE notes SET body = 'x', {column} = {given}")
    card = await changes.card(**changes.undo_of(done))
    assert card["after"][0][column] == "(set by the database)"
    assert (await changes.run(card)).status is RunStatus.RETURNED
    assert crm.rows("SELECT body FROM notes") == [("called",)]


async def test_an_undos_card_does_not_promise_to_put_a_stamp_back(crm):
    before_update(crm, "stamp", "notes", "at", "CURRENT_TIMESTAMP")
    changes = crm.changes()
    card = await changes.card(**changes.undo_of(await changes.do("UPDATE notes SET body = 'x'")))
    assert card["after"] == [{"id": 1, "body": "called"}]


async def test_undo_fails_if_a_trigger_alters_the_old_value(crm):
    changes = crm.changes()
    done = await changes.do("UPDATE customers SET credit = 1 WHERE id = 3")
    before_update(crm, "clamp", "customers", "credit", "50", "NEW.credit > 50")
    outcome = await changes.run(await changes.card(**changes.undo_of(done)))
    assert "would not be stored exactly" in outcome.problem


@on("postgres", "mariadb")
async def test_what_a_trigger_writes_through_a_routine_is_known_to_the_first_card(crm):
    record = "INSERT INTO salaries VALUES ('x', 1)"
    crm.script(
        postgres=f"CREATE PROCEDURE keep() LANGUAGE sql AS $$ {record} $$",
        mariadb=f"CREATE PROCEDURE keep() {record}",
    )
    after(crm, "history", "INSERT", "notes", "CALL keep()")
    card = await crm.changes().card("DELETE FROM notes")
    assert effects_in(card).no_undo == ["triggers", "salaries"]


@on("sqlite")
async def test_a_trigger_may_keep_a_full_text_index(crm):
    crm.script("CREATE VIRTUAL TABLE search USING fts5(body)")
    after(crm, "indexing", "UPDATE", "notes", "INSERT INTO search VALUES (NEW.body)")
    await crm.changes(tables=["notes"]).do("UPDATE notes SET body = 'x'")
    assert crm.rows("SELECT body FROM search") == [("x",)]


@pytest.fixture
def tags(crm):
    crm.script(
        "CREATE TABLE tags (id INTEGER PRIMARY KEY, name TEXT UNIQUE ON CONFLICT REPLACE)",
        "INSERT INTO tags VALUES (1, 'a'), (2, 'b')",
    )
    return crm


@on("sqlite")
@pytest.mark.parametrize(
    "sql", ["UPDATE tags SET name = 'a' WHERE id = 2", "INSERT INTO tags VALUES (3, 'a')"]
)
async def test_a_row_that_a_constraint_replaces_is_not_deleted_unseen(tags, sql):
    changes = tags.changes()
    outcome = await changes.run(await changes.card(sql))
    assert outcome.status is RunStatus.STALE
    second = effects_in(outcome.actual.exact).groups[-1]
    assert (second.table, second.action, second.count) == ("tags", "delete", 1)


@on("sqlite")
async def test_undo_does_not_replace_a_later_row(tags):
    changes = tags.changes()
    done = await changes.do("DELETE FROM tags WHERE id = 1")
    tags.script("INSERT INTO tags VALUES (3, 'a')")
    outcome = await changes.run(await changes.card(**changes.undo_of(done)))
    assert "cannot be put back" in outcome.problem


@on("postgres")
@pytest.mark.parametrize(
    "definition",
    [
        "CREATE TABLE old_notes (why text) INHERITS (notes)",
        "CREATE RULE soft AS ON DELETE TO notes DO INSTEAD NOTHING",
    ],
)
async def test_rows_that_cannot_be_read_back_get_no_one_off_change_and_no_undo(crm, definition):
    crm.script(definition)
    changes = crm.changes(**named("DELETE FROM notes", undo=True))
    assert "cannot be read back" in (await changes.preview("DELETE FROM notes")).problem
    assert effects_in(await changes.card(tool="crm_do")).no_undo == ["unknown rows", "notes"]


@on("postgres")
@pytest.mark.parametrize(("kind", "key"), [("real", "1.1"), ("int[]", "'{1}'"), ("jsonb", "'{}'")])
async def test_a_row_is_not_looked_up_by_a_key_that_would_miss_it(crm, kind, key):
    crm.script(f"CREATE TABLE t (id {kind} PRIMARY KEY, n int)", f"INSERT INTO t VALUES ({key}, 1)")
    done = await crm.changes(**named("UPDATE t SET n = 2")).do(tool="crm_do")
    assert effects_in(done.actual.exact).groups[0].action == "update"
    assert effects_in(done.actual.exact).unchecked == ["t"]


@on("postgres")
async def test_rows_that_swapped_a_unique_value_swap_it_back(crm):
    crm.script(
        "UPDATE customers SET visits = id", "ALTER TABLE customers ADD UNIQUE (visits) DEFERRABLE"
    )
    first, changes = crm.dump("customers"), crm.changes()
    await changes.do(**changes.undo_of(await changes.do("UPDATE customers SET visits = 4 - id")))
    assert crm.dump("customers") == first


@on("postgres")
async def test_a_renumbered_identity_column_cannot_be_undone(crm):
    crm.script("ALTER TABLE notes ADD number int GENERATED ALWAYS AS IDENTITY")
    assert effects_in(await crm.changes().card("UPDATE notes SET number = DEFAULT")).no_undo


@on("postgres", "mariadb")
async def test_an_error_does_not_quote_a_hidden_value(crm):
    value = "ssn::int" if crm.kind == "postgres" else "ssn"
    settings = named(f"UPDATE customers SET visits = {value}")
    changes = crm.changes(hidden_columns=["ssn"], **settings)
    outcome = await changes.run(await changes.card(tool="crm_do"))
    assert "integer" in outcome.problem
    assert "SSN-" not in outcome.problem


@on("mariadb")
@pytest.mark.parametrize(
    ("kind", "fitting", "unfitting"),
    [
        ("TINYINT", ["-128", "127.4"], ["-129", "127.5"]),
        ("INT UNSIGNED", ["0", "4294967295"], ["-1", "4294967296"]),
        ("BIGINT", ["9223372036854775807"], ["9223372036854775808"]),
        ("DECIMAL(4, 2)", ["-99.99", "99.994"], ["-100", "99.995"]),
        ("DECIMAL(40, 0) UNSIGNED", ["9" * 40], ["-1", "1" + "0" * 40]),
    ],
)
async def test_a_number_that_its_column_cannot_hold_gets_no_card(crm, kind, fitting, unfitting):
    crm.script(f"ALTER TABLE notes ADD n {kind}")
    changes = crm.changes()
    for value in fitting:
        await changes.do(f"UPDATE notes SET n = {value}")
    for value in unfitting:
        for sql in ("UPDATE notes SET n = {}", "INSERT INTO notes (id, n) VALUES (2, {})"):
            assert "notes.n is out of range" in (await changes.preview(sql.format(value))).problem


@on("mariadb")
async def test_a_column_that_was_widened_takes_a_larger_number_without_a_reload(crm):
    changes = crm.changes()
    crm.script("ALTER TABLE customers MODIFY visits BIGINT")
    await changes.do("UPDATE customers SET visits = 5000000000 WHERE id = 1")
    assert crm.rows("SELECT MAX(visits) FROM customers") == [(5_000_000_000,)]
