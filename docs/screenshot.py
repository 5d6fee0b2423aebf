"""Regenerate docs/demo.png from the real demo: `make docs`."""

import asyncio
import os
import shutil
from pathlib import Path

from playwright.async_api import async_playwright, expect

from askfirst.bot.demo.launch import running_demo


async def main() -> None:
    os.environ.pop("GEMINI_API_KEY", None)
    async with running_demo(None, 0) as demo, async_playwright() as playwright:
        browser = await playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = await browser.new_page(
            viewport={"width": 1200, "height": 1500}, device_scale_factor=1.5
        )
        await page.goto(demo.url)

        async def approve_as(name: str) -> None:
            await page.get_by_role("radio", name=name).check()
            await page.get_by_role("button", name="Approve", exact=True).click()

        await page.get_by_role("button", name="A planted address").click()
        await approve_as("Finn Finance")
        await expect(page.get_by_text("Approved so far by")).to_be_visible()
        await page.get_by_role("radio", name="Omar Admin").check()
        thread = page.locator("#threads > *").first
        await thread.screenshot(path=Path(__file__).with_name("demo.png"), animations="disabled")
        await browser.close()


asyncio.run(main())
