"""The manual's freeze, budget, owner's approval and morning report do what it says."""

from askfirst.bot.demo.gemini.server import call
from manual import examples
from proposals import PRICE, refund
from world import GENERAL, words


async def start_with(world, page, heading, at="2027-02-01T08:00", change=str):
    recipe = change(examples(f"docs/{page}.md", "toml", heading)[0])
    top, _, rest = recipe.partition("\n") if recipe.startswith("timezone") else ("", "", recipe)
    world.set_clock(at)
    await world.start(rest, top=top)


async def test_a_freeze(world):
    await start_with(world, "approvals", "A freeze", "2027-02-01T18:00+01:00")
    await world.rita.proposes(PRICE)
    assert "Changes are frozen" in world.result["error"]
    await world.admin.proposes(PRICE)
    urgent = call("set_price", sku="KET-BLU", price=30, askfirst_reason="INC-4")
    await world.admin.asks("INC-4: set the price", urgent)
    await world.admin.clicks(world.cards()[0], "Approve")
    await world.reaches("2027-02-02T08:00")
    await world.rita.proposes(refund(5))
    assert world.states == ["refused", "refused", "done", "pending"]


async def test_a_monthly_budget(world):
    await start_with(world, "approvals", "A monthly budget")
    is_own = []
    for day, amount in (("02-25", 99), ("02-25", 2), ("02-26", 98), ("02-28", 97), ("03-01", 96)):
        await world.reaches(f"2027-{day}T12:00")
        card = await world.rita.proposes(refund(amount))
        is_own.append("*Needs* the requester" in words(card))
        await world.rita.clicks(card, "Approve" if is_own[-1] else "Deny")
    assert is_own == [True, False, True, False, True]


async def test_an_owners_approval(world):
    for sql in (
        "CREATE TABLE accounts (id INTEGER PRIMARY KEY, name, company, owner_email, status)",
        "INSERT INTO accounts VALUES (1, 'A', 'acme', 'lena@example.com', 'open'), "
        "(2, 'B', 'acme', NULL, 'open')",
    ):
        world.rows(sql, "crm.db")

    def local(recipe):
        return recipe.replace("${CRM_URL}", "sqlite:///crm.db")

    await start_with(world, "approvals", "An owner's approval", change=local)
    card = await world.rita.proposes(call("crm_close_accounts", company="acme"))
    await world.admin.clicks(card, "Approve")
    assert world.states == ["pending"]
    await world.lena.clicks(card, "Approve")
    assert world.rows("SELECT DISTINCT status FROM accounts", "crm.db") == [("closed",)]

    recipe = local(examples("docs/approvals.md", "toml", "An owner's approval")[0])
    world.configure(recipe.replace("show =", "# show ="))
    assert "add it to the tool's show" in await world.admin.runs("reload")


async def test_a_morning_report(world):
    def local(recipe):
        return recipe.replace("C0456EFGH", GENERAL)

    await start_with(world, "schedules", "A morning report", change=local)
    world.replies.append("Nothing is low.")
    await world.reaches("2027-02-02T09:00+07:00")
    assert "Nothing is low." in words(world.posted(GENERAL))
    assert "Blue kettle" in words(world.rita.inbox)
