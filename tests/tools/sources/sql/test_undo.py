"""Undo of a database write: exact, refused after a later change, and erased in time."""

import pytest
from records import forget, stored

from askfirst.tools.effects import effects_in
from askfirst.tools.runner import RunStatus
from databases import WRITABLE, after, before_update, change, named, restricted, serial
from world import buttons, words

DROP = change("DELETE FROM customers WHERE id = 1")
ADD = "INSERT INTO customers (id, name, plan) VALUES (9, 'New', 'free')"
sqlite = pytest.mark.parametrize("crm", ["sqlite"], indirect=True)
ODD_VALUES = {
    "sqlite": {
        **{"REAL": "9e999", "BLOB": "x'00ff'", "": "'5'", "NUMERIC": "9007199254740993"},
        **{"TEXT": "'a' || char(0) || 'b'", "INTEGER": "'text'"},
    },
    "mariadb": {
        **{"FLOAT": "1.2345678", "DOUBLE": "1e300", "BIT(9)": "b'100000001'", "YEAR": "2027"},
        **{"SET('a', 'b')": "'a,b'", "TIME(2)": "'-100:00:00.5'", "DATE": "'0000-00-00'"},
        **{"POINT": "POINT(1, 2)", "DECIMAL(40, 20)": "1.00000000000000000001", "UUID": "UUID()"},
    },
    "postgres": {
        **{"json": '\'{"a": 1.00000000000000000001,  "a": 2}\'', "numeric": "'NaN'"},
        **{"real": "1.2345678", "money": "1.5", "int[]": "'[0:1]={1,NULL}'", "point": "'(1,2)'"},
        **{"timestamptz": "'infinity'", "tsvector": "'a:1'", "char(3)": "'a'", "bit(2)": "'01'"},
    },
}


async def test_deleted_rows_of_any_type_come_back_exactly(empty):
    values = ODD_VALUES[empty.kind]
    columns = ", ".join(f"c{n} {kind}" for n, kind in enumerate(values))
    names = ", ".join(f"c{n}" for n in range(len(values)))
    empty.script(
        f"CREATE TABLE odd (id {serial(empty)}, n INTEGER, {columns}, "
        "twice INTEGER GENERATED ALWAYS AS (n * 2) STORED)",
        f"INSERT INTO odd (n, {names}) VALUES (4, {', '.join(values.values())})",
    )
    everything = {"postgres": "odd::text", "mariadb": "*, c0 + 0e0"}.get(empty.kind, "*")
    first, changes = empty.rows(f"SELECT {everything} FROM odd"), empty.changes()
    for sql in (
        "DELETE FROM odd",
        f"UPDATE odd SET n = 5, {names.replace(',', ' = NULL,')} = NULL",
    ):
        await changes.do(**changes.undo_of(await changes.do(sql)))
        assert empty.rows(f"SELECT {everything} FROM odd") == first


async def test_rows_that_refer_to_each_other_come_back(empty):
    link = "FOREIGN KEY (next_id) REFERENCES ring (id) ON DELETE CASCADE"
    empty.script(
        f"CREATE TABLE ring (id INTEGER PRIMARY KEY, next_id INTEGER, {link})",
        "INSERT INTO ring VALUES (3, NULL), (2, 3), (1, 2)",
        "UPDATE ring SET next_id = 1 WHERE id = 3",
    )
    first, changes = empty.dump("ring"), empty.changes()
    done = await changes.do("DELETE FROM ring WHERE id = 1")
    assert empty.dump("ring") == {"ring": []}
    await changes.do(**changes.undo_of(done))
    assert empty.dump("ring") == first


@pytest.mark.parametrize(
    ("sql", "later", "problem"),
    [
        (
            "UPDATE customers SET plan = 'x'",
            "UPDATE customers SET plan = 'y' WHERE id = 2",
            "The row with id 2 in customers has changed since",
        ),
        (ADD, "UPDATE customers SET ssn = 'SSN-9' WHERE id = 9", "id 9 in customers has changed"),
        (ADD, "DELETE FROM customers WHERE id = 9", "id 9 in customers has been deleted since"),
        (ADD, "INSERT INTO notes (id, customer_id) VALUES (2, 9)", "used by a row of notes"),
        (ADD, "UPDATE notes SET customer_id = 9", "used by a row of notes"),
        (
            "DELETE FROM customers WHERE id = 1",
            "INSERT INTO notes (id) VALUES (1)",
            "id 1 in notes has been added since",
        ),
    ],
)
async def test_undo_refuses_a_later_change_and_names_the_row(crm, sql, later, problem):
    changes = crm.changes(hidden_columns=["ssn"])
    undo = changes.undo_of(await changes.do(sql))
    card = await changes.card(**undo)
    crm.script(later)
    first = crm.dump("customers", "notes")
    assert problem in (await changes.run(card)).problem
    assert problem in (await changes.preview(**undo)).problem
    assert crm.dump("customers", "notes") == first


async def test_undo_keeps_a_later_change_of_another_column(crm):
    changes = crm.changes()
    done = await changes.do("UPDATE customers SET plan = 'x' WHERE id = 1")
    crm.script("UPDATE customers SET visits = 5")
    await changes.do(**changes.undo_of(done))
    assert crm.rows("SELECT plan, visits FROM customers WHERE id = 1") == [("free", 5)]


async def test_undo_keeps_an_added_row_that_has_a_value_in_a_new_column(crm):
    changes = crm.changes()
    undo = changes.undo_of(await changes.do(ADD))
    crm.script("ALTER TABLE customers ADD tier VARCHAR(10)")
    card = await changes.card(**undo)
    crm.script("UPDATE customers SET tier = 'gold' WHERE id = 9")
    assert "id 9 in customers has changed since" in (await changes.run(card)).problem
    assert crm.rows("SELECT tier FROM customers WHERE id = 9") == [("gold",)]


@pytest.mark.parametrize("crm", ["postgres", "mariadb"], indirect=True)
async def test_an_insert_has_no_undo_if_a_later_change_of_its_row_could_not_be_seen(crm):
    restricted(crm, "SELECT (id, name, plan), INSERT, DELETE ON customers", "SELECT ON notes")
    card = await crm.changes(**named(ADD, undo=True), tables="notes", writable=[]).card(
        tool="crm_do"
    )
    assert effects_in(card).no_undo == ["privileges", "customers"]


async def test_undo_that_a_constraint_refuses_changes_nothing(crm):
    changes = crm.changes()
    done = await changes.do("DELETE FROM notes; DELETE FROM customers WHERE id = 3")
    crm.script("DELETE FROM customers WHERE id = 1")
    outcome = await changes.run(await changes.card(**changes.undo_of(done)))
    assert "id 1 in notes cannot be put back" in outcome.problem
    assert crm.plans == ["free"]


async def test_a_trigger_that_stamps_the_row_does_not_stand_in_the_way(crm):
    before_update(crm, "stamp", "notes", "at", "CURRENT_TIMESTAMP")
    changes = crm.changes()
    await changes.do(**changes.undo_of(await changes.do("UPDATE notes SET body = 'x'")))
    assert crm.rows("SELECT body FROM notes") == [("called",)]


async def test_the_first_card_says_if_it_cannot_be_undone(world, crm):
    after(crm, "history", "DELETE", "customers", "INSERT INTO salaries VALUES ('x', 1)")
    await world.start(crm.settings(WRITABLE))
    card = await world.rita.proposes(DROP)
    assert "cannot be undone, since triggers also change salaries" in words(card)
    await world.admin.clicks(card, "Approve")
    assert world.states == ["done"]
    assert "Undo" not in buttons(card)


async def test_a_named_update_keeps_its_undo_beside_a_trigger_that_writes_elsewhere(crm):
    after(crm, "history", "UPDATE", "notes", "INSERT INTO salaries VALUES ('x', 1)")
    changes = crm.changes(**named("UPDATE notes SET body = 'x'", undo=True))
    card = await changes.card(tool="crm_do")
    assert effects_in(card).undo_is_partial
    undo = await changes.card(**changes.undo_of(await changes.run(card)))
    assert (await changes.run(undo)).status is RunStatus.RETURNED


async def dropped(world, crm, settings=""):
    await world.start(crm.settings(WRITABLE + settings))
    card = await world.rita.proposes(DROP)
    await world.admin.clicks(card, "Approve")
    assert "Undo" in buttons(card)
    return card


@sqlite
async def test_saved_rows_outlast_a_restart_and_reach_no_export(world, crm):
    card = await dropped(world, crm)
    await world.start(crm.settings(WRITABLE))
    await world.rita.clicks(card, "Undo")
    await world.admin.clicks(world.cards()[-1], "Approve")
    assert crm.rows("SELECT ssn FROM customers WHERE id = 1") == [("SSN-111",)]
    assert "SSN-" not in (await world.command("log", "export"))[1]
    assert "SSN-" not in str([file.data for file in world.workspace.files.values()])


@sqlite
@pytest.mark.parametrize("how", ["expiry", "retention", "forget"])
async def test_saved_rows_are_erased_and_undo_goes_with_them(world, crm, how):
    settings = {"expiry": 'undo_expires = "2h"\n', "retention": '[retention]\nwrites = "1h"\n'}
    card = await dropped(world, crm, settings.get(how, ""))
    assert "SSN-111" in str(stored(world))
    await (forget(world, "URITA") if how == "forget" else world.later(hours=3))
    assert "SSN-111" not in str(stored(world))
    assert "Undo" not in buttons(card)


@sqlite
async def test_an_open_undo_whose_rows_expire_fails_and_says_why(world, crm):
    await world.rita.clicks(await dropped(world, crm, 'undo_expires = "2h"\n'), "Undo")
    await world.later(hours=3)
    undo = world.cards()[-1]
    await world.admin.clicks(undo, "Approve")
    assert "saved rows have expired" in words(undo)
    assert len(crm.plans) == 2
