import asyncio

import pytest
from records import confirmation, forget, json_rows, stored

from askfirst import write_tool
from askfirst.bot.demo.gemini.server import call, text
from world import buttons, until, words

FINANCE = '[[rules]]\ntools = "refund_order"\napprovers = "finance"\n'


def refund(amount, reason="dented"):
    return call("refund_order", order_id=1003, amount=amount, reason=reason)


@write_tool
def pay(name: str) -> None:
    """Pay someone. The reply is always lost."""
    raise ConnectionError


async def start_paying(world):
    """The model's answers repeat nothing that it is told."""
    await world.start('[[rules]]\ntools = "pay"\napprovers = "finance"\n', tools=[pay])
    world.gemini.script = lambda _: [world.replies.popleft() if world.replies else text("Noted.")]


async def by_message(world):
    await world.rita.asks("pay Ada", call("pay", name="Ada"))


async def by_form(world):
    await world.rita.runs("run pay")
    await world.rita.submits(name="Ada")


async def by_sheet(world):
    proposal = call("apply_sheet", file="p.csv", tool="pay", columns={"name": "Name"})
    await world.rita.asks("pay them", proposal, files={"p.csv": b"Name\nAda\nBo\n"})


def forgettings(world):
    return world.rows("SELECT actor, requester FROM audit WHERE event = 'forgot'")


async def test_it_cancels_and_erases_one_person_and_the_chain_still_verifies(world, terminal):
    await world.start(FINANCE)
    thread = await world.rita.asks("zebra-words", refund(5, "zebra-reason"), "zebra-answer")
    await world.finn.clicks(world.cards()[0], "Approve")
    waiting = await world.rita.proposes(refund(6, "zebra-open"))
    theirs = await world.sam.proposes(refund(7, "okapi"))

    assert "Open requests cancelled: 1" in await forget(world, "<@URITA|rita>")

    assert b"zebra" not in stored(world)
    assert b"rita@example" not in stored(world)
    assert b"okapi" in stored(world)
    assert "zebra" not in words(world.cards())
    assert not buttons(waiting)
    assert buttons(theirs)
    row = json_rows(await terminal("log export --writes"))[0]
    assert (row["state"], row["approver_names"], row["erased"]) == ("done", "Finn Finance", True)
    await world.sam.asks("anyone?", "Yes.", thread=thread)
    assert world.answers(thread)[-1] == "Yes."
    assert "nothing of Rita Requester's" in await world.admin.runs("forget URITA")


async def test_it_says_how_much_goes_and_waits_for_an_admin_to_confirm(world):
    await world.start(FINANCE)
    await world.rita.asks("zebra", call("check_stock", sku="KET-BLU"), refund(5))
    await world.rita.asks("hello", "Hello.")

    question = await world.admin.runs("forget <@URITA|rita>")

    for count in ("answers: 2", "Reads: 1", "results: 1", "cancelled: 1"):
        assert count in question
    assert "Only admins" in await world.sam.runs(confirmation(question))
    assert "Nothing was erased" in await world.admin.runs("forget URITA confirm yes")
    assert b"zebra" in stored(world)
    await world.start(FINANCE)
    assert "has been erased" in await world.admin.runs(confirmation(question))
    assert forgettings(world) == [("UADMIN", "URITA")]


async def test_a_confirmation_holds_only_for_the_person_and_the_counts_that_were_shown(world):
    await world.start()
    for person in (world.rita, world.sam):
        await person.asks("hello", "Hello.")
    line = confirmation(await world.admin.runs("forget URITA"))
    assert "Nothing was erased" in await world.admin.runs(line.replace("URITA", "USAM"))
    await world.rita.asks("one more", "Yes.")

    again = await world.admin.runs(line)

    assert "answers: 2" in again
    assert forgettings(world) == []
    assert "has been erased" in await world.admin.runs(confirmation(again))


async def test_a_mistyped_id_erases_nothing_and_says_so(world, terminal):
    await world.start()
    await world.rita.asks("hello", "Hello.")
    for typed, answer in {
        "URITB": "no such person",
        "URITB confirm 123abc": "no such person",
        "USAM": "nothing of Sam Staff's",
        "@rita": "not a person",
        "URITA USAM": "not a person",
        "": "Name a person",
    }.items():
        assert answer in await world.admin.runs(f"forget {typed}")
    assert "no such person" in await terminal("log forget URITB --yes", status=1)
    assert forgettings(world) == []


async def test_someone_whom_slack_no_longer_knows_can_be_erased(world):
    await world.start()
    await world.rita.asks("zebra", "Hello.")
    del world.workspace.users["URITA"]
    await world.start()
    await forget(world, "URITA")
    assert b"zebra" not in stored(world)


async def test_it_waits_for_a_write_that_is_running(world):
    gate = asyncio.Event()

    @write_tool
    async def slow() -> None:
        """Take a while."""
        await gate.wait()

    await world.start(tools=[slow])
    await world.admin.hasty.click(await world.rita.proposes(call("slow")), "Approve")
    await until(lambda: world.states == ["running"])
    reply = await world.admin.hasty.command("CGENERAL", "/askfirst forget URITA")
    gate.set()
    assert "#1 is running" in words(reply)


async def test_erasing_an_editor_leaves_the_evidence_for_anothers_write(world, terminal):
    await world.start(FINANCE)
    card = await world.sam.proposes(refund(50))
    await world.finn.edits(card, amount="5")
    await world.fay.clicks(card, "Approve")
    await world.finn.asks("hello", "Hello.")
    await forget(world, "UFINN")
    (row,) = json_rows(await terminal("log export --writes --until today"))
    assert (row["arguments"]["amount"], row["edited_by"], row["erased"]) == ("5", "UFINN", False)


@pytest.mark.parametrize("label", ["It happened", "It did not"])
@pytest.mark.parametrize("asks", [by_message, by_form, by_sheet])
async def test_their_name_goes_from_an_outcome_that_they_recorded(world, terminal, asks, label):
    await start_paying(world)
    await asks(world)
    (card,) = world.cards()
    await world.finn.clicks(card, "Approve")
    await world.finn.clicks(card, label)
    states = world.states
    assert "Finn Finance recorded" in await terminal("log export --writes")

    assert "outcomes that they recorded: 1" in await forget(world, "UFINN")

    assert b"Finn" not in stored(world)
    assert "Finn" not in words(card)
    for options in ("", "--format csv", "--writes", "--writes --format csv"):
        assert "Finn" not in await terminal(f"log export {options}")
    assert world.states == states
    assert "nothing of Finn Finance's" in await world.admin.runs("forget UFINN")


async def test_an_outcome_that_someone_else_recorded_keeps_their_name(world):
    await start_paying(world)
    await by_message(world)
    (card,) = world.cards()
    await world.finn.clicks(card, "Approve")
    await world.fay.clicks(card, "It happened")
    await forget(world, "UFINN")
    assert "Fay Finance recorded that it happened." in words(world.cards())


async def test_a_name_that_an_earlier_version_left_behind_can_be_erased(world):
    await start_paying(world)
    await by_message(world)
    (card,) = world.cards()
    await world.fay.clicks(card, "Approve")
    await world.finn.clicks(card, "It happened")
    await forget(world, "UFINN")
    for table in ("calls", "writes"):
        world.rows(f"""UPDATE {table} SET reason = '{{"code":"recorded_done","name":"Finn"}}'""")
    await forget(world, "UFINN")
    assert "Finn" not in str(world.rows("SELECT reason FROM calls"))


async def test_their_reason_goes_from_the_card_that_they_denied(world):
    await start_paying(world)
    await by_message(world)
    (card,) = world.cards()
    await world.finn.clicks(card, "Deny with a reason…")
    await world.finn.submits(reason="zebra")
    assert "zebra" in words(card)
    await forget(world, "UFINN")
    assert "zebra" not in words(card)
    assert b"zebra" not in stored(world)


async def test_the_terminal_asks_first_and_the_cards_catch_up_at_the_next_start(world, terminal):
    await world.start(FINANCE)
    card = await world.rita.proposes(refund(5, "zebra"))
    await world.stop()
    assert "did not say yes" in await terminal("log forget URITA", typed="\n", status=1)
    assert "add --yes" in await terminal("log forget URITA", typed="", status=1)
    assert b"zebra" in stored(world)

    assert "cancelled: 1" in await terminal("log forget URITA", typed="y\n")

    assert "is left to erase" in await terminal("log forget URITA --yes")
    await world.start(FINANCE)
    assert b"zebra" not in stored(world)
    assert "zebra" not in words(card)
    assert forgettings(world) == [(None, "URITA")]


async def test_the_terminal_erases_beside_a_running_bot_only_on_postgres(world):
    await world.start(FINANCE)
    card = await world.rita.proposes(refund(5, "zebra"))
    status, output = await world.command("log", "forget", "URITA", "--yes")
    assert status == (0 if world.postgres else 1), output
    if world.postgres:
        await until(lambda: "zebra" not in words(card))
    else:
        assert "use /askfirst forget in Slack" in output


async def test_a_long_history_is_erased_in_batches_and_its_cards_are_redrawn(world, monkeypatch):
    monkeypatch.setattr("askfirst.storage.erasure._FEW", 1)
    monkeypatch.setattr("askfirst.storage.erasure.BATCH", 3)
    await world.start()
    cards = [await world.rita.proposes(call("set_price", sku="KET-BLU", price=n)) for n in (71, 72)]
    for card in cards:
        await world.admin.clicks(card, "Deny")
    asked = await world.admin.runs("forget URITA")
    await world.admin.runs(asked.split("`/askfirst ")[1].split("`")[0])
    assert world.rows("SELECT 1 FROM audit_content WHERE content LIKE '%KET-BLU%'") == []
    assert world.rows("SELECT DISTINCT text FROM turns") == [("",)]
    assert "KET-BLU" not in words(cards)


async def test_one_that_stops_half_way_is_in_the_log_and_can_be_finished(world, monkeypatch):
    monkeypatch.setattr("askfirst.storage.erasure._FEW", 1)
    await world.start()
    for _ in range(2):
        await world.rita.asks("zebra", "Hello.")
    with monkeypatch.context() as broken:
        broken.delattr("askfirst.storage.erasure.Erasure.of_person")
        await forget(world, "URITA")
    began = "SELECT actor, requester FROM audit WHERE event = 'began to forget'"
    assert world.rows(began) == [("UADMIN", "URITA")]
    assert forgettings(world) == []

    await forget(world, "URITA")
    assert b"zebra" not in stored(world)
