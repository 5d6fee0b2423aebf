"""The demo's page in real Chromium."""

import shutil

import pytest
from playwright.async_api import async_playwright

from askfirst.bot.demo.launch import running_demo
from askfirst.bot.demo.loopback import serve
from askfirst.bot.demo.page_server import page_app
from askfirst.bot.demo.page_state import PageState, SkippingClock
from servers import require

CHROMIUM = next(
    filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None
)


@pytest.fixture(autouse=True)
def no_real_model(monkeypatch):
    monkeypatch.delenv("GEMINI_API_KEY", raising=False)


@pytest.fixture
async def browser_page():
    require(CHROMIUM, "chromium")
    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(executable_path=CHROMIUM)
        page = await browser.new_page(has_touch=True)
        trouble = []
        page.on("pageerror", lambda error: trouble.append(error))
        page.on("request", lambda r: r.url.startswith("http://127.0.0.1:") or trouble.append(r.url))
        page.on("console", lambda m: "Content Security" in m.text and trouble.append(m.text))
        yield page
        await browser.close()
    assert trouble == []


@pytest.fixture
async def demo(browser_page):
    async with running_demo(None, 0) as demo:
        yield demo


@pytest.fixture
async def page(browser_page, demo):
    """The page of the shop's demo."""
    await browser_page.goto(demo.url)
    return browser_page


@pytest.fixture
async def screen(browser_page, world):
    """The page as a window on `world`, where a test can act behind it. It opens as Rita."""
    await world.start()
    state = PageState(world.slack, world.bot, SkippingClock(), None, None, None, list)
    async with serve(page_app(state)) as url:
        await browser_page.goto(url)
        yield browser_page


@pytest.fixture
def delivered(world, monkeypatch):
    """The payloads that Slack has sent to the bot."""
    payloads, usual = [], world.slack.deliver

    async def deliver(kind, payload, retry=0):
        payloads.append(payload)
        return await usual(kind, payload, retry)

    monkeypatch.setattr(world.slack, "deliver", deliver)
    return payloads


@pytest.fixture
def accepted(world, monkeypatch):
    """The same, but acknowledged in the bot's place: for blocks that the bot did not draw."""
    payloads = []

    async def deliver(kind, payload, retry=0):
        payloads.append(payload)
        return {}

    monkeypatch.setattr(world.slack, "deliver", deliver)
    return payloads
