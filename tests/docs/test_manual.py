"""The docs say what is so."""

import re
import runpy

import pytest

from askfirst import read_tool, write_tool
from askfirst.bot.config.loader import load
from askfirst.bot.demo.gemini.server import call
from askfirst.tools.sources.python.source import load_file, tools_in
from manual import PAGES, ROOT, examples
from world import words


@read_tool
def look_up_salary(name: str) -> str:
    """Return one person's salary."""
    return "51,234"


@write_tool
def restart_service(service: str) -> None:
    """Restart one service."""


async def start_with(world, heading, *tools):
    (recipe,) = examples("docs/approvals.md", "toml", heading)
    roles, _, rules = recipe.removeprefix("[roles]").partition("\n\n")
    await world.start(rules, roles="" if "finance" in roles else roles, tools=tools)


def test_the_settings_reference_is_up_to_date():
    reference = runpy.run_path(str(ROOT / "docs/reference.py"))
    assert reference["page"]() == reference["PAGE"].read_text(), "run `make docs`"


def anchors(page):
    """As GitHub makes them."""
    prose = re.sub(r"(?s)```.*?```", "", page.read_text())
    headings = re.findall(r"(?m)^#+ (.+)", prose)
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_a_file_and_a_heading(page):
    links = re.findall(r'(?:\]\(|src=")(?!https:)([^)#"]*)#?([^)"]*)', page.read_text())
    for name, anchor in links:
        target = page.parent / name if name else page
        assert target.exists()
        assert not anchor or anchors(target).count(anchor) == 1, f"{name}#{anchor}"


def test_the_readme_lists_every_page():
    listed = re.findall(r"\]\(([^)#]+\.md)", (ROOT / "README.md").read_text())
    assert {ROOT / name for name in ("README.md", *listed)} == set(PAGES)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_load(page, tmp_path):
    if page.name == "CONTRIBUTING.md":
        return  # Its example is a package, which test_plugins.py installs.
    for code in examples(page, "python"):
        (tmp_path / "tools.py").write_text(code)
        assert tools_in(load_file(tmp_path / "tools.py", "example"))
    for settings in examples(page, "toml"):
        top = "" if "admins =" in settings else 'admins = ["UADMIN"]\n'
        source = "" if "[sources." in settings else '\n[sources.shop]\ntype = "shop"'
        (tmp_path / "askfirst.toml").write_text(top + settings + source)
        variables = dict.fromkeys(re.findall(r"\$\{(\w+)", settings), "sqlite:///a-secret")
        assert load(tmp_path / "askfirst.toml", variables).settings.sources


async def test_the_tool_file_reads_writes_and_undoes(world):
    (world.folder / "tools.py").write_text(examples("docs/tools.md", "python")[0])
    await world.start(examples("docs/tools.md", "toml")[0])
    card = await world.rita.proposes(call("set_seats", account="acme", seats=12))
    assert "seats: 10 → 12" in words(card)
    await world.admin.clicks(card, "Approve")
    await world.rita.clicks(card, "Undo")
    await world.admin.clicks(world.cards()[-1], "Approve")
    await world.rita.proposes(call("count_seats", account="acme"))
    assert world.states == ["done"] * 3
    assert world.result == {"output": 10}


async def test_tiered_refunds(world):
    await start_with(world, "Tiered refunds")
    needs = []
    for amount in (25, 15, 1, 600):
        proposal = call("refund_order", order_id=1003, amount=amount, reason="dented")
        needs += re.findall(r"\*Needs\* ([^:]+)", words(await world.rita.proposes(proposal)))
    assert needs == ["the requester", "the requester", "1 of finance", "2 of finance"]


async def test_an_hr_only_look_up(world):
    world.workspace.groups["SHR"] = ["ULENA"]
    await start_with(world, "An HR-only look-up", look_up_salary)
    await world.rita.asks("salary?", "I cannot.")
    assert "look_up_salary" not in world.offered
    thread = await world.lena.asks("salary?", call("look_up_salary", name="Sam"))
    assert "51,234" in words(world.lena.inbox)
    assert "51,234" not in words(world.thread(thread))


async def test_an_on_call_restart(world):
    world.workspace.groups["SONCALL"] = ["ULENA", "USAM"]
    await start_with(world, "An on-call restart", restart_service)
    for service in ("web", "web", "mail", "web"):
        card = await world.lena.proposes(call("restart_service", service=service))
    assert world.states == ["done", "done", "done", "pending"]
    assert "Needs approval" in words(world.sam.inbox)
    await world.later(minutes=6)
    await world.admin.clicks(card, "Approve")
    assert world.states[-1] == "done"
