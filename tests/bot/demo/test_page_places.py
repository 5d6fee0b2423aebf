"""App Home, scrolling, and what a reload of the page keeps."""

import pytest
from block_kit import actions, option, plain, post
from browsing import become, click, redrawn, type_in
from playwright.async_api import expect

from askfirst.bot.demo.gemini.server import call
from world import GENERAL, until

SCROLLED = "element => element.scrollTop"


def lines(word):
    return [{"type": "section", "text": plain(f"{word} {number}")} for number in range(45)]


def publish(world, word, *above):
    view = {"type": "home", "blocks": [*above, *lines(word)]}
    world.slack.api.call("views.publish", {"user_id": "URITA", "view": view})


async def test_app_home_opens_at_its_top_and_a_republish_does_not_move_it(world, screen, accepted):
    post(world, GENERAL, *lines("chat"))
    publish(world, "old")
    await expect(screen.get_by_text("chat 44")).to_be_in_viewport()
    await click(screen, "App Home")
    await expect(screen.get_by_text("old 0")).to_be_in_viewport()

    home = screen.locator("#home")
    await home.evaluate("element => element.scrollTop = 300")
    publish(world, "new")
    await expect(home).to_contain_text("new 0")
    assert await home.evaluate(SCROLLED) == 300

    await click(screen, "# general")
    await expect(screen.get_by_text("chat 44")).to_be_in_viewport()
    await click(screen, "App Home")
    assert await home.evaluate(SCROLLED) == 0


async def test_a_republish_leaves_a_menu_open_on_a_block_that_is_the_same(world, screen, accepted):
    menu = actions({"type": "overflow", "action_id": "more", "options": [option("Skip", "1")]})
    publish(world, "old", menu)
    await click(screen, "App Home")
    await click(screen, "More options")
    publish(world, "new", menu)
    await expect(screen.locator("#home")).to_contain_text("new 0")
    await expect(screen.locator(".menu")).to_be_visible()
    await click(screen, "Skip")
    sent = await until(lambda: [p for p in accepted if p["type"] == "block_actions"])
    assert sent[0]["view"]["id"] == world.workspace.homes["URITA"]["id"]


async def test_the_bot_hears_of_app_home_once_for_each_opening(world, screen, delivered):
    await click(screen, "App Home")
    await expect(screen.locator("#home")).to_contain_text("Waiting for you")
    await click(screen, "App Home")
    publish(world, "new")
    await redrawn(screen)
    await become(screen, "Omar Admin")
    await expect(screen.locator("#home")).to_contain_text("Health")
    await redrawn(screen)
    assert [(p["event"]["type"], p["event"]["user"]) for p in delivered] == [
        ("app_home_opened", "URITA"),
        ("app_home_opened", "UADMIN"),
    ]


async def test_a_new_message_does_not_move_someone_who_has_scrolled_back(world, screen):
    post(world, GENERAL, *lines("old"))
    await expect(screen.get_by_text("old 44")).to_be_in_viewport()
    await screen.locator("#scroller").evaluate("element => element.scrollTop = 100")
    post(world, GENERAL, *lines("new"))
    await expect(screen.locator("#threads")).to_contain_text("new 44")
    assert await screen.locator("#scroller").evaluate(SCROLLED) == 100
    await type_in(screen, "mine")
    await expect(screen.get_by_text("mine", exact=True)).to_be_in_viewport()


@pytest.mark.parametrize("width", [390, 320])
async def test_app_home_and_its_badge_fit_a_phone(page, width):
    await page.set_viewport_size({"width": width, "height": 640})
    await click(page, "Delete a customer")
    await expect(page.locator(".person").last.locator(".badge")).to_be_in_viewport(ratio=1)
    await become(page, "Omar Admin")
    badge = page.get_by_role("button", name="App Home").locator(".badge")
    await expect(badge).to_have_text("1")
    await expect(badge).to_be_in_viewport(ratio=1)
    await expect(page.locator(".person:has(:checked) .badge")).to_be_in_viewport(ratio=1)
    await click(page, "App Home")
    await expect(page.locator("#home")).to_contain_text("Dmitri Mockup")
    for part in ("html", "#places", "#home"):
        assert await page.locator(part).evaluate("element => element.scrollWidth") == width


async def test_a_plan_counts_once_in_the_badge(world, screen):
    mails = [call("email_send", to="ada@example.com", subject=word, body="Hi") for word in "AB"]
    await world.rita.proposes(*mails)
    await become(screen, "Omar Admin")
    await expect(screen.locator(".card")).to_be_visible()
    await expect(screen.get_by_role("button", name="App Home").locator(".badge")).to_have_text("1")


async def test_a_reload_keeps_the_persona_the_place_and_what_was_read(page):
    await click(page, "List products")
    await become(page, "Fay Finance")
    await expect(page.locator(".thumbs")).to_be_visible()
    await click(page, "App Home")
    await page.reload()
    await expect(page.get_by_role("radio", name="Fay Finance")).to_be_checked()
    await expect(page.locator("#home")).to_contain_text("Waiting for you")
    await expect(page.get_by_role("button", name="# support").locator(".badge")).to_be_hidden()
