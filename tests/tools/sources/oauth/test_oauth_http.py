"""OpenAPI and MCP sources with `oauth`, through the whole bot."""

import asyncio
import json

import pytest
import structlog
from fastapi.responses import RedirectResponse
from oauth_servers import Api, McpServer, source
from payments import outcomes, sheet_file

from askfirst.bot.demo.gemini.server import call
from askfirst.bot.runtime import logs
from askfirst.bot.runtime.redaction import Redactor
from manual import examples
from world import until, words

PAY, HISTORY = call("bank_pay", account="A", amount=5), call("bank_history")
COLUMNS = {"account": "Account", "amount": "Cents"}
only_api = pytest.mark.parametrize("bank", [Api], indirect=True)
only_mcp = pytest.mark.parametrize("bank", [McpServer], indirect=True)


@pytest.fixture(params=[Api, McpServer])
async def bank(request, issuer):
    async with request.param(issuer).serving() as service:
        yield service


def settings(bank, more="", **changes):
    return source("bank", f"{bank.settings}\n{more}", bank.issuer.table(**changes))


async def pay(world):
    await world.admin.clicks(card := await world.rita.proposes(PAY), "Approve")
    return card


async def approve_sheet(world, *accounts):
    apply = call("apply_sheet", file="p.csv", tool="bank_pay", columns=COLUMNS)
    files = sheet_file(*(f"{account},5" for account in accounts))
    root = await world.rita.asks("pay these", apply, files=files)
    await world.admin.clicks(world.cards(root)[0], "Approve")


def everything_told(world):
    kept = [world.rows(f"SELECT * FROM {table}") for table in ("audit", "calls", "writes")]
    return json.dumps([world.workspace.messages, world.gemini.requests, kept], default=str)


async def test_reads_and_writes_share_one_token(bank, issuer, world):
    await world.start(settings(bank))
    await world.rita.asks("who?", HISTORY)
    await pay(world)
    assert world.states == ["done", "done"]
    assert bank.paid == ["A"]
    assert set(bank.shown) == {issuer.tokens[0]}


async def test_no_token_is_told_to_anyone_not_even_one_from_before_a_reload(
    bank, issuer, world, capsys
):
    bank.quotes_token = True
    await world.start(settings(bank))
    logs.configure(world.bot.gate.runner.scrub)
    issuer.now += 3600
    await pay(world)
    await world.admin.runs("reload")
    await world.rita.asks("who?", HISTORY)
    assert world.result == {"output": {"callers": ["[secret]"] * 3}}

    bank.refuses_writes = True
    await pay(world)
    assert "[secret] is not valid" in world.result["error"]
    structlog.get_logger("askfirst").warning("a library wrote", tokens=issuer.tokens)
    told = everything_told(world) + capsys.readouterr().err
    assert "a library wrote" in told
    assert [token for token in issuer.tokens if token[:20] in told] == []


async def test_a_read_replaces_a_revoked_token(bank, issuer, world):
    await world.start(settings(bank))
    issuer.revoke_all()
    await world.rita.asks("who?", [HISTORY] * 5)
    assert set(world.states) == {"done"}
    assert len(issuer.tokens) == 2


async def test_a_write_that_meets_a_401_fails_and_is_not_sent_again(bank, issuer, world):
    await world.start(settings(bank))
    bank.refuses_writes = True
    await pay(world)
    assert world.states == ["failed"]
    assert bank.writes_received == 1

    bank.refuses_writes = False
    await pay(world)
    assert bank.paid == ["A"]
    assert bank.shown[-1] == issuer.tokens[1]


@only_mcp
async def test_the_check_before_a_write_replaces_a_revoked_token(bank, issuer, world):
    await world.start(settings(bank))
    issuer.revoke_all()
    await pay(world)
    assert world.states == ["done"]
    assert bank.writes_received == 1


@pytest.mark.parametrize("trouble", ["down", "silent"])
async def test_a_write_with_no_token_has_failed_and_was_not_sent(bank, issuer, world, trouble):
    await world.start(settings(bank, "timeout = 3"))
    await until(lambda: world.tools.get("bank_pay"))  # A busy machine may need a second try.
    card = await world.rita.proposes(PAY)
    issuer.goes_down()
    if trouble == "silent":
        issuer.answer = lambda request: asyncio.Event().wait()
    issuer.now += 3600
    await world.admin.clicks(card, "Approve")
    assert world.states == ["failed"]
    assert "No OAuth token" in words(card)
    assert bank.writes_received == 0


@only_mcp
async def test_a_token_that_runs_out_between_the_check_and_the_write_is_a_failure(
    bank, issuer, world, monkeypatch
):
    async def run_out(*_):
        issuer.goes_down()
        issuer.now += 3600

    monkeypatch.setattr("askfirst.tools.sources.mcp.source.Connection._require_unchanged", run_out)
    await world.start(settings(bank))
    assert "No OAuth token" in words(await pay(world))
    assert world.states == ["failed"]


async def test_an_outage_does_not_lose_the_answer_of_a_write_that_is_under_way(bank, issuer, world):
    release = asyncio.Event()
    bank.after_pay = release.wait
    await world.start(settings(bank))
    await world.admin.hasty.click(await world.rita.proposes(PAY), "Approve")
    await until(lambda: bank.paid)
    issuer.goes_down()
    issuer.now += 3600
    world.replies.append(HISTORY)
    await world.sam.hasty.say(world.sam.dm, "who?")
    await until(lambda: "failed" in world.states)
    release.set()
    await world.settle()
    assert world.states == ["done", "failed"]


async def test_a_source_that_starts_in_an_outage_says_why_and_recovers(bank, issuer, world):
    issuer.goes_down()
    await world.start(settings(bank))
    assert "answered 503" in await world.admin.runs("status")
    issuer.comes_back()
    await until(lambda: world.tools.get("bank_pay"))
    await pay(world)
    assert bank.paid == ["A"]


@pytest.mark.parametrize("how", ["reload", "restart"])
async def test_a_card_outlives_a_new_secret(bank, issuer, world, how):
    await world.start(settings(bank))
    card = await world.rita.proposes(PAY)
    issuer.secret = "the-new-secret"
    issuer.revoke_all()
    if how == "reload":
        world.configure(settings(bank, client_secret=issuer.secret))
        await world.admin.runs("reload")
    else:
        await world.start(settings(bank, client_secret=issuer.secret))
    await world.admin.clicks(card, "Approve")
    assert bank.paid == ["A"]


async def test_oauth_is_not_in_the_fingerprint(bank, issuer, world):
    await world.start(settings(bank))
    fingerprint = world.tools.get("bank_pay").fingerprint
    header = f'headers = {{ Authorization = "Bearer {issuer.tokens[0]}" }}'
    await world.start(f"[sources.bank]\n{bank.settings}\n{header}")
    assert world.tools.get("bank_pay").fingerprint == fingerprint


async def test_a_sheet_goes_on_across_refreshes(bank, issuer, world):
    async def take_an_hour():
        issuer.now += 3600

    bank.after_pay = take_an_hour
    await world.start(settings(bank))
    await approve_sheet(world, *"ABC")
    assert outcomes(world) == ["done"] * 3
    assert bank.writes_received == 3


async def test_a_sheet_waits_out_an_outage_and_loses_only_the_row_that_met_it(bank, issuer, world):
    async def break_once():
        if bank.paid == ["A"]:
            issuer.goes_down()
            issuer.now += 3600

    bank.after_pay = break_once
    await world.start(settings(bank))
    await approve_sheet(world, *"ABCDE")
    assert bank.paid == ["A"]

    issuer.comes_back()
    await until(lambda: world.tools.get("bank_pay"))
    await world.later(seconds=10)
    assert outcomes(world) == ["done", "failed", "done", "done", "done"]
    assert bank.paid == list("ACDE")


@only_api
async def test_a_redirect_does_not_take_the_token_to_another_host(bank, issuer, world):
    async with Api(issuer).serving() as other:
        bank.app.get("/away", operation_id="away")(lambda: RedirectResponse(other.url))
        await world.start(settings(bank))
        await world.rita.asks("go", call("bank_away"))
    assert "another host" in world.result["error"]
    assert other.shown == []


@only_api
async def test_a_description_on_another_host_is_fetched_without_the_token(bank, issuer, world):
    async with Api(issuer).serving() as other:
        await world.start(settings(bank, f'base_url = "{other.url}"'))
    assert set(bank.shown) == {""}


@only_api
async def test_a_preview_replaces_a_revoked_token_before_the_write(bank, issuer, world):
    bank.app.get("/balance", operation_id="balance")(lambda: {"balance": 9})
    await world.start(settings(bank, 'tools.pay = { preview = "balance" }'))
    card = await world.rita.proposes(PAY)
    issuer.revoke_all()
    await world.admin.clicks(card, "Approve")
    assert world.states == ["done"]
    assert bank.writes_received == 1


async def test_a_write_whose_preview_meets_an_outage_waits(bank, issuer, world):
    await world.start(settings(bank, 'tools.pay = { preview = "history" }'))
    card = await world.rita.proposes(PAY)
    issuer.goes_down()
    issuer.now += 3600
    await world.admin.clicks(card, "Approve")
    assert world.states == ["approved"]

    issuer.comes_back()
    await until(lambda: world.tools.get("bank_pay"))
    bank.shown.clear()  # so that the preview lists one token, as it did
    await world.later(seconds=10)
    assert bank.paid == ["A"]


@only_api
async def test_the_plug_in_of_the_docs_works(bank, issuer, world, monkeypatch):
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    exec(examples("docs/oauth.md", "py")[0], plug_in := {})
    given = plug_in["BankSettings"](type="bank", url=bank.url, oauth=issuer.table())
    await world.start(sources=[plug_in["Bank"]("bank", given, scrub := Redactor())])
    issuer.revoke_all()
    await world.rita.asks("who?", HISTORY)
    assert world.states == ["done"]
    assert scrub(" ".join(issuer.tokens)) == "[secret] [secret]"
