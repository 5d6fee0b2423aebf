import io
from datetime import date

import openpyxl
import pytest

from askfirst.tools.sheets import cells
from askfirst.tools.sheets.reading import from_csv, from_xlsx, text_of

CLEAN = 'sku,name,price\nA-1,"Größe, grün",19.50\nA-2,Café crème,1200\n'
DECIMAL = {"anyOf": [{"type": "number"}, {"type": "string"}]}
DATE = {"type": "string", "format": "date"}


def read(data):
    sheet = from_csv(text_of(data))
    prices = cells.reader({"type": "number"}, [row[2] for _, row in sheet.rows])
    return sheet.columns, [[*row[:2], prices(row[2])] for _, row in sheet.rows]


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
        CLEAN.encode("cp1252"),
        "sku\tname\tprice\nA-1\tGröße, grün\t19.50\nA-2\tCafé crème\t1200".encode("utf-16"),
        "sku;name;price\nA-1;Größe, grün;19,50 €\nA-2;Café crème;1.200\n".encode("cp1252"),
        "sep=;\nsku;name;price;\nA-1;Größe, grün; 19.50;\n;;;\nA-2;Café crème;$1,200;\n".encode(),
        f"Prices for 2027,,\nExported,2026-12-01,\n,,\n{CLEAN}\n\n".encode(),
        CLEAN.replace("A-2", "sku,name,price\nA-2").encode(),
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(saved):
    assert read(saved) == (
        ["sku", "name", "price"],
        [["A-1", "Größe, grün", 19.5], ["A-2", "Café crème", 1200]],
    )


def test_a_workbook_keeps_its_row_numbers_dates_zeros_and_tabs():
    book = openpyxl.Workbook()
    for row in (
        ["Price list"],
        [],
        [None, "code", "price", "from"],
        [None, 7, 0.1 + 0.2, date(2027, 2, 1)],
    ):
        book.active.append(row)
    book.active["B4"].number_format = "00000"
    book.create_sheet("Notes").append(["note"])
    book.create_sheet("Blank")
    book.save(saved := io.BytesIO())
    first, second = from_xlsx(saved.getvalue())
    assert (first.columns, first.rows) == (
        ["code", "price", "from"],
        [(4, ["00007", 0.3, "2027-02-01"])],
    )
    assert second.title == "Notes"


@pytest.mark.parametrize(
    ("field", "column", "values"),
    [
        (DECIMAL, ["1,234", "19.50"], [1234, "19.50"]),
        (DECIMAL, ["1,234", "0,5"], ["1.234", "0.5"]),
        (DECIMAL, ["Rp 15.000", "Rp1.250.000"], [15000, 1250000]),
        (DECIMAL, ["(5.00)", "1\u00a0234,5", "-$3", "0.125"], ["-5.00", "1234.5", -3, "0.125"]),
        (DATE, ["01/02/2027", "25/12/2026"], ["2027-02-01", "2026-12-25"]),
        (DATE, ["01/02/2027", "12/25/2026"], ["2027-01-02", "2026-12-25"]),
        (DATE, ["3 Mar 2027", "2027/3/4", "5.5.2027"], ["2027-03-03", "2027-03-04", "2027-05-05"]),
        ({"enum": ["free", "pro"]}, ["PRO"], ["pro"]),
        ({"type": "boolean"}, ["Yes", "FALSE"], [True, False]),
        ({"type": "string"}, [1003, "007"], ["1003", "007"]),
    ],
)
def test_a_column_settles_how_its_cells_are_read(field, column, values):
    assert list(map(cells.reader(field, column), column)) == values


@pytest.mark.parametrize(
    ("field", "column", "why"),
    [
        (DECIMAL, ["1,234", "12"], '"1,234" could be 1234 or 1.234'),
        (DECIMAL, ["1.234", "1.5", "1,5"], "could be"),
        (DECIMAL, ["1,23,4"], "not a number"),
        (DECIMAL, ["15%"], "not a number"),
        (DATE, ["01/02/2027", "2027-02-25"], "could be 2027-02-01 or 2027-01-02"),
        (DATE, ["01/02/27"], "not a date"),
        ({"type": "string"}, ["1.23457E+12"], "rounded"),
    ],
)
def test_what_could_be_read_in_two_ways_is_refused_by_name(field, column, why):
    with pytest.raises(ValueError, match=why):
        cells.reader(field, column)(column[0])
