"""The demo's suggestions that involve the clock."""

from browsing import become, click
from playwright.async_api import expect


async def test_a_price_is_approved_for_later_and_can_be_cancelled(page):
    await click(page, "Approve now, run later")
    card = page.locator(".card")
    await expect(card).to_contain_text("not when it is approved")
    await become(page, "Finn Finance")
    await click(card, "Approve")
    await expect(card).to_contain_text("Approved for later")
    await click(card, "Deny")
    await expect(card).to_contain_text("Nothing ran")


async def test_a_schedule_is_made_and_answers_when_run_from_a_phone(page):
    await page.set_viewport_size({"width": 390, "height": 640})
    await click(page, "Make a schedule")
    await expect(page.locator(".card")).to_contain_text("At 09:00 on Monday")
    await click(page, "Approve")
    await click(page, "App Home")
    home = page.locator("#home")
    await expect(home).to_contain_text("how many blue kettles are in stock?")
    assert await home.evaluate("element => element.scrollWidth") == 390
    await click(home, "Run now")
    await click(page, "Direct message")
    await expect(page.locator("#threads")).to_contain_text("we have 12 of the blue kettle")


async def test_the_schedule_in_the_settings_runs_now(page):
    await click(page, "Run a schedule now")
    await expect(page.locator("#threads")).to_contain_text("From the schedule weekly_prices")
    await expect(page.locator("#threads table")).to_contain_text("Glass teapot")
