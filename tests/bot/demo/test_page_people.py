"""The page's personas, and mentioning them."""

from browsing import become, click, stalled, type_in
from playwright.async_api import expect

from askfirst.bot.demo.launch import running_demo
from world import MENTION, until


async def test_the_keyboard_picks_mentions_of_the_bot_and_of_people(world, screen):
    await screen.get_by_label("Message", exact=True).fill("")
    await screen.keyboard.type("@ask\nplease tell @f")
    await expect(screen.get_by_role("option").locator("b")).to_have_text(
        ["Finn Finance", "Fay Finance"]
    )
    await screen.keyboard.press("ArrowDown")
    await screen.keyboard.press("Tab")
    await screen.keyboard.press("Shift+Enter")
    await screen.keyboard.type("not @Fi")
    await screen.keyboard.press("Escape")
    await screen.keyboard.press("Enter")
    await expect(screen.locator(".root .mention")).to_have_text(["@askfirst", "@Fay Finance"])
    assert world.workspace.messages[0]["text"] == f"{MENTION} please tell <@UFAY> \nnot @Fi"
    await until(lambda: world.gemini.requests)


async def test_a_finger_picks_a_mention_for_a_command(world, screen, delivered):
    await screen.set_viewport_size({"width": 320, "height": 640})
    await screen.get_by_label("Message", exact=True).fill("/askfirst forget")
    await screen.get_by_role("button", name="Mention someone").tap()
    await expect(screen.get_by_role("listbox")).to_be_in_viewport(ratio=1)
    await screen.get_by_role("option", name="Sam Staff").tap()
    await expect(screen.get_by_role("listbox")).to_be_hidden()
    await screen.get_by_role("button", name="Send").tap()
    assert (await until(lambda: delivered))[0]["text"] == "forget <@USAM>"


async def test_the_picker_works_in_a_thread(world, screen):
    await type_in(screen, "hello")
    await screen.get_by_text("Reply", exact=True).click()
    await screen.get_by_label("Reply in thread").fill("@le")
    await screen.get_by_role("option", name="Lena Lead").click()
    await screen.keyboard.press("Enter")
    await expect(screen.locator(".replies .mention")).to_have_text("@Lena Lead")


async def test_no_two_personas_look_alike(page):
    avatars = page.locator("#people .avatar")
    await expect(avatars).to_have_text(["RR", "Fi", "Fa", "OA"])
    colours = await avatars.evaluate_all("all => all.map(a => getComputedStyle(a).backgroundColor)")
    assert len(set(colours)) == 4


async def test_a_persona_never_sees_what_was_for_the_last_one_alone(world, screen):
    await world.rita.runs("help")
    await expect(screen.locator(".private")).to_have_count(1)
    async with stalled(screen):
        await become(screen, "Sam Staff")
        await expect(screen.locator(".private")).to_have_count(0)


async def test_personas_and_roles_follow_a_reload_of_the_settings(browser_page, world):
    page, roles = browser_page, browser_page.locator(".who small")
    await world.command("init")
    settings = world.folder / "askfirst.toml"
    rule = settings.read_text() + '[[rules]]\nkind = "write"\napprovers = ["{0}"]\n'
    rule += '[roles]\n{0} = ["{1}"]\n'
    settings.write_text(rule.replace("{0}", "leads").replace("{1}", "U111"))
    async with running_demo(settings, 0) as demo:
        await page.goto(demo.url)
        await type_in(page, "@askfirst set_status service=website status=down")
        await expect(page.locator(".card")).to_contain_text("@Lead 1")
        await become(page, "Admin 1")
        settings.write_text(rule.replace("{0}", "owners").replace("{1}", "S222"))
        await type_in(page, "/askfirst reload")
        await expect(roles).to_have_text(["asks", "admins", "no role", "owners", "owners"])
        await become(page, "Owner 2")
        await expect(page.locator(".card")).to_contain_text("@Owner 2")
        await click(page, "Approve")
        await expect(page.locator(".markdown")).to_contain_text("website is now down")


async def test_the_shops_people_follow_a_reload_unless_it_is_refused(page, demo):
    settings, roles = demo.log_settings.with_name("askfirst.toml"), page.locator(".who small")
    edited = settings.read_text().replace('["SFINANCE"]', '["UFAY", "UOMAR"]')
    await become(page, "Omar Admin")
    settings.write_text(edited + '[sources.gone]\ntype = "python"\npath = "missing.py"\n')
    await type_in(page, "/askfirst reload")
    await expect(page.locator(".private")).to_contain_text("Nothing was changed")
    await expect(roles).to_have_text(["asks", "finance", "finance", "admins"])
    settings.write_text(edited)
    await type_in(page, "/askfirst reload")
    await expect(roles).to_have_text(["asks", "no role", "finance", "admins, finance"])
