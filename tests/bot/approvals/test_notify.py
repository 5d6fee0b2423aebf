"""What a card shows, and where its copies go."""

from askfirst.bot.demo.gemini.server import call
from askfirst.bot.demo.slack.workspace import Channel
from proposals import FINANCE, PRICE, TWO_OF_FINANCE
from world import buttons, words


async def test_a_quick_write_edits_its_card_once(world, monkeypatch):
    monkeypatch.setattr("askfirst.bot.approvals.notify.BRIEF_STATE_SECONDS", 3_600)
    await world.start()
    card = await world.rita.proposes(call("delete_customer", customer_id=4))
    await world.admin.clicks(card, "Approve")
    assert [method for method, _ in world.slack.calls].count("chat.update") == 1
    assert "Done" in words(card)
    assert world.rows("SELECT 1 FROM outbox") == []


async def test_copies_in_the_approvers_channel_and_the_thread_stay_in_step(world):
    world.workspace.add(Channel("CAPPROVALS", "approvals"))
    world.workspace.groups["SFINANCE"].append("USAM")
    await world.start(f'{FINANCE}quorum = 2\nsend_to = "CAPPROVALS"')
    card = await world.rita.proposes(PRICE)
    (copy,) = world.posted("CAPPROVALS")
    for step in (
        world.finn.edits(copy, price="31"),
        world.rita.clicks(card, "Accept edit"),
        world.finn.clicks(copy, "Approve"),
        world.fay.clicks(card, "Approve"),
    ):
        await step
        assert copy["blocks"] == card["blocks"]
    assert "Done" in words(copy)
    assert world.finn.inbox == []

    await world.finn.clicks(copy, "Undo")
    assert "asked to undo request #1" in words(world.cards(copy))


async def test_a_rule_can_send_the_card_to_each_approver_but_not_to_a_guest(world):
    world.workspace.groups["SFINANCE"].append("UGUEST")
    await world.start(f'{FINANCE}send_to = "dm"')
    await world.rita.proposes(PRICE)
    await world.fay.clicks(world.fay.inbox[0], "Deny")
    assert [buttons(card) for card in world.cards()] == [[], [], []]
    assert world.guest.inbox == []


async def test_approvers_who_cannot_see_where_it_was_asked_get_a_copy(world):
    world.workspace.add(Channel("CSECRET", "secret", {"URITA", "UFINN"}))
    await world.start(FINANCE)
    await world.rita.proposes(PRICE)
    assert len(world.cards()) == 1
    await world.rita.proposes(call("delete_customer", customer_id=1), channel="CSECRET")
    assert len(world.finn.inbox) == 0
    assert len(world.fay.inbox) == 1
    await world.rita.proposes(call("delete_customer", customer_id=2), channel=world.rita.dm)
    assert len(world.finn.inbox) == 1
    assert len(world.fay.inbox) == 2


async def test_if_the_bot_is_not_in_the_approvers_channel_they_are_asked_directly(world):
    world.workspace.add(Channel("CAPPROVALS", "approvals", has_bot=False))
    await world.start(f'{FINANCE}send_to = "CAPPROVALS"')
    await world.rita.proposes(PRICE)
    assert "Approve" in buttons(world.finn.inbox[0])


async def test_a_request_that_no_approver_can_be_shown_is_withdrawn(world):
    await world.start()
    world.workspace.channels[world.admin.dm].is_archived = True
    card = await world.rita.proposes(PRICE, channel=world.rita.dm)
    assert world.states == ["cancelled"]
    assert "could not be shown to an approver" in words(card)


async def test_the_card_says_what_for_whom_who_can_approve_the_votes_and_the_expiry(world):
    await world.start(TWO_OF_FINANCE)
    thread = await world.rita.asks("make the \u202eblue kettle cheaper", PRICE)
    (card,) = world.cards(thread)
    await world.finn.clicks(card, "Approve")
    for expected in (
        "<@URITA> asked:\nmake the ‹U+202E›blue kettle cheaper",
        "set_price Change one product's price.",
        "sku: KET-BLU (Blue kettle)\nprice: 30",
        "What changes\nprice: 34.99 → 30.00",
        "*Needs* 2 of finance: <@UFAY>, <@UFINN>\n*Approved so far by* <@UFINN>",
        "expires <!date^",
        f"/archives/CGENERAL/p{thread['ts'].replace('.', '')}",
    ):
        assert expected in words(card)
    assert buttons(card) == ["Approve", "Deny", "Edit"]


async def test_what_does_not_fit_is_behind_view_page_by_page(world):
    await world.start()
    body = "".join(f"line {n:05}\n" for n in range(4_000))
    card = await world.rita.proposes(call("email_send", to="a@example.com", subject="S", body=body))
    assert "cannot show everything" in words(card)
    assert "subject: S" in words(card)

    await world.admin.clicks(card, "View")
    seen = [world.admin.form]
    while "Next" in buttons(world.admin.form):
        await world.admin.clicks(world.admin.form, "Next")
        seen.append(world.admin.form)
    boxes = [b["elements"][1] for form in seen for b in form["blocks"] if words(b)[:4] == "body"]
    assert len(seen) > 2
    assert "".join(map(words, boxes)) == f'"{body}"'
