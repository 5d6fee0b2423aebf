"""The page sends what it drew, as Slack does, however out of date that is."""

import pytest
from block_kit import actions, beside, button, option, post
from browsing import become, click, redrawn, stalled
from playwright.async_api import expect

from askfirst.bot.demo.gemini.server import call
from world import GENERAL, until

MAIL = call("email_send", to="ada@example.com", subject="Seen", body="Hello")


@pytest.mark.parametrize("place", ["# general", "App Home"])
async def test_a_stalled_page_cannot_approve_a_revision_that_it_never_showed(world, screen, place):
    card = await world.rita.proposes(MAIL)
    await become(screen, "Omar Admin")
    await click(screen, place)
    shown = screen.locator("#home" if place == "App Home" else "#threads")
    await expect(shown).to_contain_text("subject: Seen")
    async with stalled(screen):
        await world.rita.edits(card, subject="Unseen")
        await world.admin.open_home()
        await click(shown, "Approve")
        await until(lambda: world.rows("SELECT 1 FROM audit WHERE event = 'click refused'"))
    assert world.states == ["pending"]
    assert world.smtp.mails == []

    await expect(shown).to_contain_text("subject: Unseen")
    await click(shown, "Approve")
    assert (await until(lambda: world.smtp.mails))[0]["Subject"] == "Unseen"


async def test_a_stalled_menu_sends_the_option_that_it_drew(world, screen):
    card = await world.rita.proposes(MAIL)
    await become(screen, "Omar Admin")
    await click(screen, "More options")
    await redrawn(screen)
    async with stalled(screen):
        await world.rita.edits(card, subject="Unseen")
        await click(screen, "Deny with a reason…")
        await until(lambda: world.admin.whispers)
    assert world.admin.form is None
    await expect(screen.locator(".menu")).to_be_hidden()


async def test_a_button_that_has_since_gone_is_still_the_bots_to_answer(world, screen):
    card = await world.rita.proposes(MAIL)
    await become(screen, "Omar Admin")
    await expect(screen.locator(".card")).to_be_visible()
    await redrawn(screen)
    async with stalled(screen):
        await world.rita.clicks(card, "Deny")
        await click(screen, "Approve")
        await until(lambda: world.admin.whispers)
    assert world.smtp.mails == []


async def test_buttons_of_one_label_each_send_their_own_ids_and_value(world, screen, accepted):
    menu = {"type": "overflow", "action_id": "more"}
    post(
        world,
        GENERAL,
        beside("<b>first</b>", button("View", "view", "1"), block_id="one"),
        beside("second", button("View", "view", "2")),
        actions(button("View", "a", "3"), button("View", "b", "4"), block_id="three"),
        beside("last", menu | {"options": [option("Skip", "5"), option("Skip", "6")]}),
    )
    await expect(screen.locator(".section").first).to_contain_text("<b>first</b>")
    for number in range(4):
        await screen.get_by_role("button", name="View").nth(number).click()
        await until(lambda sent=number: len(accepted) > sent)
    await click(screen, "More options")
    await screen.get_by_role("button", name="Skip", exact=True).last.click()
    await until(lambda: len(accepted) == 5)

    *clicks, chosen = (payload["actions"][0] for payload in accepted)
    assert [(c["block_id"], c["action_id"], c["value"]) for c in clicks] == [
        ("one", "view", "1"),
        ("+1", "view", "2"),
        ("three", "a", "3"),
        ("three", "b", "4"),
    ]
    assert chosen["selected_option"] == option("Skip", "6")


async def test_a_menu_stays_on_a_phones_screen_and_escape_closes_it(world, screen):
    await screen.set_viewport_size({"width": 320, "height": 560})
    await world.rita.proposes(MAIL)
    await click(screen, "More options")
    await expect(screen.locator(".menu")).to_be_in_viewport(ratio=1)
    await screen.keyboard.press("Escape")
    await expect(screen.locator(".menu")).to_be_hidden()


async def test_a_deleted_file_is_no_link(world, screen):
    message = post(world, GENERAL, actions(button("View", "view", "1")))
    message["files"] = [{"id": "F1", "mode": "tombstone"}]
    await expect(screen.locator("span.file")).to_have_text("This file was deleted.")
