from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sheets import DATE, DECIMAL, NUMBER, TEXT, WHOLE, read, values

MOMENT = TEXT | {"format": "date-time"}
DOLLARS = NUMBER | {"description": "The new price, in dollars."}


def reading(field, cells, heading="value", **options):
    rows = (f"S{n}\t{cell}" for n, cell in enumerate(cells))
    text = "¦".join(["sep=\t", f"sku\t{heading}", *rows])
    return read(text, headings={"value": heading}, value=field, **options)


def column(field, cells, **options):
    return [row.problem or row.arguments["value"] for row in reading(field, cells, **options).rows]


@pytest.mark.parametrize(
    ("field", "cells", "expected"),
    [
        (DECIMAL, ["1,234", "19.50"], [1234, "19.50"]),
        (DECIMAL, ["1,234", "0,5"], ["1.234", "0.5"]),
        (NUMBER, ["1,200", "2,500", "15,000", "12.5"], [1200, 2500, 15000, 12.5]),
        (NUMBER, ["1.200", "2.500", "0.125"], [1.2, 2.5, 0.125]),
        (DECIMAL, ["Rp 15.000", "Rp1.250.000", "Rp. 500"], [15000, 1250000, 500]),
        (DECIMAL, ["(5.00)", "1\u00a0234,5", "−3", "7-", ".5"], ["-5.00", "1234.5", -3, -7, "0.5"]),
        (NUMBER, ["-$3", "$-4", "($5)", "$ (6)", "US$7", "$8 USD"], [-3, -4, -5, -6, 7, 8]),
        (NUMBER, ["CHF 1'200.50", "Fr. 5.-"], [1200.5, 5]),
        (NUMBER, ["₹1,23,456", "１２"], [123456, 12]),
        (NUMBER, ["3.499E+01", "3,499E+01", "1e-03"], [34.99, 34.99, 0.001]),
        (NUMBER, ["$1,200", "$950"], [1200, 950]),
        (NUMBER, ["Rp 15.000", "Rp 25.000"], [15000, 25000]),
        (NUMBER, ["¥1,200", "1,500円"], [1200, 1500]),
        (NUMBER, ["Rs. 1,200", "₹500/-"], [1200, 500]),
        (NUMBER, ["99:-", "\u202a6\u202c", "5\u200e"], [99, 6, 5]),
        (WHOLE, ["#1003", "1004"], [1003, 1004]),
        (WHOLE, ["5.0", "5,00", '="007"'], [5, 5, 7]),
        ({"type": ["integer", "null"]}, ["5"], [5]),
        ({"anyOf": [WHOLE, TEXT]}, ["7", "007", "A-7"], [7, "007", "A-7"]),
        (TEXT | {"format": "decimal"}, ["1,50", "2"], ["1.50", "2"]),
        (DATE, ["01/02/2027", "25/12/2026"], ["2027-02-01", "2026-12-25"]),
        (DATE, ["01/02/2027 12:00:00 AM", "12/25/2026"], ["2027-01-02", "2026-12-25"]),
        (DATE, ["3 Mar 2027", "2027/3/4", "5.5.2027"], ["2027-03-03", "2027-03-04", "2027-05-05"]),
        (DATE, ["Wed, Sept 1st, 2027", "2027年3月4日"], ["2027-09-01", "2027-03-04"]),
        (MOMENT, ["25/12/2026 2:30 PM", "1/2/2027"], ["2026-12-25T14:30:00", "2027-02-01"]),
        (MOMENT, ["2027-03-04T05:06:07+07:00"], ["2027-03-04T05:06:07+07:00"]),
        ({"enum": ["free", "on_hold", 2]}, ["FREE", "On hold", "2"], ["free", "on_hold", 2]),
        ({"type": "boolean"}, ["Yes", "FALSE", "WAHR"], [True, False, True]),
        (TEXT, ["007", '="007"', "#FF0000", "N/A"], ["007", "007", "#FF0000", "N/A"]),
        ({"type": "array"}, ["[1, 2]"], [[1, 2]]),
    ],
)
def test_a_column_settles_how_its_cells_are_read(field, cells, expected):
    assert column(field, cells) == expected


@pytest.mark.parametrize(
    ("field", "cells", "why"),
    [
        (DECIMAL, ["1,234", "12"], '"1,234" could be 1234 or 1.234. Write 1234 or 1.2340'),
        (DECIMAL, ["1.234", "1.5", "1,5"], "could be"),
        (NUMBER, ["1.200", "2.500", "15.000", "12.5"], "could be 1200 or 1.2. Write one of those"),
        *((NUMBER, [cell], "could be") for cell in ("$1.200", "1,200 €", "Rp 15,000", "KWD 1.250")),
        (NUMBER, ["1.234", "2.517", "12.5"], "could be"),
        (NUMBER, ["1.234", "12.50", "9.99"], "could be"),
        *(
            (NUMBER, [cell], "is not a number")
            for cell in (
                "3 DOZ",
                "5 MIO",
                "1 DEC",
                "5 KGS",
                "5k",
                "1,23,4",
                "5²",
                "1½",
                "5-6",
                "--5",
                "10+",
                "$5 EUR",
            )
        ),
        (NUMBER, ["15%"], "could be 15 or 0.15"),
        (WHOLE, ["2.5"], "not a whole number"),
        (WHOLE, ["1.23457E+12"], "rounded"),
        (TEXT, ["1.23457E+12"], "rounded"),
        (DATE, ["01/02/2027", "2027-02-25"], "could be 2027-02-01 or 2027-01-02"),
        (DATE, ["01/02/2027", "25/12/2026", "12/25/2026"], "could be"),
        (DATE, ["01/02/27"], "not a date"),
        (DATE, ["2027-02-01 14:30"], "has a time of day"),
        (MOMENT, ["46000"], "not a date"),
        ({"type": "boolean"}, ["maybe"], "not yes or no"),
        *(
            (TEXT, [cell], "a spreadsheet's error")
            for cell in (
                "#N/A",
                "#REF!",
                "#DIV/0!",
                "#NAME?",
                "#NV",
                "#¡VALOR!",
                "#####",
                "Err:502",
            )
        ),
        (TEXT, ["=VLOOKUP(A2,B:C,2)"], "is a formula"),
        (TEXT, ["NULL"], "missing value"),
    ],
)
def test_an_ambiguous_cell_is_rejected_with_the_cause(field, cells, why):
    assert why in column(field, cells)[0]


def test_a_whole_number_follows_the_convention_of_the_price_column():
    text = 'sku,price,stock ¦ A,19.50,"1,300" ¦ B,2.25,4'
    assert values(read(text, stock=WHOLE)) == {2: [1300], 3: [4]}


def test_another_column_never_makes_a_thousand_into_one():
    assert "could be" in values(read("sku;price;stock ¦ A;19,50;1,000", stock=WHOLE))[2]


def test_a_date_follows_the_order_of_the_other_date_column():
    reading = read("start,end ¦ 01/02/2027,25/02/2027", start=DATE, end=DATE)
    assert values(reading) == {2: ["2027-02-01", "2027-02-25"]}


@pytest.mark.parametrize(
    ("field", "heading", "cells", "taken", "shown"),
    [
        (NUMBER, "price", ["29,99 EUR", "$5.00"], [], "price"),
        (DOLLARS, "price", ["29,99 EUR", "$5.00"], [5], "price (in $)"),
        (NUMBER, "price", ["$5.00", "Rp 15.000", "6 USD", "7"], [5, 6, 7], "price (in USD)"),
        (NUMBER, "price", ["5.00", "6.00", "Rp 15.000"], [5, 6], "price"),
        (DOLLARS, "price", ["5.00", "6.00", "$7.00"], [5, 6, 7], "price (in $)"),
        (DOLLARS, "price", ["5 €", "6 €", "£7", "8"], [5, 6, 8], "price (in EUR)"),
        (DOLLARS, "price", ["5 €", "6 €", "$7"], [7], "price (in $)"),
        (NUMBER, "price", ["5 USD", "6 CAD"], [], "price"),
        (NUMBER, "price", ["5 €", "EUR 6"], [5, 6], "price (in EUR)"),
        (NUMBER, "price EUR", ["$5", "$6", "7"], [7], "price EUR"),
    ],
)
def test_a_column_has_one_currency_and_the_odd_cells_are_rejected(
    field, heading, cells, taken, shown
):
    found = reading(field, cells, heading)
    assert [row.arguments["value"] for row in found.rows if not row.problem] == taken
    assert found.columns == {"value": shown}


def test_a_column_in_another_currency_than_the_tools_is_pointed_out():
    (warning,) = reading(DOLLARS, ["5 €", "6 €"], "price").warnings
    assert warning == "price is in EUR, but the tool takes $. Nothing is converted."


def test_a_tool_that_takes_a_currency_has_each_cell_checked_against_its_row():
    text = "amount;currency ¦ 5 €;eur ¦ $6;USD ¦ $7;EUR"
    assert values(read(text, amount=NUMBER, currency=TEXT)) == {
        2: [5, "eur"],
        3: [6, "USD"],
        4: 'amount: "$7" is in $, but its row is in EUR.',
    }


def test_dollars_are_not_taken_for_cents():
    assert "is not in cents" in values(read("sku,cents ¦ A,$5.00", cents=WHOLE))[2]


@pytest.mark.parametrize(
    ("percent", "expected"), [("whole", [15, 7.5]), ("fraction", [0.15, 0.075])]
)
def test_a_percentage_is_read_as_the_model_says_that_the_tool_takes_it(percent, expected):
    *taken, bare = column(NUMBER, ["15%", "7,5 %", "0.2"], percent=percent)
    assert taken == expected
    assert "has no %" in bare


def test_a_cells_own_text_is_kept_only_where_reading_changed_it():
    rows = reading(NUMBER, ["19.50", "7", "1,234", "007", "0.125", "1.250"]).rows
    assert [row.cell_texts.get("value") for row in rows] == [
        None,
        None,
        "1,234",
        "007",
        None,
        "1.250",
    ]


@settings(derandomize=True, max_examples=100, deadline=None)
@given(
    st.lists(st.decimals(-(10**7), 10**7, places=3).map(Decimal.normalize), min_size=1, max_size=5),
    st.sampled_from([".,", ",.", ", ", ".'"]),
)
def test_a_column_in_one_convention_is_read_rightly_or_rejected(numbers, marks):
    cells = [f"{number:,f}".translate(str.maketrans(".,", marks)) for number in numbers]
    for number, row in zip(numbers, reading(DECIMAL, cells).rows, strict=True):
        assert "could be" in row.problem or Decimal(row.arguments["value"]) == number


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.text("0159.,' -+()$%eE/:TRp", min_size=1, max_size=12), st.sampled_from([NUMBER, MOMENT]))
def test_any_cell_gives_a_value_or_a_cause_that_quotes_it(cell, field):
    for row in reading(field, [cell]).rows:
        assert not row.problem or cell.strip() in row.problem
