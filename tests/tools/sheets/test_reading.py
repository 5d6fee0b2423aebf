"""The encodings and separators in which people save a table."""

import csv
import io
import json

import pytest

from askfirst.bot.slack.inbound.attachments import read_file
from askfirst.tools.sheets.grid import Grid, UnreadableFile
from askfirst.tools.sheets.layout import find_table
from sheets import NUMBER, TEXT, read, values

LAYOUTS = {
    "plain": ([], []),
    "title": ([["Price list"], []], []),
    "wide title": ([["Price list", "March", "draft"], []], []),
    "padded title": ([["Prices", "", ""], ["Exported", "2026-12-01", ""], ["", "", ""]], []),
    "total": ([], [[], ["Total", "", "1222,50"]]),
    "fence": ([["```"]], [["```"]]),
}


def prices(data):
    return list(values(read(data, sku=TEXT, name=TEXT, price=NUMBER)).values())


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("separator", ",;\t|")
def test_a_table_reads_the_same_however_it_was_saved(separator, layout):
    above, below = LAYOUTS[layout]
    table = [
        ["A-1", "Größe, grün", "19,50 €"],
        ["A-2", "Café crème", "1.200"],
        ["A-3", '5" nail', "3,00 €"],
    ]
    expected = [["A-1", "Größe, grün", 19.5], ["A-2", "Café crème", 1200], ["A-3", '5" nail', 3]]
    for encoding in ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"):
        for ending, quoting in (("\r\n", csv.QUOTE_MINIMAL), ("\r", csv.QUOTE_ALL)):
            writer = csv.writer(
                file := io.StringIO(), delimiter=separator, lineterminator=ending, quoting=quoting
            )
            writer.writerows([*above, ["SKU", "Name", "Price"], *table, *below])
            assert prices(file.getvalue().encode(encoding)) == expected, (encoding, ending)


@pytest.mark.parametrize(
    ("encoding", "name"),
    [
        ("cp1252", "José Peña"),
        ("cp1252", "Søren Ågård"),
        ("cp1252", "£5 voucher"),
        ("cp1252", "5 € voucher"),
        ("cp1250", "Příliš žluťoučký kůň"),
        ("cp1251", "Синий чайник, стальной корпус"),
        ("cp1253", "Καφές ελληνικός"),
        ("cp932", "青いやかん"),
        ("cp949", "파란 주전자"),
        ("gb18030", "蓝色水壶"),
        ("cp1252", "100°C"),
        ("utf-8", "é"),
        ("utf-8", "1\u00a0234"),
        ("utf-8", "😀 ½ §§¶¶ {}[]<>"),
        ("utf-8", "<meta charset=cp1251> é"),
    ],
)
def test_names_survive_their_code_page(encoding, name):
    assert prices(f"sku;name;price\nA-1;{name};19\n".encode(encoding)) == [["A-1", name, 19]]


def test_a_guessed_encoding_is_pointed_out_with_words_to_check():
    text = "sku;name\nA;Tea\nB;Café crème\nC;Thé\nD;Müsli"
    (warning,) = read(text.encode("cp1252"), name=TEXT).warnings
    assert 'is a guess. If "Café crème Müsli" is garbled' in warning


def test_utf_8_gets_no_warning():
    assert read("sku;name ¦ B;Café crème", name=TEXT).warnings == []


@pytest.mark.parametrize(
    "text",
    [
        "sku;price;note ¦ A;1,50 ¦ B;2,50 ¦ C;3,50;new",
        "sep=; ¦ sku;price; ¦ A; 1.50; ¦ B;2.5; ¦ C;3.5;",
        'sku, price ¦ A, "1,50" ¦ B, "2,50" ¦ C, "3,50"',
        "PK,sku,price ¦ 1,A,1.5 ¦ 2,B,2.5 ¦ 3,C,3.5",
    ],
)
def test_the_separator_is_found(text):
    assert values(read(text, sku=TEXT, price=NUMBER)) == {
        2: ["A", 1.5],
        3: ["B", 2.5],
        4: ["C", 3.5],
    }


@pytest.mark.parametrize("count", [1, 3, 1000])
@pytest.mark.parametrize("separator", ";\t")
@pytest.mark.parametrize("value", ["1 Main St, Springfield, IL", "red|green|blue", "Doe, Jane"])
def test_a_symbol_in_every_value_is_not_taken_for_the_separator(value, separator, count):
    text = f"name{separator}note\n" + f"Roe, Ann{separator}{value}\n" * count
    assert values(read(text.encode(), name=TEXT, note=TEXT))[2] == ["Roe, Ann", value]


@pytest.mark.parametrize("row", ['A,"one ¦ two" ,5', '"Big" mug,"one ¦ two",5'])
def test_loose_quotes_beside_a_cell_of_several_lines_do_not_stop_the_file(row):
    reading = read(f"sku,note,price ¦ {row} ¦ B,three,6", note=TEXT)
    assert values(reading) == {2: ["one\ntwo"], 3: ["three"]}


def test_one_column_needs_no_separator():
    assert values(read('name ¦ "Doe, J" ¦ Roe', name=TEXT)) == {2: ["Doe, J"], 3: ["Roe"]}


def test_a_cell_of_several_lines_is_one_row():
    reading = read('sku,note ¦ A,"one ¦ two" ¦ B,three', note=TEXT)
    assert values(reading) == {2: ["one\ntwo"], 3: ["three"]}


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b'sku,name\nA,"Big\nB,Small\nC,"Tall\nD,x', "row 2 opens a quote"),
        (b'sku,name\nA,x\nB,"Big\n', "row 3 opens a quote"),
        (b"sku,name\nA,\0\0\0x\n", "not text"),
        (b",,\n,,\n", "empty"),
    ],
)
def test_a_broken_file_is_refused_with_the_cause(data, cause):
    with pytest.raises(UnreadableFile, match=cause):
        read_file("p.csv", "text/csv", data, "U1")


def test_a_sheet_that_version_0_1_0_stored_still_opens():
    stored = {"columns": ["sku", "price"], "rows": [[4, ["A", 0.3]], [6, ["B", ""]]], "title": ""}
    sheet = find_table(Grid.loads(json.dumps(stored).encode()), ["sku", "price"])
    assert (sheet.columns, sheet.rows) == (["sku", "price"], [(4, ["A", 0.3]), (6, ["B", ""])])
