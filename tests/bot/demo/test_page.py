"""The demo, in real Chromium."""

import asyncio

import aiohttp
import pytest
from browsing import become, click, type_in
from playwright.async_api import expect

from askfirst.bot.cli import log
from askfirst.bot.demo.launch import running_demo
from clients import PRICE, over_mcp


async def test_the_main_job_changes_the_chat_the_inbox_and_the_log(page):
    await expect(page.locator("#banner")).to_contain_text("scripted")
    await click(page, "Check stock, then email")
    await click(page, "Approve")
    await expect(page.locator(".private")).to_contain_text("cannot approve your own request")

    await become(page, "Omar Admin")
    await expect(page.locator(".private")).to_have_count(0)
    await click(page, "Approve")
    await expect(page.locator("#inbox")).to_contain_text("to ada@example.com")
    await expect(page.locator(".markdown")).to_contain_text("we have 12 of the blue kettle")
    await expect(page.locator("#audit")).to_contain_text("approved #3 email_send · Omar Admin")


async def test_a_price_is_edited_accepted_approved_and_undone(page):
    teapot = page.locator("#shop tr", has_text="Glass teapot").first
    await click(page, "Change a price")
    await become(page, "Finn Finance")
    await click(page, "Edit")
    await page.get_by_label("price").fill("-1")
    await click(page, "Save")
    await expect(page.locator("dialog")).to_contain_text("greater than 0")
    await page.get_by_label("price").fill("21")
    await click(page, "Save")
    await expect(page.locator(".card")).to_contain_text("22.50 → 21.00")
    await click(page, "Approve")
    await become(page, "Rita Requester")
    await click(page, "Accept edit")
    await expect(teapot).to_contain_text("$21.00")

    await click(page, "Undo")
    await become(page, "Fay Finance")
    await click(page, "Approve")
    await expect(teapot).to_contain_text("$22.50")


async def test_a_cascade_is_shown_run_and_undone(page):
    ticket = page.locator("#shop tr", has_text="Dented grinder")
    await click(page, "A cascade, then Undo")
    await expect(page.locator(".card")).to_contain_text("attachments: 3 rows deleted")
    await become(page, "Omar Admin")
    await click(page, "Approve")
    await expect(ticket).to_have_count(0)
    await click(page, "Undo")
    await expect(page.locator(".card").last).to_contain_text("attachments: 3 rows added back")
    await become(page, "Finn Finance")
    await click(page, "Approve")
    await expect(ticket).to_have_count(1)


async def test_it_works_by_keyboard_alone_at_phone_width(page):
    async def tab_to(locator, key="Tab"):
        for _ in range(60):
            if await locator.evaluate("element => element === document.activeElement"):
                return
            await page.keyboard.press(key)
        pytest.fail(f"the keyboard cannot reach {locator}")

    await page.set_viewport_size({"width": 360, "height": 700})
    await tab_to(page.get_by_label("Message", exact=True))
    await page.keyboard.press("End")
    await page.keyboard.type("refund $12.50 on order 1001\n")
    await tab_to(page.get_by_role("button", name="Approve", exact=True), "Shift+Tab")
    assert await page.evaluate("document.documentElement.scrollWidth") == 360
    await page.keyboard.press("Enter")
    await expect(page.locator(".markdown")).to_contain_text("refunded $12.50 on order 1001")

    await tab_to(page.get_by_role("button", name="Behind the scenes"), "Shift+Tab")
    await page.keyboard.press("Enter")
    await expect(page.locator("#shop").get_by_text("$12.50")).to_be_visible()
    await tab_to(page.get_by_role("radio", name="Rita Requester"), "Shift+Tab")
    await page.keyboard.press("ArrowRight")
    await expect(page.locator("body")).to_have_attribute("data-me", "UFINN")


async def test_direct_messages_threads_commands_tables_and_app_home(page):
    await click(page, "A private look-up")
    await expect(page.locator("#threads")).to_contain_text("continued in a direct message")
    await click(page, "Direct message")
    await expect(page.locator(".markdown table")).to_contain_text("budi@example.com")
    await page.get_by_text("Reply", exact=True).click()
    await page.get_by_label("Reply in thread").fill("how many hand grinders do we have?")
    await page.keyboard.press("Enter")
    await expect(page.locator(".replies")).to_contain_text("we have 7 of the hand grinder")

    await click(page, "Delete a customer")
    await become(page, "Omar Admin")
    await type_in(page, "/askfirst log")
    await expect(page.locator(".private table")).to_contain_text("look_up_customer(private)")
    await click(page, "App Home")
    await click(page.locator("#home"), "Approve")
    await expect(page.get_by_role("button", name="App Home").locator(".badge")).to_be_hidden()
    await click(page, "# approvals")
    await expect(page.locator(".card")).to_contain_text("Dmitri Mockup")
    await click(page, "Skip 13 hours")
    await expect(page.locator("#threads")).to_contain_text("is still waiting")


async def test_markup_stays_text(page):
    markup = "<img src=x onerror=alert(1)> &amp; <!channel>"
    arguments = f'{{"to": "ada@example.com", "subject": "{markup}", "body": "{"long " * 900}END"}}'
    await type_in(page, f"@askfirst email_send {arguments}")
    await expect(page.locator(".card")).to_contain_text(f"subject: {markup}")
    await click(page, "View")
    await expect(page.locator("dialog")).to_contain_text("long END")
    await page.keyboard.press("Escape")
    await expect(page.locator("dialog")).to_be_hidden()
    await expect(page.locator("img")).to_have_count(0)


async def test_an_operator_tries_their_own_tools_and_rules(browser_page, world):
    page = browser_page
    await world.command("init")
    settings = world.folder / "askfirst.toml"
    rules = '[roles]\nleads = ["S123"]\n[[rules]]\nkind = "write"\napprovers = ["leads"]\n'
    settings.write_text(settings.read_text() + rules)
    async with running_demo(settings, 0) as demo:
        await page.goto(demo.url)
        await expect(page.locator("#banner")).to_contain_text("Your own tools really run")
        await type_in(page, "@askfirst set_status service=website status=down")
        await become(page, "Lead 2")
        await click(page, "Approve")
        await expect(page.locator(".markdown")).to_contain_text("website is now down")
        assert await log.verify(demo.log_settings)
    assert '"website": "down"' in (world.folder / "status_board.json").read_text()
    assert not (world.folder / "askfirst.db").exists()


async def test_other_sites_cannot_read_or_drive_it():
    action = {"as": "URITA", "do": "home"}
    async with running_demo(None, 0) as demo, aiohttp.ClientSession(demo.url) as session:

        async def status(method, path, **options):
            async with session.request(method, path, **options) as response:
                return response.status

        assert demo.url.startswith("http://127.0.0.1:")
        assert await status("POST", "/act", json=action, headers={"Origin": demo.url}) == 200
        assert await status("POST", "/act", json=action, headers={"Origin": "http://a.test"}) == 403
        assert await status("POST", "/act", data='{"as": "URITA", "do": "home"}') == 403
        assert await status("GET", "/state", headers={"Host": "rebound.test"}) == 403
        assert await status("GET", "/..%2Fsite.py") == 404
        assert await status("POST", "/act", json=[]) == 400
        async with session.get("/") as response:
            assert "frame-ancestors 'none'" in response.headers["Content-Security-Policy"]


async def test_a_sheet_a_chart_an_upload_and_a_thumb(page):
    await click(page, "Apply a price sheet")
    await expect(page.locator(".card")).to_contain_text("rows rejected: 2")
    await become(page, "Finn Finance")
    await click(page, "Approve")
    await expect(page.locator("#shop")).to_contain_text("$16.50")
    async with page.expect_download() as downloading:
        await page.get_by_role("link", name="outcomes.csv").click()
    assert "done,MUG-SET,16.50" in (await (await downloading.value).path()).read_text()

    await click(page, "Draw a chart")
    await expect(page.locator(".chart rect")).to_have_count(6)
    await click(page, "Bad answer")
    upload = {"name": "notes.txt", "mimeType": "text/plain", "buffer": b"Kettles sell well."}
    await page.locator("#compose").get_by_label("Attach files").set_input_files(upload)
    await type_in(page, "@askfirst sum up")
    await expect(page.locator(".markdown").last).to_contain_text("Kettles sell well.")


async def test_an_outside_agent_asks_and_its_write_is_approved_on_the_page(page, demo):
    async with over_mcp(demo.api_url, token=demo.api_token) as agent:
        calling = asyncio.create_task(agent.call_tool("set_price", PRICE))
        await become(page, "Finn Finance")
        await expect(page.locator(".card")).to_contain_text(
            "The program your-agent asked on behalf of"
        )
        await click(page, "Approve")
        assert (await calling).structured_content["state"] == "done"
