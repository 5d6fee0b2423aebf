import json

import pytest

from askfirst.storage.masking import Mask
from askfirst.storage.sheet_masking import SheetMask

MAPPED = {"file": "p.csv", "tool": "pay", "columns": {"name": "Name", "wage": "Pay "}}
CARD = {
    "revision": 1,
    "words": "leave out the one on 7,777",
    "preview": {
        "samples": [{"row": 2, "arguments": {"name": "Ada"}, "change": None, "cell": "7,777"}],
        "rejected": [[3, 'Pay: "7,777" could be two numbers.']],
    },
}


@pytest.mark.parametrize(
    ("text", "masked"),
    [
        ('{"id":1,"IBAN":"DE44-50', '{"id":1,"IBAN":(sensitive)'),
        ('It answered {"iban": "DE44"}.', 'It answered {"iban":(sensitive)'),
        (r'{"body":"{\"iban\":\"DE44', r'{"body":"{\"iban\":(sensitive)'),
        ('{"iban": "(sensitive)", "id": 1}', '{"iban": "(sensitive)", "id": 1}'),
        ('The "iban" is missing: add it.', 'The "iban" is missing: add it.'),
    ],
)
def test_a_field_is_masked_in_json_that_cannot_be_parsed(text, masked):
    assert Mask(["iban"])(text) == masked


@pytest.mark.parametrize(
    ("sql", "masked"),
    [
        (
            "UPDATE t SET pay = 95, a = 'b' WHERE id = 7",
            "UPDATE t SET pay = ?, a = 'b' WHERE id = 7",
        ),
        ("UPDATE t SET t.PAY = pay * 1.1 + .5", "UPDATE t SET t.PAY = pay * ? + ?"),
        (
            'UPDATE "T" SET "pay" = "x" WHERE a IN (1, 2)',
            'UPDATE "T" SET "pay" = ? WHERE a IN (1, 2)',
        ),
        ("DELETE FROM t2 WHERE `pay` IN ('a', 'b')", "DELETE FROM t2 WHERE `pay` IN ?"),
        (
            "DELETE FROM t WHERE pay::text = 'a' OR -5 = pay",
            "DELETE FROM t WHERE pay::text = ? OR -? = pay",
        ),
        ("UPDATE t -- it's 95\nSET pay = TRUE /* 95 */", "UPDATE t ?\nSET pay = ? ?"),
        (r"UPDATE t SET a = 'it\'s', pay = 'x'", "UPDATE t SET a = ?"),
        ("UPDATE t SET pay = $a$x$a$", "UPDATE t SET pay = ?"),
        ("INSERT INTO t (a, pay) VALUES (1, 'x')", "INSERT INTO t (a, pay) VALUES (?, ?)"),
        ("INSERT INTO t VALUES (1, 'x')", "INSERT INTO t VALUES (?, ?)"),
        ("INSERT INTO t (payer) VALUES ('x')", "INSERT INTO t (payer) VALUES ('x')"),
    ],
)
def test_sql_with_a_sensitive_column_keeps_only_what_is_plainly_another_columns(sql, masked):
    mask = Mask(["pay"])
    assert mask({"sql": sql}) == {"sql": masked.replace("?", "(sensitive)")}
    assert mask(mask({"sql": sql})) == mask({"sql": sql})


def test_a_querys_formats_and_thresholds_are_not_looked_for_in_other_text():
    sql = "SELECT date_trunc('month', at) FROM t WHERE pay > 5000 OR pay = 98765 LIMIT 1000"
    assert Mask(["pay"], {"sql": sql}).values == ["98765"]


def test_a_value_that_is_nested_too_deep_is_masked_whole():
    text = "[" * 600 + '{"iban": "DE44"}' + "]" * 600
    assert Mask(["iban"], text)(text) == "[" * 100 + '"(sensitive)"' + "]" * 100


@pytest.mark.parametrize("name", ["wage", "WAGE", "pay"])
@pytest.mark.parametrize(
    "content",
    [
        CARD,
        {"revision": None, "note": 'No row can be applied. Row 2: Pay: "7,777" could be…'},
        {"revision": 1, "row": 2, "note": "Paid 7,777."},
    ],
)
def test_a_sheet_with_a_sensitive_column_shows_no_text_that_may_quote_a_cell(name, content):
    mask = SheetMask.of("pay", MAPPED, [name])
    masked = mask.entry(content)
    assert "7,777" not in json.dumps(masked)
    assert mask.entry(masked) == masked


def test_a_rejected_rows_number_and_a_samples_other_fields_stay():
    preview = SheetMask.of("pay", MAPPED, ["wage"]).entry(CARD)["preview"]
    assert preview["rejected"] == [[3, "(sensitive)"]]
    assert preview["samples"][0]["arguments"] == {"name": "Ada"}


def test_a_sheet_with_no_sensitive_column_keeps_its_reasons():
    assert SheetMask.of("pay", MAPPED, ["iban"]).entry(CARD) == CARD


@pytest.mark.parametrize("fixed", [{"iban": "DE44"}, '{"iban": "DE44"}'])
def test_the_fixed_values_of_a_sheet_that_never_reached_its_tool_are_masked(fixed):
    proposed = MAPPED | {"fixed": fixed}
    masked = SheetMask.of("apply_sheet", proposed, []).entry({"arguments": proposed})
    assert "DE44" not in json.dumps(masked)
