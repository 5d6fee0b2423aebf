import io
import zipfile
from datetime import date, datetime, timedelta

import pytest
from openpyxl.styles import Font

from askfirst.tools.sheets.workbook import from_xlsx
from sheets import DATE, NUMBER, TEXT, WHOLE, read, saved, values, workbook

ACCOUNTING = '_("$"* #,##0.00_);_("$"* \\(#,##0.00\\);_("$"* "-"??_);_(@_)'


def prices(book):
    return read(book if isinstance(book, bytes) else saved(book), sku=TEXT, price=NUMBER)


def one_cell(value, number_format, field, **options):
    book = workbook(["sku", "value"], ["A", value])
    book.active["B2"].number_format = number_format
    (row,) = read(saved(book), value=field, **options).rows
    return row


def rewritten(book, *changes):
    """The file as another program would have saved it."""
    result = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(saved(book))) as old, zipfile.ZipFile(result, "w") as new:
        for name in old.namelist():
            data = old.read(name).replace(b"<v />", b"<v></v>").replace(b"<v/>", b"<v></v>")
            for before, after in changes:
                data = data.replace(before.encode(), after.encode())
            new.writestr(name, data)
    return result.getvalue()


def test_a_workbook_keeps_its_row_numbers_and_tabs():
    book = workbook(["Price list"], [], [None, "sku", "price"], [None, 1003, 0.1 + 0.2, "new"])
    book.create_sheet("Notes").append(["note"])
    book.create_sheet("Blank")
    assert values(prices(book)) == {4: ["1003", 0.3]}
    assert [grid.title for grid in from_xlsx(saved(book))] == ["Sheet", "Notes"]


@pytest.mark.parametrize(
    ("value", "number_format", "field", "expected", "written"),
    [
        (7, "00000", TEXT, "00007", None),
        (5551234, "000\\-0000", TEXT, "555-1234", None),
        (2125551234, "(000) 000-0000", TEXT, "(212) 555-1234", None),
        (2134, "[<=99999]00000;00000-0000", TEXT, "02134", None),
        (21341234, "[<=99999]00000;00000-0000", TEXT, "02134-1234", None),
        (42, '"INV-"0000', TEXT, "INV-0042", None),
        (1003, "#,##0", TEXT, "1003", None),
        (1.1, "0.00", TEXT, "1.10", None),
        (1.2, "0.000", NUMBER, 1.2, None),
        (1200, "#,##0", WHOLE, 1200, None),
        (0.5, "#.##", NUMBER, 0.5, None),
        (19.99499, "0.00", NUMBER, 19.99, "19.99 (≈ 19.99499)"),
        (2.675, "0.00", NUMBER, 2.68, "2.68 (≈ 2.675)"),
        (34.99, "0.00E+00", NUMBER, 34.99, None),
        (5, ACCOUNTING, NUMBER, 5, "$5.00"),
        (-5, ACCOUNTING, NUMBER, -5, "-$5.00"),
        (0, ACCOUNTING, NUMBER, 0, "$0"),
        (-5, "0;[Red]0", NUMBER, -5, None),
        (29.99, "#,##0.00\\ [$€-407]", NUMBER, 29.99, "29.99 €"),
        (3, '0" pcs"', WHOLE, 3, "3 pcs"),
        (date(2027, 2, 1), "mm-dd-yy", DATE, "2027-02-01", None),
        (datetime(2027, 2, 1, 14, 30), "dd/mm/yyyy", DATE, "2027-02-01", None),  # noqa: DTZ001
        (date(2027, 2, 1), "d-mmm", DATE, "2027-02-01", "01-Feb"),
        (timedelta(hours=30), "[h]:mm:ss", TEXT, "30:00:00", None),
        ("one_x000D_\ntwo", "General", TEXT, "one\ntwo", None),
    ],
)
def test_a_cell_is_read_as_its_format_shows_it(value, number_format, field, expected, written):
    row = one_cell(value, number_format, field)
    assert (row.problem, row.arguments["value"]) == ("", expected)
    assert row.cell_texts.get("value") == written


@pytest.mark.parametrize(
    ("value", "number_format", "field", "why"),
    [
        (0.15, "0%", NUMBER, '"15%" could be 15 or 0.15'),
        (1200000, "#,##0,", NUMBER, "thousands or millions"),
        (5, ";;;", NUMBER, "a number that its format hides"),
        (date(2027, 2, 1), "d-mmm", TEXT, '"01-Feb" is stored as the date 2027-02-01'),
        (date(2027, 2, 1), "yyyy-mm-dd", NUMBER, "is not a number"),
        (4.11111111111111e15, "0", TEXT, "rounded"),
        (4.11111111111111e17, "General", WHOLE, "rounded"),
        ("#N/A", "General", TEXT, "a spreadsheet's error"),
        ("=A1&A2", "General", TEXT, '"=A1&A2" is a formula with no saved result'),
        (True, "General", NUMBER, "is not a number"),
    ],
)
def test_a_cell_that_does_not_show_its_value_is_rejected(value, number_format, field, why):
    assert why in one_cell(value, number_format, field).problem


def test_a_percentage_is_what_the_person_saw():
    assert one_cell(0.075, "0.0%", NUMBER, percent="whole").arguments == {"value": 7.5}


def test_a_currency_format_counts_like_a_typed_sign():
    book = workbook(["sku", "price"], ["A", 5], ["B", 6], ["C", 7])
    for place, sign in (("B2", '"$"'), ("B3", "[$$-409]"), ("B4", "[$€-407]")):
        book.active[place].number_format = f"{sign}0.00"
    assert values(prices(book))[4] == 'price: "€7.00" is in EUR, but the column is in $.'


def test_hidden_rows_columns_and_tabs_are_left_out_and_named():
    book = workbook(["sku", "price", "price"], *([sku, 1, 5] for sku in "ABCDE"))
    book.active.row_dimensions.group(3, 4, hidden=True)
    book.active.row_dimensions[6].hidden = True
    book.active.column_dimensions["B"].hidden = True
    book.create_sheet("Old").sheet_state = "hidden"
    reading = prices(book)
    assert values(reading) == {2: ["A", 5], 5: ["D", 5]}
    assert reading.left_out == [
        ("rows 3–4, 6", "hidden"),
        ("column B", "hidden"),
        ("tab Old", "hidden"),
    ]


def test_a_formula_gives_its_saved_result_and_a_sum_is_left_out_whatever_its_label():
    book = workbook(["sku", "price"], ["A", 5], ["B", "=B2+1"], ["March", "=SUM(B2:B3)"])
    results = [("B2+1</f><v>", "B2+1</f><v>6"), ("B3)</f><v>", "B3)</f><v>11")]
    reading = prices(rewritten(book, *results))
    assert values(reading) == {2: ["A", 5], 3: ["B", 6]}
    assert reading.left_out == [("row 4", 'a total ("March")')]


def test_a_zero_saved_by_a_program_that_cannot_calculate_is_not_a_price():
    book, zero = workbook(["sku", "price"], ["A", "=5-5"]), ("</f><v>", "</f><v>0")
    assert "no saved result" in values(prices(rewritten(book, zero)))[2]
    assert values(prices(rewritten(book, zero, ('fullCalcOnLoad="1"', ""))))[2] == ["A", 0]


def test_a_cell_that_is_struck_through_is_not_applied():
    book = workbook(["sku", "price"], ["A", 5], ["B", 6])
    book.active["A3"].font = Font(strike=True)
    assert values(prices(book)) == {2: ["A", 5], 3: 'sku: "B" is struck through.'}


def test_merged_text_counts_for_each_of_its_rows_but_a_merged_amount_is_rejected():
    book = workbook(["sku", "price"], ["A", 5], [None, 6], ["B", 100], ["C", None])
    book.active.merge_cells("A2:A3")
    book.active.merge_cells("B4:B5")
    merged = 'price: "100" is merged over several rows. Write it in each row.'
    assert values(prices(book)) == {2: ["A", 5], 3: ["A", 6], 4: merged, 5: merged}
