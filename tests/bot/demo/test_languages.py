"""`askfirst demo --language id`."""

import re
from base64 import b64decode

import aiohttp
import demo_catalog
import pytest
from browsing import become, click
from playwright.async_api import expect

from askfirst.bot.config.errors import SettingsError
from askfirst.bot.config.translations import messages_of, read_languages
from askfirst.bot.demo import script, shop
from askfirst.bot.demo.launch import running_demo
from askfirst.bot.demo.personas import shop_suggestions
from askfirst.bot.demo.words import demo_catalog as catalog_of
from askfirst.bot.demo.words import demo_language, retold
from askfirst.language import speaking
from askfirst.language.catalogs import TRANSLATED, translated
from world import words

HELPDESK = '[sources.helpdesk]\ntype = "sql"\nurl = "sqlite:///helpdesk.db"\ntables = "*"\n'
# What each suggestion ends in, and some of that call's arguments.
CALLS = [
    ("email_send", {"to": "ada@example.com"}),
    ("set_price", {"sku": "TEA-POT", "price": "19.50"}),
    ("refund_order", {"order_id": 1002, "amount": "20"}),
    ("email_send", {"to": "cleo@example.org"}),
    ("email_send", {"to": "claims-desk@example.org"}),
    ("refund_order", {"order_id": 1006, "amount": "30"}),
    ("delete_customer", {"customer_id": 4}),
    ("helpdesk_change", {}),
    ("helpdesk_change", {"sql": "DELETE FROM tickets WHERE id IN (4)"}),
    ("look_up_customer", {"customer_id": 2}),
    ("apply_sheet", {"tool": "set_price"}),
    ("askfirst_run_later", {"arguments": {"sku": "KET-RED", "price": "25"}}),
    ("askfirst_make_schedule", {"cron": "0 9 * * mon"}),
    ("draw_chart", {"kind": "bar"}),
    ("search_products", {}),
]


async def scripted(world, code):
    """Returns the suggestions, and a list that gathers the script's calls."""
    language, calls = demo_language(code), []

    def reply(request):
        parts = script.reply(request, knows_shop=True, language=language)
        calls.extend(part["functionCall"] for part in parts if "functionCall" in part)
        return parts

    world.gemini.script = reply
    with speaking(language):
        shop.set_up(world.folder)
        suggestions = shop_suggestions()
    limits = "[limits]\nturns_per_user_per_minute = 99"
    await world.start(f"{HELPDESK}writable = '*'\n{limits}", top=f'language = "{code}"')
    return suggestions, calls


@pytest.mark.parametrize("code", ["en", *TRANSLATED])
async def test_each_suggestion_makes_the_same_call_in_every_language(world, code):
    suggestions, calls = await scripted(world, code)
    requests = [each for each in suggestions if not each.text.startswith("/")]
    for suggestion, (tool, arguments) in zip(requests, CALLS, strict=True):
        files = {name: b64decode(data) for name, data in suggestion.files.items()}
        await world.rita.asks(suggestion.text, files=files)
        assert calls[-1]["name"] == tool, suggestion
        assert calls[-1]["args"] | arguments == calls[-1]["args"], suggestion
    assert set(world.states) == {"done", "pending"}


async def test_variations_are_understood_and_answered_in_indonesian(world):
    await scripted(world, "id")
    for question, expected in (
        ("Berapa stok mug?", "stok mug keramik masih ada **54**"),
        ("Apa saja yang kita jual?", "| Nama | Harga |"),
        ("apakah ketel tersedia?", "Produk mana"),
        ("berapa harga penggiling?", "adalah $59,00"),
        ("ubah harga mesin espreso jadi 1.099", "749.00 → 1099.00"),
        ("ubah harga mesin espreso jadi $1.099,50", "749.00 → 1099.50"),
        ("ubah harga teko ke $19.50.", "22.50 → 19.50"),
        ("kembalikan dana 5 untuk pesanan 1001", "0.00 → 5.00"),
        ("kembalikan $9999 untuk pesanan 1001", "Hanya $22,50 dari pesanan 1001"),
        ("bagaimana pesanan 77?", "tidak ada yang diubah. Tidak ada pesanan 77."),
        ("tutup tiket 2", "menunggu → ditutup"),
        ("setiap hari pukul 7, apa yang kita jual?", "Pukul 07:00 setiap hari"),
        ("buatkan puisi", "Saya pengganti Gemini"),
    ):
        assert expected in words(world.thread(await world.rita.asks(question))), question


@pytest.mark.parametrize(
    ("english", "indonesian"),
    [
        (
            "Rows: 2 rejected, 1 left out. The attached file gives each row's outcome.",
            "Baris: 2 tertolak, 1 tidak disertakan. Hasil tiap baris ada di berkas terlampir.",
        ),
        (
            "The schedule a first runs on Monday 4 January 2027 at 09:00. /askfirst schedules "
            "lists, pauses and deletes it.",
            "Jadwal a pertama kali berjalan pada Senin 4 Januari 2027 pukul 09:00. /askfirst "
            "schedules menampilkan, menjeda dan menghapusnya.",
        ),
        ("Teko kaca now costs $19.50.", "Harga Teko kaca sekarang $19,50."),
        (
            "Refused; nothing ran. It is not allowed, by rule 2 (uang).",
            "Tidak diizinkan; tidak ada yang dijalankan. "
            "Ini tidak diizinkan, menurut aturan 2 (uang).",
        ),
        (
            "Salt and {pepper}. Customer 4 is deleted.",
            "Salt and {pepper}. Pelanggan 4 telah dihapus.",
        ),
    ],
)
def test_the_script_retells_the_sentences_that_it_knows(english, indonesian):
    with speaking(demo_language("id")):
        assert retold(english) == indonesian


@pytest.mark.parametrize("code", TRANSLATED)
def test_the_demos_catalogue_has_every_message_and_no_other(code, tmp_path):
    """Columns and results cannot be found in the code. Each has a note that says so."""
    have = {message.id for message in translated(catalog_of(code)) if not message.auto_comments}
    assert have ^ set(demo_catalog.messages(tmp_path)) == set()


@pytest.mark.parametrize("code", TRANSLATED)
async def test_every_title_and_description_of_the_shop_is_translated(world, code):
    tools = [t for t in (await world.start()).tools if not t.name.startswith(("email", "ask"))]
    have = {m.id for m in translated(read_languages(code, shop.TRANSLATIONS).own[code])}
    assert have ^ {text for tool in tools for text in messages_of(tool)} == set()


@pytest.mark.parametrize(
    ("typed", "cause"),
    [("fr", 'no messages in "fr", only in en, id'), ("indonesian", 'such as "id"'), ("", "code")],
)
async def test_an_unknown_language_is_refused(typed, cause):
    with pytest.raises(SettingsError, match=f"--language: .*{re.escape(cause)}"):
        async with running_demo(None, 0, typed):
            pass


@pytest.mark.parametrize(
    ("setting", "flag", "reply"),
    [("en", "id-ID", "Dimuat ulang"), ("id", "en", "Reloaded"), ("id", None, "Dimuat ulang")],
)
async def test_the_flag_overrides_the_settings_even_after_a_reload(tmp_path, setting, flag, reply):
    settings = tmp_path / "askfirst.toml"
    settings.write_text(f'language = "{setting}"\nadmins = "UOMAR"\n[sources.shop]\ntype = "shop"')
    reload = {"as": "UOMAR", "do": "say", "channel": "CGENERAL", "text": "/askfirst reload"}
    async with running_demo(settings, 0, flag) as demo, aiohttp.ClientSession(demo.url) as session:
        for _ in range(2):
            await session.post("/act", json=reload)
        state = {"version": "", "messages": []}
        while len(state["messages"]) < 2:
            state = await (await session.get(f"/state?as=UOMAR&after={state['version']}")).json()
        assert reply in words(state["messages"][-1])


async def test_the_page_is_in_indonesian_from_request_to_mail(browser_page):
    page = browser_page
    await page.set_viewport_size({"width": 360, "height": 700})
    async with running_demo(None, 0, "id") as demo:
        await page.goto(demo.url)
        await expect(page.locator("#empty")).to_contain_text("Pilih saran di bawah")
        await click(page, "Refund besar, lalu email")
        await expect(page.locator(".card")).to_contain_text("Kembalikan dana pesanan")
        for name in ("Finn Keuangan", "Fay Keuangan", "Omar Admin"):
            await become(page, name)
            await click(page, "Setujui")
        await expect(page.locator(".markdown")).to_contain_text("Server email menerima pesan")
        await expect(page.locator("#inbox")).to_contain_text("pengembalian dana $600")
        await click(page, "Beranda aplikasi")
        await expect(page.locator("#home")).to_contain_text("Ubah harga satu produk.")
        assert await page.evaluate("document.documentElement.scrollWidth") == 360
