"""Sheets that the release stored go on, and caps stay used by what it counted."""

import pytest

from askfirst.bot.demo.gemini.server import call
from world import buttons, until, words


async def assert_room_under_the_cap(old, room):
    """A credit of `room` runs without a card, and no more does."""
    world = old.world
    card = await world.rita.proposes(call("credit", account="too much", amount=room + 1))
    assert "too much" not in old.targets
    await world.rita.clicks(card, "Deny")  # or it would use up the cap itself
    await world.rita.proposes(call("credit", account="just enough", amount=room))
    assert old.targets[-1:] == ["just enough"]


async def test_a_paused_sheet_resumes_with_the_keys_and_number_that_it_had(old):
    await old.upgrade("paused")
    assert old.runs == []
    await old.world.admin.runs("resume")

    key, number = old.key("sheet"), old.number("sheet")
    rows = [run for run in old.data["runs"] if run["call_id"] == number]
    assert [(run["target"], run["key"]) for run in rows] == [
        ("east", f"{key}-2"),  # before the upgrade
        ("west", f"{key}-4"),  # before the upgrade
        ("centre", f"{key}-6"),
        ("coast", f"{key}-7"),
    ]
    assert sorted(old.targets) == ["centre", "coast", "mill"]
    assert old.outcomes("sheet") == {
        2: "done",
        3: "rejected",
        4: "done",
        5: "rejected",
        6: "done",
        7: "done",
    }
    await assert_room_under_the_cap(old, 250 - 100 - (10 + 20 + 30 + 40))


async def test_a_paused_sheet_can_be_stopped_and_keeps_its_one_charge_to_the_cap(old):
    await old.upgrade("paused")
    await old.world.rita.clicks(old.posted("sheet"), "Stop")
    await old.world.admin.runs("resume")
    assert old.targets == ["mill"]
    outcomes = old.outcomes("sheet")
    assert [outcomes[row] for row in (2, 4, 6, 7)] == ["done", "done", "skipped", "skipped"]
    await assert_room_under_the_cap(old, 250 - 100 - (10 + 20 + 30 + 40))


async def test_a_pending_sheet_can_be_viewed_and_approved(old):
    await old.upgrade("everyday")
    world, card = old.world, old.posted("pending sheet")
    await world.finn.clicks(card, "View")
    assert "bowl" in words(world.finn.form)
    assert "No such product." in words(world.finn.form)

    await world.finn.clicks(card, "Approve")
    await world.fay.clicks(card, "Approve")
    key, number = old.key("pending sheet"), old.number("pending sheet")
    assert [(run["target"], run["value"], run["key"], run["call_id"]) for run in old.runs] == [
        ("cup", 110, f"{key}-2", number),
        ("bowl", 120, f"{key}-4", number),
    ]
    assert old.outcomes("pending sheet") == {2: "done", 3: "rejected", 4: "done"}
    assert len(world.gemini.requests) == 1, "the model is told of the sheet once"


@pytest.mark.parametrize(("button", "outcome"), [("It happened", "done"), ("It did not", "failed")])
async def test_a_sheets_unknown_row_can_be_settled(old, button, outcome):
    await old.upgrade("everyday")
    await old.world.finn.clicks(old.posted("unknown sheet"), button)
    assert old.outcomes("unknown sheet") == {2: "done", 3: outcome, 4: "done"}
    assert button not in buttons(old.card("unknown sheet"))
    assert old.runs == []


async def test_ended_sheets_still_show_each_rows_note(old):
    await old.upgrade("everyday")
    finn = old.world.finn
    await finn.clicks(old.posted("finished sheet"), "View")
    assert "Receipt for centre." in words(finn.form)
    assert '"lots" is not a number' in words(finn.form)
    await finn.clicks(old.posted("settled sheet"), "View")
    assert "Lena Lead recorded that it did not happen." in words(finn.form)


async def test_a_sheet_that_the_stop_cut_short_never_repeats_the_row_that_was_running(old):
    await old.upgrade("interrupted")
    await until(lambda: "It happened" in buttons(old.card("running sheet")))
    await old.world.settle()
    rows = [run["key"] for run in old.runs if run["tool"] == "reprice"]
    assert rows == [f"{old.key('running sheet')}-4"]
    assert old.outcomes("running sheet") == {2: "done", 3: "unknown", 4: "done"}


async def test_a_cap_stays_used_by_single_writes_and_a_sheet_until_its_period_ends(old):
    await old.upgrade("everyday")
    await assert_room_under_the_cap(old, 250 - 100 - 50 - (10 + 20 + 30))
    await old.world.later(hours=31 * 24)
    await assert_room_under_the_cap(old, 250)
