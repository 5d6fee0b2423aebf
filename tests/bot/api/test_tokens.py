"""Personal tokens, and `askfirst call`."""

import asyncio
import json
import re
import signal
import socket

import pytest
from records import forget, stored

from askfirst import read_tool
from askfirst.bot.cli.call import call_tool
from clients import MAIL, PRICE, STOCK, TOKEN, Http, settings
from servers import reserved_port
from world import GENERAL, until, words

OPEN = "personal_tokens = true\n"
SLOW_WRITE = '''
import asyncio
from askfirst import write_tool

@write_tool(timeout=5)
async def slow() -> None:
    """Take long."""
    with open("runs", "a") as runs:
        runs.write("once")
    await asyncio.sleep(30)
'''


async def token_of(person, line="token"):
    return Http(person.world, re.search(r"askfirst_pat_\w+", await person.runs(line))[0])


async def is_accepted(api):
    await api.send("GET", "/v1/tools")
    return api.status == 200


async def test_a_token_is_shown_once_with_how_to_connect_and_only_its_hash_is_kept(world):
    await world.start(settings(OPEN + 'url = "https://ask.example.com"\npersonal_tools = "set_*"'))
    api = await token_of(world.sam)
    assert (
        "claude mcp add --transport http askfirst https://ask.example.com/mcp"
        in world.sam.whispers[-1]
    )
    assert await api.tools() == ["set_price"]
    await api.call("set_price", PRICE, reason=f"My token is {api.token}")
    await world.sam.asks(f"is {api.token} right?", "No idea.")
    assert "The program agent asked on behalf of <@USAM>" in words(world.sam.inbox)
    assert api.token not in await world.sam.runs("token list")
    assert api.token.encode() not in stored(world)
    assert api.token not in str([world.posted(), world.gemini.requests])


async def test_a_slow_reply_does_not_put_the_token_in_the_database(world, monkeypatch):
    monkeypatch.setattr("askfirst.bot.slack.commands.dispatch.ANSWER_SECONDS", 0)
    await world.start(settings(OPEN))
    api = await token_of(world.sam)
    assert await is_accepted(api)
    assert api.token.encode() not in stored(world)


@pytest.mark.parametrize("allowed", ["", 'personal_tokens = ["finance"]'])
async def test_only_those_whom_the_operator_allows_get_one(world, allowed):
    await world.start(settings(allowed))
    assert "not open to you" in await world.sam.runs("token")


@pytest.mark.parametrize("how", ["revoke", "admin", "expire", "forget", "role", "leave"])
async def test_a_token_ends(world, how):
    await world.start(settings('personal_tokens = ["finance"]'))
    api = await token_of(world.finn, "token new laptop 2h")
    await api.call("set_price", PRICE)
    assert "no such token" in await world.fay.runs("token revoke laptop#1")
    if how == "revoke":
        assert "withdrawn: 1" in await world.finn.runs("token revoke laptop")
    elif how == "admin":
        assert "laptop#1" in await world.admin.runs("token list all")
        await world.admin.runs("token revoke laptop#1")
    elif how == "forget":
        await forget(world, "UFINN")
    elif how == "role":
        world.workspace.groups["SFINANCE"].remove("UFINN")
    elif how == "leave":
        world.workspace.users["UFINN"].fields["deleted"] = True
    await world.later(minutes=121 if how == "expire" else 2)
    assert not await is_accepted(api)


async def test_a_short_limit_on_a_tokens_life_is_given_in_minutes(world):
    await world.start(settings(OPEN + '\ntoken_expires = "1h"'))
    assert "at most 60 minutes" in await world.sam.runs("token new a 2h")


async def test_a_new_token_of_the_same_name_is_another_client(world):
    await world.start(settings(OPEN))
    read = await (await token_of(world.sam, "token new a")).call("check_stock", STOCK)
    assert "You have a token called a" in await world.sam.runs("token new a")
    assert "at most 30 days" in await world.sam.runs("token new b 31d")
    await world.sam.runs("token revoke a")
    assert (await (await token_of(world.sam, "token new a")).get(read))["code"] == "not_found"


async def test_a_tokens_life_needs_a_unit_and_can_come_before_its_name(world):
    await world.start(settings(OPEN))
    assert "with a unit" in await world.sam.runs("token new laptop 7")
    assert "Your token *laptop*" in await world.sam.runs("token new 7d laptop")


async def test_a_token_that_was_found_is_revoked_by_its_text(world):
    await world.start(settings(OPEN))
    api = await token_of(world.sam)
    assert "no such token" in await world.fay.runs(f"token revoke {api.token}")
    assert "`agent#1` is revoked" in await world.admin.runs(f"token revoke {api.token}")
    assert not await is_accepted(api)
    assert api.token.encode() not in stored(world)


async def test_nobody_is_asked_about_a_write_for_after_the_token_expires(world):
    world.set_clock("2027-02-01T10:00")
    await world.start(settings(OPEN))
    api = await token_of(world.sam, "token new laptop 2d")
    late = await api.call("set_price", PRICE, run_at="2027-02-04T00:00Z")
    assert "This token expires at 2027-02-03T" in late["error"]
    await api.call("set_price", PRICE, run_at="2027-02-03T00:00Z")
    assert world.states == ["pending"]


async def script(world, tool, arguments, *options, **variables):
    variables = {"ASKFIRST_URL": world.bot.api_address, "ASKFIRST_TOKEN": TOKEN} | variables
    given = arguments if isinstance(arguments, str) else json.dumps(arguments)
    status, output = await world.command("call", tool, "--args", given, *options, **variables)
    return status, json.loads(output)


async def test_the_command_prints_json_and_has_an_exit_code_for_each_outcome(world):
    await world.start(settings(rules='[[rules]]\ntools = "delete_customer"\naction = "deny"'))
    outcomes = await asyncio.gather(
        script(world, "check_stock", STOCK),
        script(world, "set_price", PRICE, "--timeout", "0.1"),
        script(world, "delete_customer", {"customer_id": 1}),
        script(world, "check_stock", {}),
        script(world, "look_up_order", {"order_id": 1}),
        script(world, "check_stock", STOCK, ASKFIRST_TOKEN="wrong"),
        script(world, "check_stock", STOCK, ASKFIRST_URL="http://127.0.0.1:1"),
        script(world, "check_stock", "{sku"),
    )
    assert [(status, body.get("state") or body["code"]) for status, body in outcomes] == [
        *((0, "done"), (3, "pending"), (5, "refused"), (6, "invalid"), (7, "failed")),
        *((1, "unauthorized"), (1, "unreachable"), (2, "bad_request")),
    ]


async def test_the_command_waits_through_a_restart(world):
    text = settings(client=f'channel = "{GENERAL}"', port=reserved_port())
    await world.start(text)
    calling = asyncio.create_task(script(world, "email_send", MAIL, "--wait"))
    await until(lambda: world.bot.api_calls.waiters._waiting, 60)
    await world.start(text)
    await world.admin.clicks(world.cards()[0], "Approve")
    status, body = await calling
    assert (status, body["state"]) == (0, "done")


@pytest.mark.parametrize("key", ["", " a", "é", "a\nb"])
async def test_the_command_says_at_once_that_a_key_cannot_be_sent(world, key):
    await world.start(settings())
    status, body = await script(world, "check_stock", STOCK, "--key", key)
    assert status == 2
    assert "--key takes" in body["error"]


async def test_the_commands_timeout_bounds_a_call_that_needs_no_person(world):
    @read_tool
    async def slow() -> str:
        """Take long."""
        await asyncio.sleep(15)
        return "late"

    await world.start(settings(), tools=[slow])
    status, body = await script(world, "slow", {}, "--timeout", "0.1")
    assert (status, body["state"]) == (3, "running")


async def test_the_commands_timeout_holds_when_the_bot_never_answers(monkeypatch, capsys):
    monkeypatch.setattr("askfirst.bot.cli.call.GRACE_SECONDS", 0.01)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        monkeypatch.setenv("ASKFIRST_URL", f"http://127.0.0.1:{silent.getsockname()[1]}")
        monkeypatch.setenv("ASKFIRST_TOKEN", TOKEN)
        monkeypatch.setenv("no_proxy", "*")
        calling = asyncio.to_thread(call_tool, "slow", "{}", "", None, "k", False, 0.1)
        assert await asyncio.wait_for(calling, 60) == 1
    assert json.loads(capsys.readouterr().out)["code"] == "unreachable"


@pytest.mark.parametrize("path", ["/mcp", "/v1/"])
async def test_the_command_takes_the_address_with_a_route(world, path):
    await world.start(settings())
    status, _ = await script(world, "check_stock", STOCK, ASKFIRST_URL=world.bot.api_address + path)
    assert status == 0


async def test_an_interrupted_command_prints_the_key_with_which_to_go_on(world):
    await world.start(settings())
    process = await world.spawn(
        *("call", "set_price", "--args", json.dumps(PRICE), "--wait"),
        ASKFIRST_URL=world.bot.api_address,
        ASKFIRST_TOKEN=TOKEN,
    )
    await until(lambda: world.bot.api_calls.waiters._waiting, 60)
    process.send_signal(signal.SIGINT)
    printed = json.loads((await process.communicate())[0])
    assert process.returncode == 3
    again = await Http(world).call("set_price", PRICE, key=printed["key"])
    assert again["id"] == printed["id"]


async def test_the_command_says_unknown_when_the_bot_is_killed_during_its_write(world):
    (world.folder / "slow.py").write_text(SLOW_WRITE)
    source = '[sources.slow]\ntype = "python"\npath = "slow.py"\n'
    allowed = '[[rules]]\ntools = "slow"\nvia = "api"\naction = "allow"'
    world.configure(source + settings(rules=allowed, port=(port := reserved_port())))
    await world.run_process()
    variables = {"ASKFIRST_URL": f"http://127.0.0.1:{port}", "ASKFIRST_TOKEN": TOKEN}
    calling = asyncio.create_task(world.command("call", "slow", **variables))
    await until((world.folder / "runs").exists, 60)
    world.process.kill()
    await world.process.wait()
    await world.run_process()
    status, _ = await calling
    assert status == 8
    assert (world.folder / "runs").read_text() == "once"
