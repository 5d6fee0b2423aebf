import pytest

from askfirst.bot.slack.inbound.attachments import read_file
from askfirst.tools.sheets.layout import find_table
from askfirst.tools.sheets.reading import from_csv
from askfirst.tools.tool import InvalidArguments
from sheets import NUMBER, TEXT, read, values

AB = [["A", 5], ["B", 6]]


def prices(text):
    return read(text, sku=TEXT, price=NUMBER)


@pytest.mark.parametrize(
    "text",
    [
        "Price list,March ¦ ¦ sku,price ¦ A,5 ¦ B,6",
        "Price list,March ¦ Year,2027 ¦ By,Rita ¦ ¦ sku,price ¦ A,5",
        "Prices ¦ sku,price ¦ A,5",
        "# exported today, by Rita ¦ sku,price ¦ A,5",
        "sku,price ¦ A,ask Finn ¦ B,6",
        "sku,price ¦ ¦ A-1,ask Finn ¦ B,6",
        "sku,price ¦ A,5 ¦ ¦ Kettle,ask Finn ¦ B,6",
        "sku,price ¦ A,5,new ¦ B,6,old",
        "sku,price ¦ ¦ Kettle,free ¦ Mug,cheap",
    ],
)
def test_the_header_is_found(text):
    assert find_table(from_csv(text.replace(" ¦ ", "\n").replace("¦ ", "\n"))).columns == [
        "sku",
        "price",
    ]


def test_the_headings_that_the_model_names_settle_which_row_is_the_header():
    text = "Staff list,March ¦ name,role ¦ Ada,admin"
    assert values(read(text, name=TEXT, role=TEXT)) == {3: ["Ada", "admin"]}


@pytest.mark.parametrize(
    ("text", "left_out"),
    [
        ("sku,price ¦ A,5 ¦ B,6 ¦ Total,11", ("row 4", 'a total ("Total")')),
        ("sku,price ¦ A,5 ¦ B,6 ¦ ¦ GRAND TOTAL:,12", ("row 5", 'a total ("GRAND TOTAL:")')),
        ("sku;price ¦ A;5 ¦ B;6 ¦ Summe;11,00", ("row 4", 'a total ("Summe")')),
        ("sku,price ¦ A,5 ¦ B,6 ¦ Total March,12", ("row 4", 'a total ("Total March")')),
        ("sku;price ¦ A;5 ¦ B;6 ¦ Suma;11", ("row 4", 'a total ("Suma")')),
        ("sku,price ¦ A,5 ¦ B,6 ¦ Total kettles,11", ("row 4", 'a total ("Total kettles")')),
        ("sku,price ¦ A,5 ¦ B,6 ¦ ¦ Total kettles,12", ("row 5", 'a total ("Total kettles")')),
        ("sku,n,price ¦ A,x,5 ¦ B,y,6 ¦ Total mugs,,12", ("row 4", 'a total ("Total mugs")')),
        ("sku,n,price ¦ A,x,5 ¦ B,y,6 ¦ Total,EUR,12", ("row 4", 'a total ("Total")')),
        ("sku,n,price ¦ A,x,5 ¦ B,y,6 ¦ Total,all of them,11", ("row 4", 'a total ("Total")')),
        ("sku,price ¦ A,5 ¦ B,6 ¦ Total: 2 items", ("row 4", 'a total ("Total: 2 items")')),
        ("sku,n,price ¦ sku,n,net ¦ A,x,5 ¦ B,y,6", ("row 2", 'part of the header ("sku")')),
        (
            "sku,price ¦ A,5 ¦ B,6 ¦ ¦ Item,Stock ¦ C,50",
            ("rows 5–6", 'a second table, with other headings ("Item", …)'),
        ),
        ("sku,price ¦ A,5 ¦ A Total,5 ¦ B,6 ¦ B Total,6", ("rows 3, 5", 'a total ("A Total", …)')),
        ("n,sku,price ¦ 1,A,5 ¦ 2,B,6 ¦ 3,Total,11", ("row 4", 'a total ("3")')),
        ("sku,price ¦ A,5 ¦ B,6 ¦ ```", ("row 4", 'not data ("```")')),
        ("|sku|price| ¦ |---|--:| ¦ |A|5| ¦ |B|6|", ("row 2", 'not data ("---")')),
        ("sku,price ¦ A,5 ¦ # C,7 ¦ B,6", ("row 3", 'a comment ("# C")')),
        ("sku,price ¦ A,5 ¦ SKU,Price ¦ B,6", ("row 3", 'the header again ("SKU")')),
        ("Spring, ¦ sku,price ¦ A,5 ¦ B,6", ("row 1", 'above the header ("Spring")')),
        (
            "sku,price ¦ A,5 ¦ B,6 ¦ ¦ sku,cost ¦ A,3 ¦ B,4",
            ("rows 5–7", 'a second table, with other headings ("sku", …)'),
        ),
    ],
)
def test_a_row_outside_the_table_is_left_out_and_named(text, left_out):
    reading = prices(text)
    assert list(values(reading).values()) == AB
    assert reading.left_out == [left_out]


@pytest.mark.parametrize("sku", ["Total Care", "TOTAL-5", "#1003", "Summer"])
def test_a_product_that_only_looks_like_a_total_or_a_comment_stays(sku):
    assert values(prices(f"sku,price ¦ A,5 ¦ {sku},5 ¦ B,6"))[3] == [sku, 5]


@pytest.mark.parametrize(
    "text",
    [
        "name,price ¦ Floss,3 ¦ Brush,4 ¦ Total Care,5",
        "name,price ¦ Floss,3 ¦ Brush,4 ¦ Colgate Total,5",
        "name,kind,price ¦ Floss,dental,3 ¦ Brush,dental,4 ¦ Total Care,paste,7 ¦ Gum,sweet,1",
        "n,name,price ¦ 1,Floss,3 ¦ 2,Brush,4 ¦ 3,Total Care,5",
        "name,amount,reason ¦ 1003,5,late ¦ 1004,5,late ¦ 1005,10,Total loss",
        "name,city,owed ¦ Shell,London,3 ¦ Total,Paris,4 ¦ Eni,Rome,5",
        "name ¦ Shell ¦ Total ¦ Eni",
        "name,email ¦ Ada,a@x.com ¦ Sum,s@x.com ¦ Jumlah Putra,j@x.com",
        "name,wage ¦ Ada,100 ¦ Suma,120 ¦ Bob,90",
        "name,price ¦ Mug,5 ¦ ¦ Kettle,TBD ¦ Pot,6",
        "name,price ¦ Mug,5 ¦ ¦ Kettle,see below ¦ Pot,6",
        "name,email ¦ Ada,a@x.com ¦ ¦ Name,n@x.com ¦ Bob,b@x.com",
    ],
)
def test_ordinary_rows_are_not_left_out(text):
    assert read(text, name=TEXT).left_out == []


def test_a_last_row_that_may_be_a_total_is_pointed_out():
    reading = prices("sku,price ¦ A,5 ¦ B,6 ¦ Total Care,12")
    assert reading.warnings == ['Row 4 ("Total Care") is read like the other rows. Is it a total?']


@pytest.mark.parametrize(
    "cells", [("ada@x.com", "b.c@y.org"), ("KET-1", "MUG-22"), ("1003", "1004"), ("$5", "6.50")]
)
def test_a_header_that_looks_like_data_is_pointed_out(cells):
    (warning,) = read(" ¦ ".join(cells), headings={"value": cells[0]}, value=TEXT).warnings
    assert warning.startswith(f'Row 1 ("{cells[0]}") is read as the header')


@pytest.mark.parametrize("heading", ["2027", "Q1", "Price @ 10"])
def test_a_heading_may_hold_a_number(heading):
    assert read(f"sku,{heading} ¦ A,5", headings={"price": heading}, price=NUMBER).warnings == []


@pytest.mark.parametrize("number", ["1,200", "$1,200.00", "6,50"])
def test_a_number_whose_second_half_fell_under_a_note_is_rejected(number):
    rows = values(prices(f"sku,price,note ¦ A,5,2 left ¦ B,{number}"))
    assert rows == {
        2: ["A", 5],
        3: f'"{number}" may be one number, cut at its comma. Put it in quotes.',
    }


@pytest.mark.parametrize("note", ["10045", "10%", "50 left"])
def test_a_note_may_begin_with_a_number(note):
    assert values(prices(f"sku,price,note ¦ A,5,{note}")) == {2: ["A", 5]}


def test_a_second_table_beside_the_first_is_pointed_out():
    (warning,) = prices("sku,price,,sku,price ¦ A,5,,B,6").warnings
    assert warning == 'Other columns are also headed "sku" and "price". They are not read.'


def test_a_row_with_nothing_in_the_mapped_columns_is_rejected():
    reading = prices("sku,price,note ¦ A,5, ¦ ,,see below")
    assert values(reading)[3] == "It has nothing under sku or price."


def test_a_last_row_that_is_the_sum_of_the_others_is_pointed_out():
    reading = prices("sku,price ¦ A,5 ¦ B,6 ¦ C,7 ¦ Everything,18")
    assert reading.warnings == ["Row 5 is the sum of the rows above it. Is it a total?"]


@pytest.mark.parametrize(
    "text",
    [
        "sku,price ¦ A,5 ¦ B,6,check this",
        "sku;price ¦ A;5 ¦ B;6;;check this",
        "sku,price, ¦ A,5, ¦ B,6,7 last year",
        "sku\tprice ¦ A\t5 ¦ B\t6\t2nd try",
        "sku,,price ¦ A,,5 ¦ B,check this,6",
    ],
)
def test_a_remark_in_a_column_with_no_heading_is_ignored(text):
    assert list(values(prices(text)).values()) == AB


@pytest.mark.parametrize(
    "text",
    [
        "sku,price ¦ A,5 ¦ B,1,200",
        "sku,price, ¦ A,5, ¦ B,1,200,",
        "sku,price ¦ A,5 ¦ B,6,50 €",
        "sku,price,name ¦ A,5,Mug ¦ B,1,200,Kettle",
        "sku,name,price ¦ A,Mug,5 ¦ B,Size 3,5,12",
        "price,sku ¦ 5,A ¦ 6,Kettle, blue",
    ],
)
def test_a_value_that_the_separator_may_have_cut_is_rejected(text):
    assert "more cells than the header" in values(prices(text))[3]


def test_headings_that_differ_only_in_case_are_told_apart():
    text = "sku,price,Price ¦ A,5,6"
    assert values(read(text, price=NUMBER)) == {2: [5]}
    with pytest.raises(InvalidArguments, match="Several columns"):
        read(text, PRICE=NUMBER)


def test_the_model_reads_what_was_left_out():
    (piece,) = read_file("p.csv", "", b"March,\nsku,price\nA,5\nTotal,5", "U1")
    assert piece.text.splitlines() == [
        'A table of 1 rows. Columns: ["sku","price"]',
        '["A","5"]',
        'Not part of the table: row 1: above the header ("March"); row 4: a total ("Total")',
        'Row 1: ["March",""]',
        'Row 4: ["Total","5"]',
    ]
