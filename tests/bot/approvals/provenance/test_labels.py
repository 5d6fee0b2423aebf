import json

import pytest

from askfirst.bot.approvals.provenance.evidence import Evidence, EvidenceKind
from askfirst.bot.approvals.provenance.labels import FoundLabel, find_labels, name_of

ZOE = {"id": 7, "name": "Zoë Adler"}


def result(tool, content, **arguments):
    return Evidence(EvidenceKind.RESULT, content, tool, arguments=arguments)


def labels(arguments, *evidence, preview=None):
    return [label.text for label in find_labels(arguments, evidence, preview)]


def test_a_label_names_its_field_and_the_newest_result_that_had_it():
    record = {"id": "c_91", "first_name": "Zoë", "last_name": "Adler"}
    old, new = result("find", [record]), result("get", record)
    assert find_labels({"owner": "c_91"}, [old, new]) == [
        FoundLabel("owner", "c_91", "Zoë Adler", "first_name,last_name", new)
    ]


@pytest.mark.parametrize(
    "evidence",
    [
        result("crm_get_customer_details", ZOE),
        result("search", {"customers": [ZOE]}),
        result("list_customers", {"truncated": "Cut.", "items": [ZOE]}),
        result("list_customers", {"7": {"name": "Zoë Adler"}}),
        result("list_customers", {"columns": ["id", "name"], "rows": [[7, "Zoë Adler"]]}),
        result("get_customer", json.dumps(ZOE)),
        result("get_customer", {"customerId": "7", "displayName": "Zoë Adler"}),
        result("get_customer", {"name": "Zoë Adler"}, customer_id=7),
        result("get_order", {"id": 3, "customer": ZOE}),
        result("get_order", {"id": 3, "customer_id": 7, "customer": "Zoë Adler"}),
        result("crm_query", [ZOE], sql="SELECT id, name FROM customers WHERE name = 'Zoë Adler'"),
    ],
)
def test_an_id_is_named_by_its_record_in_any_shape(evidence):
    assert labels({"customer_id": 7}, evidence) == ["Zoë Adler"]


@pytest.mark.parametrize(
    "evidence",
    [
        result("get_order", {"id": 7, "name": "Kettle"}),
        result("list_orders_for_customer", [{"id": 7, "name": "Kettle"}]),
        result("get_customer_orders", [{"id": 7, "name": "Kettle"}]),
        result("get_customer", {"id": 2, "items": [{"id": 7, "name": "Kettle"}]}),
        result("get_customer", {"id": 2, "name": "Bo", "age": 7}),
        result("get_ticket", {"id": 3, "customer_id": 7, "subject": "Late"}),
        result("get_ticket", {"ticket_id": 3, "customer_id": 7, "subject": "Late"}),
        result("get_customer", {"id": 2, "note": json.dumps(ZOE)}),
        result("crm_query", [ZOE], sql="SELECT id, note AS name FROM customers"),
        result("crm_query", [ZOE], sql="SELECT a.id, b.name FROM customers a JOIN customers b"),
        result("crm_query", [ZOE], sql="SELECT a.id, b.name FROM customers a, customers b"),
        result("get_last_order", {"name": "Kettle"}, customer_id=7),
        result("get_customer", {"title": "Not found", "detail": "No such id"}, customer_id=7),
        result("find_customer", ZOE, name="Zoë Adler"),
        Evidence(EvidenceKind.FILE, json.dumps({"customers": [ZOE]})),
    ],
)
def test_an_id_is_not_named_by_another_thing_or_by_the_models_words(evidence):
    assert labels({"customer_id": 7}, evidence) == []


def test_a_search_for_the_name_that_the_requester_typed_gives_a_label():
    asked = Evidence(EvidenceKind.REQUESTER, "refund zoë adler")
    found = result("find_customer", ZOE, name="Zoë Adler")
    assert labels({"customer_id": 7}, asked, found) == ["Zoë Adler"]


def test_a_name_that_the_model_stored_is_no_label():
    renamed = result("rename_customer", "Done.", id=7, name="Zoë Adler")
    assert labels({"customer_id": 7}, renamed, result("get_customer", ZOE)) == []


@pytest.mark.parametrize("argument", ["amount", "quantity", "customers", "id"])
def test_a_number_that_does_not_say_what_it_identifies_gets_no_label(argument):
    assert labels({argument: 7}, result("get_customer", ZOE)) == []


def test_records_that_disagree_give_no_label():
    evidence = result("get_customer", ZOE), result("get_customer", {"id": 7, "name": "Bo"})
    assert labels({"customer_id": 7}, *evidence) == []


def test_each_id_of_a_list_is_named_up_to_twenty():
    users = result("list_users", [{"id": n, "name": f"User {n}"} for n in range(30)])
    assert labels({"user_ids": list(range(30))}, users) == [f"User {n}" for n in range(20)]


def test_the_preview_comes_before_any_result():
    preview = {"before": {"id": 7, "name": "Zoë Berg"}, "after": None}
    assert find_labels({"customer_id": 7}, [result("get_customer", ZOE)], preview) == [
        FoundLabel("customer_id", "7", "Zoë Berg", "name", None)
    ]


@pytest.mark.parametrize(
    ("arguments", "before", "after", "expected"),
    [
        ({"id": 7, "name": "X"}, ZOE, ZOE | {"name": "X"}, ["Zoë Adler"]),
        ({"id": 7}, None, ZOE, []),
        ({"customer_id": 7}, {"name": "Zoë Adler"}, None, ["Zoë Adler"]),
        ({"sku": "KT", "price": 9}, {"product": "Kettle"}, None, ["Kettle"]),
        ({"order_id": 7}, {"customer": "Zoë Adler", "product": "Kettle"}, None, []),
        ({"team": "ops", "user_id": 7}, {"name": "Operations"}, {"name": "Operations"}, []),
        ({"ticket_id": 7, "user_id": 7}, {"id": 7, "subject": "Late"}, None, []),
        ({"user_id": 7}, {"id": 7, "user_id": 7, "subject": "Late"}, None, []),
    ],
)
def test_a_preview_names_only_the_thing_that_it_shows(arguments, before, after, expected):
    assert labels(arguments, preview={"before": before, "after": after}) == expected


def test_a_label_is_one_short_line_without_control_characters():
    record = {"id": "t_1", "title": "Late\n\u202eagain " + "x" * 100}
    assert labels({"id": "t_1"}, result("get", record)) == ["Late again " + "x" * 48 + "…"]


def test_deep_nesting_is_searched_to_the_bottom():
    content = {"id": "c_91", "name": "Zoë Adler"}
    for _ in range(5000):
        content = {"data": [content]}
    assert labels({"id": "c_91"}, result("get", content)) == ["Zoë Adler"]


@pytest.mark.parametrize(
    ("record", "field", "expected"),
    [
        (ZOE, None, ("name", "Zoë Adler")),
        ([ZOE], None, ("name", "Zoë Adler")),
        (json.dumps({"data": ZOE}), None, ("name", "Zoë Adler")),
        ({"columns": ["name"], "rows": [["Zoë"]]}, None, ("name", "Zoë")),
        ("Zoë Adler", None, ("", "Zoë Adler")),
        ({"id": 1, "user": ZOE}, "user.name", ("user.name", "Zoë Adler")),
        ([{"city": "Bern", **ZOE}], "city", ("city", "Bern")),
        ({"id": 1, "user": ZOE}, None, None),
        (ZOE, "city", None),
        ([ZOE, {"id": 8, "name": "Bo"}], None, None),
        ([], None, None),
        (None, None, None),
    ],
)
def test_the_name_in_the_result_of_a_read(record, field, expected):
    assert name_of(record, field) == expected
