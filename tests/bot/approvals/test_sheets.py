"""A sheet is one request, with one write for each row."""

import asyncio
import csv
import io

import pytest

from askfirst import Change, Context, ToolError, write_tool
from askfirst.bot.demo.gemini.server import call
from world import buttons, until, words

APPLY = call(
    "apply_sheet", file="p.csv", tool="reprice", columns={"sku": "SKU", "cents": "new price"}
)


class Prices:
    def __init__(self):
        self.cents, self.runs = {f"S{n}": 100 for n in range(5000)}, []
        self.hook = lambda sku: asyncio.sleep(0)

        @write_tool
        async def reprice(sku: str, cents: int, ctx: Context) -> None:
            """Change one price."""
            self.runs.append((sku, ctx.idempotency_key))
            await self.hook(sku)
            self.cents[sku] = cents

        @reprice.preview
        async def change(sku: str, cents: int) -> Change:
            if sku not in self.cents:
                raise ToolError("No such product.")
            return Change({"cents": self.cents[sku]}, {"cents": cents})

        self.tools = [reprice]

    @property
    def skus(self):
        return [sku for sku, _ in self.runs]


@pytest.fixture
def prices():
    return Prices()


async def sends(world, *lines, proposal=APPLY):
    sheet = "\n".join(["SKU;New price", *lines]).encode()
    root = await world.rita.asks("apply these prices", proposal, files={"p.csv": sheet})
    return next(iter(world.cards(root)), None)


def last_file(world):
    file = list(world.workspace.files.values())[-1]
    return list(csv.DictReader(io.StringIO(file.data.decode("utf-8-sig"))))


def outcomes(world):
    return [row["row outcome"] for row in last_file(world)]


async def test_800_rows_are_one_card_and_a_receipt_gives_every_outcome(world, prices):
    await world.start(tools=prices.tools)
    odd = ["NOPE;5", "S900;1.234", "S1;201", "S901;", "S902;5;50"]
    card = await sends(world, *(f"S{n};{200 + n}" for n in range(800)), *odd)
    for shown in (
        "rows to apply: 800",
        "rows rejected: 5",
        "row 2, S0 › cents: 100 → 200",
        '"1.234" could be',
    ):
        assert shown in words(card)
    assert "row 804: It is the same as row 3." in words(card)
    assert buttons(card) == [
        "Approve",
        "Deny",
        "View",
    ]
    planned = last_file(world)
    assert len(planned) == 805
    assert planned[799]["before cents"] == "100"
    assert planned[799]["after cents"] == "999"
    await world.admin.clicks(card, "View")
    assert "Row 2" in words(world.admin.form)
    assert not prices.runs

    prices.cents["S7"] = 1
    await asyncio.gather(*(world.admin.hasty.click(card, "Approve") for _ in range(5)))
    await until(lambda: world.states == ["done"], 120)
    await world.settle()
    assert len(prices.runs) == 799
    assert len({key for _, key in prices.runs}) == 799
    assert prices.cents["S7"] == 1
    assert outcomes(world) == ["done"] * 7 + ["skipped"] + ["done"] * 792 + ["rejected"] * 5
    assert "5 rejected, 799 done, 1 skipped" in world.result["output"]


async def test_the_votes_must_satisfy_the_rule_of_every_row_with_caps_adding_up(world, prices):
    rule = '[[rules]]\ntools = "reprice"\n'
    rules = (
        'when = "args.cents == 0"\naction = "deny"',
        'when = "args.cents > 900"\napprovers = "leads"',
        'action = "allow"\ncap = { max = 2, period = "1d" }',
        'approvers = "finance"\nquorum = 2',
    )
    await world.start("".join(f"{rule}{rest}\n" for rest in rules), tools=prices.tools)
    card = await sends(world, "S1;1", "S2;2", "S3;3", "S4;0", "S5;999")
    assert "2 of finance, and 1 of leads" in words(card)
    assert "rows rejected: 1" in words(card)
    for person in (world.finn, world.lena, world.admin):
        await person.clicks(card, "Approve")
    assert not prices.runs
    await world.fay.clicks(card, "Approve")
    assert prices.skus == ["S1", "S2", "S3", "S5"]
    assert "2 of finance" in words(await world.rita.proposes(call("reprice", sku="S9", cents=9)))


async def test_allowed_rows_are_still_confirmed_and_a_tighter_rule_skips_them(world, prices):
    rule = '[[rules]]\ntools = "reprice"\n'
    await world.start(f'{rule}action = "allow"', tools=prices.tools)
    card = await sends(world, "S1;1", "S2;500")
    assert await sends(world, "S1;1", "S2;500") is None
    assert "same as request #1" in world.result["error"]
    await world.admin.runs("pause")
    await world.rita.clicks(card, "Approve")
    await world.start(
        f'{rule}when = "args.cents > 9"\napprovers = "leads"\n{rule}action = "allow"',
        tools=prices.tools,
    )
    await world.admin.runs("resume")
    assert prices.skus == ["S1"]
    assert last_file(world)[1]["row remark"] == "It now needs 1 of leads."


async def test_a_restart_goes_on_with_the_rest_and_never_repeats_the_interrupted_row(world, prices):
    prices.hook = lambda sku: asyncio.sleep(99 if sku == "S2" else 0)
    await world.start(tools=prices.tools)
    card = await sends(world, "S1;1", "S2;2", "S3;3")
    await world.admin.hasty.click(card, "Approve")
    await until(lambda: len(prices.runs) == 2)
    await world.start(tools=prices.tools)
    assert prices.skus == ["S1", "S2", "S3"]
    assert outcomes(world) == ["done", "unknown", "done"]
    assert buttons(card) == ["It happened", "It did not", "View"]
    await world.later(minutes=11)  # Until then, a replica might still be running the row.
    await world.admin.clicks(card, "It did not")
    assert world.states == ["done"]
    assert outcomes(world) == ["done", "failed", "done"]


@pytest.mark.parametrize("ending", ["resume", "Stop"])
async def test_a_pause_holds_between_rows_and_the_rest_can_be_stopped(world, prices, ending):
    prices.hook = lambda sku: world.admin.hasty.command(
        "CGENERAL", "/askfirst pause" if sku == "S1" else "/askfirst"
    )
    await world.start(tools=prices.tools)
    card = await sends(world, "S1;1", "S2;2")
    await world.admin.clicks(card, "Approve")
    assert prices.skus == ["S1"]
    assert world.states == ["running"]
    await (world.admin.runs(ending) if ending == "resume" else world.rita.clicks(card, ending))
    assert outcomes(world) == ["done", "done" if ending == "resume" else "skipped"]


async def test_a_system_that_stops_answering_is_not_sent_the_whole_sheet(world, prices):
    prices.hook = lambda sku: 1 / 0
    await world.start(tools=prices.tools)
    await world.admin.clicks(await sends(world, *(f"S{n};1" for n in range(8))), "Approve")
    assert outcomes(world) == ["unknown"] * 5 + ["skipped"] * 3


@pytest.mark.parametrize(
    ("change", "rows", "advice"),
    [
        ({"columns": {"sku": "SKU", "cents": "new prize"}}, 1, "Did you mean `new price`"),
        ({"columns": {"sku": "SKU"}}, 1, "also needs cents"),
        ({"tool": "check_stock"}, 1, "no check_stock to use here"),
        ({"file": "other.xlsx"}, 1, "p.csv"),
        (
            {"columns": {"sku": "SKU", "cents": "SKU"}},
            1,
            'No row can be applied. Row 2: SKU: "S0" is not a number',
        ),
        ({}, 5001, "5,001 rows"),
    ],
)
async def test_a_wrong_mapping_or_too_many_rows_makes_no_card(world, prices, change, rows, advice):
    await world.start(tools=prices.tools)
    proposal = call("apply_sheet", **APPLY["functionCall"]["args"] | change)
    assert await sends(world, *(f"S{n};1" for n in range(rows)), proposal=proposal) is None
    assert advice in world.result["error"]


@pytest.mark.sqlite
async def test_a_backup_from_the_middle_of_a_sheet_runs_none_of_its_rows_again(world, prices):
    backup = world.folder / "backup.db"
    prices.hook = lambda sku: (
        world.command("db", "backup", backup) if sku == "S2" else asyncio.sleep(0)
    )
    await world.start(tools=prices.tools)
    card = await sends(world, "S1;1", "S2;2", "S3;3")
    await world.admin.clicks(card, "Approve")
    await world.stop()
    assert (await world.command("db", "restore", backup))[0] == 0
    await world.start(tools=prices.tools)
    assert prices.skus == ["S1", "S2", "S3"]
    assert world.states == ["unknown"]
    assert world.rows("SELECT state FROM writes") == [("done",), ("unknown",), ("unknown",)]
    assert outcomes(world) == ["done", "unknown", "unknown"]
    assert "restored from a backup" in words(card)
    await world.admin.clicks(card, "It happened")
    assert outcomes(world) == ["done"] * 3
