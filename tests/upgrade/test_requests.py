"""Single requests that the release stored go on, from the buttons that it posted."""

import json
import re

import pytest
from records import forget, stored

from askfirst.bot.demo.gemini.server import call
from world import GENERAL, buttons, until, words

SETTLING = {"It happened", "It did not"}


async def test_the_upgrade_itself_runs_nothing_and_posts_nothing(old):
    old.restore("everyday")
    before = len(old.world.workspace.messages)
    await old.start()
    await old.world.later(minutes=1)
    assert old.runs == []
    assert old.world.workspace.messages[before:] == []
    assert not old.world.gemini.requests


async def test_the_second_vote_runs_a_half_approved_write_once(old):
    await old.upgrade("everyday")
    world, card = old.world, old.posted("half approved")
    await world.fay.clicks(card, "Approve")
    await world.fay.clicks(card, "Approve")
    await world.fay.clicks(card, "Approve")
    (run,) = old.runs
    assert run["target"] == "acme"
    assert run["user"] == "URITA"
    assert run["approvers"] == ["UFAY", "UFINN"]
    assert run["call_id"] == old.number("half approved")
    assert run["key"] == old.key("half approved")
    assert "Receipt for acme." in words(old.card("half approved"))
    assert "Receipt for acme." in world.answers(world.root_of(card))[-1]


async def test_two_cards_proposed_together_run_in_order(old):
    await old.upgrade("everyday")
    world = old.world
    await world.finn.clicks(old.posted("second of two"), "Approve")
    assert old.runs == []

    await world.finn.clicks(old.posted("first of two"), "Approve")
    names = ("first of two", "second of two")
    assert old.targets == ["kettle", "mill"]
    assert [run["call_id"] for run in old.runs] == [old.number(name) for name in names]
    assert [run["key"] for run in old.runs] == [old.key(name) for name in names]
    assert "Receipt for kettle." in words(old.card("first of two"))
    assert "Receipt for mill." in words(old.card("second of two"))
    assert "Receipt for mill." in json.dumps(world.request)


async def test_approving_the_first_of_two_cards_does_not_approve_the_second(old):
    await old.upgrade("everyday")
    await old.world.finn.clicks(old.posted("first of two"), "Approve")
    assert old.targets == ["kettle"]
    await old.world.finn.clicks(old.posted("second of two"), "Approve")
    assert old.targets == ["kettle", "mill"]


async def test_editing_the_first_of_two_cards_voids_the_vote_on_the_second(old):
    await old.upgrade("everyday")
    world = old.world
    await world.finn.clicks(old.posted("second of two"), "Approve")
    await world.rita.edits(old.posted("first of two"), sku="cup")
    await world.finn.clicks(old.card("first of two"), "Approve")
    assert old.targets == ["cup"]
    assert "was edited" in words(old.card("second of two"))


async def test_denying_the_first_of_two_cards_warns_on_the_second(old):
    await old.upgrade("everyday")
    world, second = old.world, old.card("second of two")
    await world.finn.clicks(old.posted("second of two"), "Approve")
    await world.finn.clicks(old.posted("first of two"), "Deny")
    assert old.runs == []
    assert re.search(rf"#{old.number('first of two')}\b.*denied", words(second))

    await world.finn.clicks(old.posted("second of two"), "Approve")
    assert old.runs == [], "that button was drawn without the warning"
    await world.finn.clicks(second, "Approve")
    assert old.targets == ["mill"]


async def test_an_edited_card_runs_as_edited_and_the_card_before_it_is_void(old):
    await old.upgrade("everyday")
    world = old.world
    await world.fay.clicks(old.first_drawn("edited"), "Approve")
    await world.finn.clicks(old.posted("edited"), "Approve")
    assert old.runs == [], "the editor's vote waits for the requester"

    await world.rita.clicks(old.posted("edited"), "Accept edit")
    assert [(run["target"], run["value"]) for run in old.runs] == [("lamp", 650)]


async def test_an_old_vote_counts_once_an_edit_voids_it_and_cards_still_expire(old):
    await old.upgrade("everyday")
    world = old.world
    await world.finn.clicks(old.posted("half approved"), "Approve")
    assert old.runs == [], "Finn voted before the upgrade, and counts once"

    await world.rita.edits(old.posted("half approved"), account="apex")
    await world.fay.clicks(old.card("half approved"), "Approve")
    assert "apex" in words(old.card("half approved"))
    assert old.runs == [], "the edit voids the vote from before the upgrade"

    await world.later(hours=24)
    assert "Approve" not in buttons(old.card("edited"))
    assert "Approve" not in buttons(old.card("pending sheet"))


async def test_undo_works_from_an_old_receipt(old):
    await old.upgrade("everyday")
    world = old.world
    await world.rita.clicks(old.posted("done"), "Undo")
    await world.finn.clicks(world.cards()[-1], "Approve")
    assert old.targets == ["mug"]
    assert old.data["prices"]["mug"] == 500
    assert "Undo" not in buttons(old.card("done"))


async def test_an_unknown_outcome_holds_back_the_same_write_until_it_is_settled(old):
    await old.upgrade("everyday")
    world, card = old.world, old.card("unknown")
    await world.rita.proposes(call("pay", supplier="farm", amount=40))
    assert f"#{old.number('unknown')}" in world.result["error"]

    await world.fay.clicks(old.posted("unknown"), "It happened")
    assert not SETTLING & set(buttons(card))
    assert "Fay Finance" in words(card)
    assert old.runs == []


async def test_an_unknown_write_is_proposed_again_with_its_old_key(old):
    await old.upgrade("everyday")
    world = old.world
    await world.finn.clicks(old.posted("unknown"), "Propose again")
    assert old.runs == []
    await world.finn.clicks(world.cards()[-1], "Approve")
    assert [(run["target"], run["key"]) for run in old.runs] == [("farm", old.key("unknown"))]


async def test_a_second_try_from_before_the_upgrade_keeps_its_warning_and_its_key(old):
    await old.upgrade("everyday")
    world = old.world
    await world.sam.clicks(old.posted("second try"), "Approve")  # refused, so it is drawn again
    assert f"#{old.number('tried twice')}" in words(old.card("second try"))

    await world.finn.clicks(old.posted("second try"), "Approve")
    assert [run["key"] for run in old.runs] == [old.key("tried twice")]


async def test_a_private_request_stays_private(old):
    await old.upgrade("everyday")
    world, public = old.world, len(old.world.posted(GENERAL))
    await world.fay.clicks(old.posted("private"), "Approve")
    assert old.targets == ["Zebedee"]
    assert "Receipt for Zebedee." in words(world.rita.inbox[-1])
    assert world.posted(GENERAL)[public:] == []
    assert "Zebedee" not in words(world.posted(GENERAL))

    number = str(old.number("private"))
    for shown in (
        await world.admin.runs("log"),
        await old.terminal("log", "show", number),
        await old.terminal("log", "export", "--writes"),
    ):
        assert "set_salary" in shown
        assert not re.search(r"Zebedee|\b91234\b", shown)


async def test_ended_requests_keep_their_notes_and_cannot_be_approved_again(old):
    await old.upgrade("everyday")
    world = old.world
    notes = {
        "denied": "They were paid last week.",
        "settled": "Lena Lead recorded that it happened.",
        "done": "Receipt for mug.",
        "erased": "erased",
    }
    for name, note in notes.items():
        await world.finn.clicks(old.first_drawn(name), "Approve")  # refused, and drawn again
        assert note in words(old.card(name))
    assert len(world.finn.whispers) == len(notes)
    assert old.runs == []
    assert b"okapi" not in stored(world), "the erased person's supplier"


async def test_forgetting_the_person_who_settled_an_outcome_removes_their_name(old):
    await old.upgrade("everyday")
    world = old.world
    assert b"Lena Lead" in stored(world)
    await forget(world, "ULENA")
    assert b"Lena Lead" not in stored(world)
    assert "Lena Lead" not in words(old.card("settled"))


async def test_an_old_thread_goes_on_and_new_calls_are_numbered_after_the_old(old):
    await old.upgrade("everyday")
    world = old.world
    thread = world.root_of(old.posted("done"))
    card = await world.rita.proposes(call("reprice", sku="mug", cents=800), thread=thread)
    assert "Receipt for mug." in json.dumps(world.request), "the model is given the history"

    await world.finn.clicks(card, "Approve")
    (run,) = old.runs
    assert run["call_id"] > old.last_number
    assert f"#{run['call_id']}" in words(card)


async def test_work_that_was_acknowledged_before_the_stop_is_done_once(old):
    await old.upgrade("interrupted")
    world = old.world
    await until(lambda: world.cards(old.thread("never shown")))
    await until(lambda: set(buttons(old.card("running"))) >= SETTLING)  # and it is not run again
    await world.settle()
    runs = {run["target"]: run for run in old.runs}
    assert sorted(old.targets) == ["bowl", "mill", "north"]
    assert runs["mill"]["call_id"] == old.number("clicked"), "the stored click"
    assert runs["north"]["value"] == 100, "the submitted form"
    assert runs["north"]["call_id"] > old.last_number

    assert world.answers(old.thread("answered once")) == ["This answer reached Slack."]
    assert world.answers(old.thread("never answered")) == ["This answer never reached Slack."]
    (card,) = world.cards(old.thread("never shown"))
    await world.finn.clicks(card, "Approve")
    assert old.targets[3:] == ["farm"]


@pytest.mark.parametrize("is_denied", [False, True])
async def test_an_approved_write_stays_held_by_the_pause(old, is_denied):
    await old.upgrade("paused")
    assert old.runs == []
    if is_denied:
        await old.world.finn.clicks(old.posted("held"), "Deny")
    await old.world.admin.runs("resume")
    assert old.targets.count("mill") == (0 if is_denied else 1)
