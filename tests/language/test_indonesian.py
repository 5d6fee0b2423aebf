"""Who reads which language, and what stays English."""

import json
from decimal import Decimal

import pytest

from askfirst import Change, write_tool
from askfirst.bot.demo.gemini.server import call
from proposals import PRICE, rules
from world import buttons, words

INDONESIAN = 'language = "id"'


def speaks(world, person, locale):
    world.workspace.users[person.id].fields["locale"] = locale


def payments():
    paid = []

    @write_tool
    def pay(amount: Decimal) -> None:
        """Pay."""
        paid.append(amount)

    pay.preview(lambda amount: Change({"balance": 2.125}, {"balance": "7.000"}))
    return pay, paid


async def test_a_card_and_its_receipt_are_in_the_shared_language(world):
    await world.start(top=INDONESIAN)
    card = await world.rita.proposes(PRICE)
    assert "Perlu persetujuan" in words(card)
    assert "1 dari admin" in words(card)
    await world.admin.clicks(card, "Setujui")
    assert "Selesai" in words(card)
    assert "Urungkan" in buttons(card)


async def test_what_one_person_sees_follows_their_locale(world):
    speaks(world, world.admin, "id-ID")
    speaks(world, world.sam, "id-ID")
    await world.start(rules('tools = "set_price"; approvers = "admins"; send_to = "dm"'))
    card = await world.rita.proposes(PRICE)
    await world.sam.clicks(card, "Approve")
    await world.admin.clicks(card, "Edit")
    await world.admin.open_home()
    assert "Needs approval" in words(card)
    assert "Perlu persetujuan" in words(world.admin.inbox)
    assert "Anda bukan penyetuju" in world.sam.whispers[-1]
    assert world.admin.form["title"]["text"] == "Sunting #1"
    assert "Menunggu Anda" in words(world.workspace.homes["UADMIN"])
    assert "keadaan bot" in await world.sam.runs("help")
    assert "how the bot is doing" in await world.rita.runs("help")


@pytest.mark.parametrize(
    ("locale", "setting", "button"),
    [
        ("en-GB", "", "Approve"),
        ("ja-JP", "", "Setujui"),
        ("en-US", "follow_slack_locale = false", "Setujui"),
    ],
)
async def test_a_direct_message_falls_back_to_the_shared_language(world, locale, setting, button):
    speaks(world, world.rita, locale)
    await world.start(top=f"{INDONESIAN}\n{setting}")
    assert button in buttons(await world.rita.proposes(PRICE, channel=world.rita.dm))


async def test_the_log_and_the_model_get_english(world):
    speaks(world, world.admin, "id-ID")
    await world.start(top=INDONESIAN)
    card = await world.rita.proposes(PRICE)
    await world.admin.clicks(card, "Setujui")
    await world.admin.runs("pause")
    await world.admin.clicks(card, "Urungkan")
    await world.admin.clicks(world.cards()[-1], "Tolak")
    await world.rita.proposes(call("refund_order", order_id=1003, amount=-1, reason="x"))
    _, log = await world.command("log", "export")
    assert "Input should be greater than 0" in json.dumps(world.result)
    assert "Input should be greater than 0" in log
    assert not any(word in log for word in ("Permintaan", "Harus", "dijeda", "aturan"))


@pytest.mark.parametrize("typed", ["berhenti", "Tolong hentikan!", "stop dulu", "please stop"])
async def test_stop_works_in_each_language(world, typed):
    await world.start(top=INDONESIAN)
    root = world.root_of(await world.rita.proposes(PRICE))
    await world.rita.asks(typed, thread=root)
    assert world.states == ["cancelled"]
    assert world.answers(root)[-1] == "Dihentikan. Ditarik: #1."


async def test_a_waiting_card_takes_the_new_language_when_it_is_next_drawn(world):
    await world.start()
    card = await world.rita.proposes(PRICE)
    await world.start(top=INDONESIAN)
    await world.admin.clicks(card, "Approve")
    assert "Selesai" in words(card)


async def test_a_number_that_could_be_misread_by_a_thousand_says_its_size(world):
    await world.start(top=INDONESIAN, tools=[payments()[0]])
    text = words(await world.rita.proposes(call("pay", amount="1.250")))
    assert "1.250 (sebagai angka: antara 1 dan 2)" in text
    assert "2.125 (sebagai angka: antara 2 dan 3)" in text
    assert "7.000 (sebagai angka: 7)" in text


async def test_a_form_takes_a_decimal_comma_and_refuses_what_reads_two_ways(world):
    speaks(world, world.rita, "id-ID")
    pay, paid = payments()
    await world.start(tools=[pay])
    card = await world.rita.proposes(call("pay", amount="5"))
    assert "Tulis 1250, atau 1,2500" in (await world.rita.edits(card, amount="1.250"))["amount"]
    assert "tanpa pemisah ribuan" in (await world.rita.submits(amount="1.250.000"))["amount"]
    assert not await world.rita.submits(amount="1250,5")
    await world.admin.clicks(card, "Approve")
    assert paid == [Decimal("1250.5")]


async def test_a_sheets_notes_are_translated_and_erased_with_it(world):
    await world.start(top=INDONESIAN)
    columns = {"sku": "SKU", "price": "Price"}
    sheet = call("apply_sheet", file="a.csv", tool="set_price", columns=columns)
    table = b"Price list\n\nSKU,Price\nKET-BLU,30\nKET-RED,banyak\n"
    card = await world.rita.proposes(sheet, files={"a.csv": table})
    assert "di atas judul kolom" in words(card)
    assert '"banyak" bukan angka' in words(card)
    asked = await world.admin.runs("forget URITA")
    await world.admin.runs(asked.split("`/askfirst ")[1].split("`")[0])
    assert world.rows("SELECT texts FROM revisions") == [(None,)]


async def test_a_default_and_an_edits_warning_say_their_size_too(world):
    @write_tool
    def pay(amount: Decimal, memo: str, fee: float = 2.125) -> None:
        """Pay."""

    await world.start(top=f"{INDONESIAN}\nfollow_slack_locale = false", tools=[pay])
    await world.rita.runs("run pay")
    assert "Jika kosong: 2.125 (sebagai angka: antara 2 dan 3)" in str(world.rita.form)
    card = await world.rita.proposes(call("pay", amount="1.250", memo="untuk 1.250 kg"))
    await world.rita.clicks(card, "Sunting")
    await world.rita.submits(amount="3")
    assert "masih menyebut 1.250 (sebagai angka: antara 1 dan 2)" in words(card)


@pytest.mark.parametrize(("amount", "warns"), [("1.250", True), ("12.50", False)])
async def test_the_log_in_slack_says_that_a_point_is_a_decimal_point(world, amount, warns):
    speaks(world, world.admin, "id-ID")
    await world.start(tools=[payments()[0]])
    await world.rita.proposes(call("pay", amount=amount))
    assert ("tanda desimal" in await world.admin.runs("log")) is warns
    assert "tanda desimal" in await world.admin.runs("call 1")  # Its preview has 2.125.


@pytest.mark.parametrize(("top", "count"), [("", ": 1,001"), (INDONESIAN, ": 1.001")])
async def test_a_sheets_count_of_rows_has_the_languages_mark(world, top, count):
    @write_tool
    async def tag(number: int) -> None:
        """Tag."""

    await world.start(top=top, tools=[tag])
    sheet = call("apply_sheet", file="n.csv", tool="tag", columns={"number": "n"})
    rows = "\n".join(map(str, ["n", *range(1_001)]))
    await world.rita.asks("tag them", sheet, files={"n.csv": rows.encode()})
    assert count in words(world.cards())
