"""What a sheet's card says about how it was read."""

import csv
import io
import json

import pytest

from askfirst import Change, write_tool
from askfirst.bot.approvals.checked import CheckedWrite
from askfirst.bot.approvals.row_conflicts import conflicts_in
from askfirst.bot.demo.gemini.server import call
from sheets import saved, workbook
from world import words

PRICES = {"tool": "set_price", "columns": {"sku": "SKU", "price": "Price"}}
REPRICE = """
[sources.db]
type = "sql"
url = "sqlite:///shop.db"
tables = ["products"]
[sources.db.tools.reprice]
kind = "write"
description = "Set a price."
sql = "UPDATE products SET cents = :cents WHERE sku = :sku"
params = { cents = "integer", sku = "string" }
"""


async def sends(world, data, name="p.csv", **proposed):
    data = data.replace(" ¦ ", "\n").encode() if isinstance(data, str) else data
    proposal = call("apply_sheet", file=name, **PRICES | proposed)
    root = await world.rita.asks("apply this", proposal, files={name: data})
    return next(iter(world.cards(root)), None)


def last_file(world):
    file = list(world.workspace.files.values())[-1]
    return list(csv.DictReader(io.StringIO(file.data.decode("utf-8-sig"))))


def cents(world, sku):
    return world.shop(f"SELECT cents FROM products WHERE sku = '{sku}'")[0][0]


async def test_both_rows_that_give_one_product_a_price_are_rejected(world):
    await world.start()
    before = cents(world, "KET-BLU")
    card = await sends(world, "SKU,Price ¦ KET-BLU,10 ¦ KET-RED,5 ¦ KET-BLU,12")
    for number in (2, 4):
        assert f"row {number}: Rows 2, 4 give different values for the same sku" in words(card)
    await world.admin.clicks(card, "Approve")
    assert cents(world, "KET-BLU") == before
    assert cents(world, "KET-RED") == 500


async def test_without_a_preview_the_model_can_say_what_names_a_record(world):
    @write_tool
    def stock(sku: str, count: int) -> None:
        """Set the stock."""

    await world.start(tools=[stock])
    text, proposed = "sku,n ¦ A,10 ¦ B,5 ¦ A,12", {"sku": "sku", "count": "n"}
    card = await sends(world, text, tool="stock", columns=proposed, key=["sku"])
    assert "rows rejected: 2" in words(card)
    card = await sends(world, text, tool="stock", columns=proposed)
    assert "Rows 2, 4 share their sku with another row. They run in order." in words(card)


async def test_the_card_view_and_the_file_say_what_was_left_out_and_how_cells_were_read(world):
    await world.start()
    text = "March; ¦ SKU;Price ¦ KET-BLU;$1,200.50 ¦ KET-RED;$5 ¦ MUG-SET;Rp 15.000 ¦ Total;11"
    card = await sends(world, text)
    for shown in (
        "rows left out: 2",
        "price: Price (in $)",
        'row 3 › price: "$1,200.50" is read as 1200.50',
        'row 5: Price: "Rp 15.000" is in IDR, but the column is in $.',
        'row 6: a total ("Total")',
    ):
        assert shown in words(card)
    await world.admin.clicks(card, "View")
    assert "price, in the sheet: $1,200.50" in words(world.admin.form)
    assert 'row 6: a total ("Total")' in words(world.admin.form)
    await world.admin.clicks(card, "Approve")
    assert [
        (r["sheet row"], r["row outcome"], r["price in the sheet"]) for r in last_file(world)
    ] == [
        ("3", "done", "$1,200.50"),
        ("4", "done", "$5"),
        ("5", "rejected", ""),
        ("row 1", "left out", ""),
        ("row 6", "left out", ""),
    ]
    assert "1 rejected, 2 done, 2 left out" in world.result["output"]


async def test_an_empty_cell_that_the_tool_needs_is_named_by_its_heading(world):
    await world.start()
    card = await sends(world, "SKU,Price ¦ KETTLES, ¦ KET-RED,5")
    assert "row 2: It has nothing under Price." in words(card)


async def test_a_row_that_a_filter_hides_is_not_applied_or_shown_to_the_model(world):
    await world.start()
    book = workbook(["SKU", "Price"], ["KET-BLU", 10], ["KET-RED", 77])
    book.active.row_dimensions[3].hidden = True
    card = await sends(world, saved(book), "p.xlsx")
    assert "row 3: hidden" in words(card)
    assert "KET-RED" not in json.dumps(world.request["contents"])
    await world.admin.clicks(card, "Approve")
    assert cents(world, "KET-BLU") == 1000
    assert cents(world, "KET-RED") != 7700


async def test_an_odd_cell_far_down_the_sheet_is_on_the_card(world):
    @write_tool
    def pay(name: str, amount: float) -> None:
        """Pay someone."""

    await world.start(tools=[pay])
    text = " ¦ ".join(["name;amount", *(f"N{n};{n},50" for n in range(40)), "Last;1.200"])
    card = await sends(world, text, tool="pay", columns={"name": "name", "amount": "amount"})
    assert 'row 42 › amount: "1.200" is read as 1200' in words(card)


async def test_a_sensitive_cells_own_text_is_not_in_the_log(world):
    @write_tool(sensitive=["wage"])
    def pay(name: str, wage: int) -> None:
        """Set a wage."""

    await world.start(tools=[pay])
    text = "name;wage ¦ Ada;$7,777.00"
    card = await sends(world, text, tool="pay", columns={"name": "name", "wage": "wage"})
    await world.admin.clicks(card, "Approve")
    _, exported = await world.command("log", "export")
    assert "Ada" in exported
    assert "7,777" not in exported
    assert '"7777' not in exported


async def test_a_sql_write_has_its_conflicting_rows_found_by_its_preview(world):
    await world.start()
    await world.start(REPRICE)
    text = "SKU,Price ¦ KET-BLU,10 ¦ KET-RED,5 ¦ KET-BLU,12"
    card = await sends(world, text, tool="db_reprice", columns={"sku": "SKU", "cents": "Price"})
    assert "rows rejected: 2" in words(card)


async def test_forgetting_the_requester_erases_the_cells_text_and_what_was_left_out(world):
    await world.start()
    await world.admin.clicks(await sends(world, "Spring; ¦ SKU;Price ¦ KET-BLU;7,77"), "Deny")
    await world.stop()
    status, _ = await world.command("log", "forget", "URITA", "--yes")
    assert status == 0
    stored = str([world.rows(f"SELECT * FROM {table}") for table in ("revisions", "writes")])
    assert "7,77" not in stored
    assert "Spring" not in stored


def rejected(preview, *rows):
    names = list(rows[0])
    candidates = [
        CheckedWrite(number, row, vars(preview(**row)), {}, json.dumps(row), match=None)
        for number, row in enumerate(rows, 2)
    ]
    reasons = conflicts_in(candidates, names, []).reasons
    return {number: str(reason) for number, reason in reasons.items()}


def sets(price, **_):
    return Change({"cents": 100}, {"cents": round(price * 100)})


@pytest.mark.parametrize(
    ("rows", "numbers"),
    [
        ([{"sku": "A", "price": 10}, {"sku": "B", "price": 12}], []),
        ([{"sku": "A", "price": 1}, {"sku": "a", "price": 12}], [2, 3]),
        ([{"sku": "A", "price": 5}, {"sku": "A", "price": 5}], [3]),
        ([{"sku": "A", "price": price} for price in (5, 5, 6)], [2, 3, 4]),
        (
            [{"sku": "A", "price": 5, "reason": "x"}, {"sku": "A", "price": 6, "reason": "y"}],
            [2, 3],
        ),
        ([{"sku": "A", "price": 5, "shop": "x"}, {"sku": "A", "price": 6, "shop": "y"}], []),
        ([{"id": 5, "price": 5}, {"id": 6, "price": 6}], []),
    ],
)
def test_previews_show_which_rows_set_the_same_record(rows, numbers):
    assert sorted(rejected(sets, *rows)) == numbers


def test_of_two_rows_that_add_to_one_record_the_later_is_rejected_before_the_card():
    def adds(sku, by):
        return Change({"stock": 7}, {"stock": 7 + by})

    rows = [{"sku": "A", "by": 10}, {"sku": "B", "by": 10}, {"sku": "A", "by": -2}]
    assert rejected(adds, *rows) == {
        4: "Row 2 changes the same record. Send this row again afterwards."
    }
