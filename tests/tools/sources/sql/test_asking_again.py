"""People are asked again only if the card was wrong, and never without end."""

import ssl

import pytest

from askfirst.tools.effects import effects_in
from askfirst.tools.runner import RunStatus
from askfirst.tools.tool import InvalidArguments
from databases import before_update, named, serial

UNKNOWN = "(set by the database)"
CLOCKS = {
    "sqlite": "strftime('%Y-%m-%d %H:%M:%f')",
    "postgres": "clock_timestamp()",
    "mariadb": "NOW(6)",
}
LAST_KEYS = {
    "sqlite": "last_insert_rowid()",
    "postgres": "lastval()",
    "mariadb": "LAST_INSERT_ID()",
}
mariadb = pytest.mark.parametrize("empty", ["mariadb"], indirect=True)


@pytest.fixture
def orders(empty):
    empty.script(
        f"CREATE TABLE orders (id {serial(empty)}, total INTEGER, at TIMESTAMP(6) NULL)",
        "INSERT INTO orders (total) VALUES (1)",
    )
    return empty


@pytest.mark.parametrize("rehearse", [False, True])
async def test_a_new_row_can_be_changed_by_its_generated_key(orders, rehearse):
    statements = [
        "INSERT INTO orders (total) VALUES (2)",
        f"UPDATE orders SET total = 3 WHERE id = {LAST_KEYS[orders.kind]}",
    ]
    await orders.changes(rehearse=rehearse, **named(statements)).do(tool="crm_do")
    assert orders.rows("SELECT total FROM orders ORDER BY id") == [(1,), (3,)]


@pytest.mark.parametrize("then", ["UPDATE orders SET total = 3", "DELETE FROM orders"])
async def test_a_later_statement_does_not_claim_an_earlier_ones_stamp(orders, then):
    before_update(orders, "stamp", "orders", "at", CLOCKS[orders.kind])
    changes = orders.changes(rehearse="all")
    card = await changes.card(f"UPDATE orders SET total = 2; {then}")
    assert (await changes.run(card)).status is RunStatus.RETURNED


async def test_a_value_that_a_trigger_replaces_with_the_time_is_asked_about_once(orders):
    before_update(orders, "stamp", "orders", "at", "CURRENT_TIMESTAMP")
    changes = orders.changes()
    first = await changes.card("UPDATE orders SET at = '2020-01-01 10:00:00'")
    second = (await changes.run(first)).actual.exact
    assert second["after"][0]["at"] == UNKNOWN
    assert (await changes.run(second)).status is RunStatus.RETURNED


@pytest.mark.parametrize("rehearse", [False, "all"])
async def test_no_way_of_asking_for_a_generated_key_claims_it(orders, rehearse):
    ways = {
        "sqlite": ["DEFAULT VALUES", "(id) VALUES (NULL)"],
        "postgres": ["DEFAULT VALUES", "(id) VALUES (DEFAULT)"],
        "mariadb": ["() VALUES ()", "(id) VALUES (NULL)", "(id) VALUES (0)", "SET total = 2"],
    }
    changes = orders.changes(rehearse=rehearse)
    for way in ways[orders.kind]:
        await changes.do(**changes.undo_of(await changes.do(f"INSERT INTO orders {way}")))
    assert orders.rows("SELECT id FROM orders") == [(1,)]


@mariadb
@pytest.mark.parametrize(
    ("kind", "given", "stored"),
    [
        ("ENUM('Open', 'Closed')", "'closed'", "Closed"),
        ("SET('a', 'b')", "'b,a'", "a,b"),
        ("YEAR", "'2020'", 2020),
        ("FLOAT", "1234567.891", 1234570),
        ("FLOAT(5, 2)", "1.239", 1.24),
        ("BIT(1)", "b'1'", 1),
        ("BLOB", "'abc'", "YWJj"),
        ("BINARY(3)", "'ab'", "YWIA"),
        ("UUID", "'A0EEBC999C0B4EF8BB6D6BB9BD380A11'", "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"),
        ("BIGINT UNSIGNED", "18446744073709551615", 2**64 - 1),
    ],
)
async def test_the_first_card_has_a_value_as_its_column_stores_it(empty, kind, given, stored):
    empty.script(f"CREATE TABLE t (id INT PRIMARY KEY, v {kind})", "INSERT INTO t (id) VALUES (1)")
    changes = empty.changes()
    card = await changes.card(f"UPDATE t SET v = {given}")
    assert card["after"][0]["v"] == stored
    assert (await changes.run(card)).status is RunStatus.RETURNED


async def test_too_few_values_are_refused_before_anyone_is_asked(orders):
    outcome = await orders.changes().preview("INSERT INTO orders (total, at) VALUES (1)")
    assert outcome.status is RunStatus.DECLINED


@pytest.mark.parametrize("empty", ["sqlite"], indirect=True)
async def test_begin_and_commit_are_taken_only_around_the_whole_change(orders):
    changes = orders.changes()
    assert effects_in(await changes.card("BEGIN; DELETE FROM orders; COMMIT;")).statements == 1
    with pytest.raises(InvalidArguments):
        await changes.card("BEGIN; DELETE FROM orders; COMMIT; DELETE FROM orders; COMMIT")


@mariadb
async def test_a_delete_with_a_join_is_told_what_to_write(orders):
    with pytest.raises(InvalidArguments, match="use a subquery"):
        await orders.changes(rehearse="all").card("DELETE a FROM orders a JOIN orders b")


@mariadb
async def test_the_systems_certificates_are_not_loaded_for_each_connection(orders, monkeypatch):
    changes, loads = orders.changes(), []
    monkeypatch.setattr(ssl.SSLContext, "load_default_certs", lambda *_: loads.append(1))
    await changes.do("DELETE FROM orders")
    assert loads == []
