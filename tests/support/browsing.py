"""What a person does on the demo's page."""

import asyncio
from contextlib import asynccontextmanager

from playwright.async_api import expect

expect.set_options(timeout=10_000)


async def click(where, label):
    await where.get_by_role("button", name=label, exact=True).first.click()


async def become(page, name):
    await page.get_by_role("radio", name=name).check()


async def type_in(page, text):
    await page.get_by_label("Message", exact=True).fill(text)
    await page.keyboard.press("Enter")


async def redrawn(page):
    """Wait until the page has drawn a state that it fetched after this call."""
    for _ in range(2):  # it asks again only when it has drawn the answer
        await page.wait_for_event("request", lambda request: "/state?" in request.url)


@asynccontextmanager
async def stalled(page):
    """Within the block, no new state reaches the page. What it sends still arrives."""
    is_held, is_over = asyncio.Event(), asyncio.Event()

    async def hold(route):
        is_held.set()
        await is_over.wait()
        await route.continue_()

    await page.route("**/state?*", hold)
    await asyncio.wait_for(is_held.wait(), 20)
    try:
        yield
    finally:
        is_over.set()
