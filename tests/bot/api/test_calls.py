"""An outside call passes the same gate, and never runs twice."""

import asyncio

import pytest
from records import forget, json_rows, stored

from askfirst import read_tool
from askfirst.bot.demo.gemini.server import call
from clients import MAIL, OTHER_TOKEN, PRICE, REFUND, STOCK, Http, settings
from proposals import price
from world import GENERAL, buttons, until, words

IN_GENERAL = f'channel = "{GENERAL}"'


def rule(tool, body):
    return f'[[rules]]\ntools = "{tool}"\n{body}\n'


@pytest.fixture
def api(world):
    return Http(world)


async def asked(world, api, *arguments, **options):
    """The call, and its card."""
    answer = await api.call(*arguments, **options)
    await world.settle()
    return answer, next(iter(world.cards()), None)


async def test_a_free_read_answers_at_once_and_says_nothing_in_slack(world, api):
    await world.start(settings())
    answer = await api.call("check_stock", STOCK)
    assert api.status == 200
    assert answer["state"] == "done"
    assert answer["output"]["in_stock"] == 12
    await world.settle()
    assert world.posted() == []


async def test_a_write_waits_on_a_card_that_names_the_program(world, api):
    await world.start(settings(client=IN_GENERAL))
    answer, card = await asked(world, api, "set_price", PRICE, reason="<!channel> *says* so")
    assert (api.status, answer["state"]) == (202, "pending")
    assert card["channel"] == GENERAL
    assert "helpdesk asked on behalf of <@URITA>. Its reason, in its own words:" in words(card)
    assert "*says* so" in words(card)
    waiting = asyncio.create_task(api.get(answer, wait=30))
    await world.rita.clicks(card, "Approve")
    assert "your own request" in world.rita.whispers[-1]
    await world.admin.clicks(card, "Approve")
    assert (await waiting)["state"] == "done"
    assert price(world) == 3000
    assert not world.gemini.requests
    [row] = json_rows((await world.command("log", "export", "--writes", "--format", "jsonl"))[1])
    assert (row["via"], row["client"], row["words"]) == ("api", "helpdesk", "<!channel> *says* so")


async def test_by_default_its_card_goes_to_its_person_and_to_the_approvers(world, api):
    await world.start(settings())
    await asked(world, api, "set_price", PRICE)
    assert {card["channel"] for card in world.cards()} == {world.rita.dm, world.admin.dm}


async def test_a_denial_and_an_edit_go_back_to_the_program(world, api):
    await world.start(settings(client=IN_GENERAL))
    answer, card = await asked(world, api, "set_price", PRICE)
    await world.admin.edits(card, price="31")
    assert (await api.get(answer))["edited_args"]["price"] == "31"
    await world.admin.clicks(card, "Deny with a reason…")
    await world.admin.submits(reason="Too cheap")
    denied = await api.get(answer)
    assert denied["state"] == "denied"
    assert "Too cheap" in denied["error"]
    assert (await api.call("set_price", PRICE))["id"] == answer["id"]


@pytest.mark.parametrize(
    ("via", "state"),
    [("", "pending"), ('via = "api"', "done"), ('via = ["slack"]', "refused")],
)
async def test_only_a_rule_that_names_api_frees_a_programs_write(world, api, via, state):
    await world.start(settings(rules=rule("set_price", f'action = "allow"\n{via}')))
    answer, card = await asked(world, api, "set_price", PRICE)
    assert answer["state"] == state
    if state == "pending":
        await world.rita.clicks(card, "Approve")
        assert price(world) == 3000


async def test_a_rule_for_programs_does_not_apply_in_slack(world):
    await world.start(settings(rules=rule("set_price", 'action = "allow"\nvia = "api"')))
    await world.rita.proposes(call("set_price", **PRICE))
    assert world.states == ["refused"]


@pytest.mark.parametrize(
    ("client", "channels", "state"),
    [("", "dm", "refused"), ("", GENERAL, "refused"), (IN_GENERAL, GENERAL, "done")],
)
async def test_channels_match_only_what_the_operator_set(world, api, client, channels, state):
    only = rule("check_stock", f'action = "allow"\nchannels = "{channels}"')
    await world.start(settings(client=client, rules=only))
    assert (await api.call("check_stock", STOCK))["state"] == state


async def test_a_private_tool_needs_a_rule_that_names_api_and_stays_private(world, api):
    private = rule("look_up_customer", 'action = "allow"\nprivate = true')
    await world.start(settings(client=IN_GENERAL, rules=private))
    assert "look_up_customer" not in await api.tools()
    assert (await api.call("look_up_customer", {"customer_id": 2}))[
        "code"
    ] == "private_from_program"

    opened = rule("look_up_customer", 'via = "api"\napprovers = "requester"')
    await world.start(settings(client=IN_GENERAL, rules=private + opened))
    answer, card = await asked(world, api, "look_up_customer", {"customer_id": 2})
    assert (api.status, card["channel"]) == (202, world.rita.dm)
    await world.rita.clicks(card, "Approve")
    assert (await api.get(answer))["output"]["name"] == "Budi Contoh"
    assert "Budi" not in words(world.posted())
    assert "Budi" not in (await world.command("log", "export"))[1]


async def test_a_client_has_only_its_tools_and_learns_of_no_others(world, api):
    await world.start(settings(client='tools = ["*_stock", "set_price"]'))
    assert sorted(await api.tools()) == ["check_stock", "set_price"]
    for tool in ("refund_order", "refund_orders", "search_tools", "apply_sheet"):
        answer = await api.call(tool, REFUND)
        assert answer["code"] == "no_such_tool"
        assert "Did you mean" not in answer["error"]


async def test_a_request_ends_if_its_client_loses_the_tool(world, api):
    await world.start(settings(client=IN_GENERAL))
    answer, card = await asked(world, api, "set_price", PRICE)
    world.configure(settings(client='tools = "check_stock"'))
    await world.admin.runs("reload")
    await world.admin.clicks(card, "Approve")
    assert (await api.get(answer))["code"] == "client_removed"


async def test_a_client_sees_only_its_own_calls(world, api):
    await world.start(settings())
    answer = await api.call("set_price", PRICE, key="k")
    await world.rita.proposes(call("check_stock", **STOCK))
    other = Http(world, OTHER_TOKEN)
    for method in ("GET", "DELETE"):
        await other.send(method, f"/v1/calls/{answer['id']}")
        assert other.status == 404
    await api.get({"id": 2})
    assert api.status == 404
    assert (await other.call("email_send", MAIL, key="k"))["state"] == "pending"


async def test_someone_who_has_left_takes_their_clients_with_them(world, api):
    await world.start(settings(client=IN_GENERAL))
    _, card = await asked(world, api, "set_price", PRICE)
    world.workspace.users["URITA"].fields["deleted"] = True
    await world.later(minutes=2)
    await api.call("check_stock", STOCK)
    assert api.status == 401
    await world.admin.clicks(card, "Approve")
    assert world.states == ["refused"]


async def test_the_same_key_is_the_same_call_through_races_restarts_and_days(world, api):
    await world.start(settings(client=IN_GENERAL))
    answers = await asyncio.gather(*(api.call("email_send", MAIL, key="k") for _ in range(8)))
    assert {answer["id"] for answer in answers} == {1}
    await world.start(settings(client=IN_GENERAL))
    await world.admin.clicks(world.cards()[0], "Approve")
    await world.later(hours=48)
    assert (await api.call("email_send", MAIL, key="k"))["state"] == "done"
    assert api.headers["Idempotent-Replayed"] == "true"
    assert len(world.smtp.mails) == 1

    refusal = await api.call("email_send", MAIL | {"body": "Other"}, key="k")
    assert (api.status, refusal["code"]) == (409, "key_reused")
    assert (await api.call("email_send", MAIL, key="new"))["state"] == "pending"


async def test_without_a_key_a_repeat_finds_the_call_for_ten_minutes(world, api):
    await world.start(settings(rules=rule("delete_customer", 'action = "allow"\nvia = "api"')))
    first = await api.call("delete_customer", {"customer_id": 4})
    await world.later(minutes=9)
    again = await api.call("delete_customer", {"customer_id": 4})
    assert (again["id"], again["state"]) == (first["id"], "done")
    assert "new Idempotency-Key" in again["note"]
    await world.later(minutes=2)
    assert (await api.call("delete_customer", {"customer_id": 4}))["state"] == "failed"


async def test_several_calls_are_one_plan(world, api):
    await world.start(settings(client=IN_GENERAL))
    calls = ("refund_order", REFUND), ("email_send", MAIL)
    plan = await api.plan(*calls, key="k")
    assert api.status == 202
    await world.settle()
    [card] = world.cards()
    await world.admin.clicks(card, "Approve")
    done = await api.send("GET", f"/v1/plans/{plan['id']}?wait=5")
    assert [each["state"] for each in (done, *done["calls"])] == ["done"] * 3
    assert await api.plan(*calls, key="k") == done
    await api.plan(calls[0], key="k")
    assert api.status == 409


async def test_one_bad_call_spoils_a_plan_and_a_read_has_no_place_in_one(world, api):
    await world.start(settings())
    spoilt = await api.plan(("email_send", MAIL), ("set_price", {"sku": 1}))
    assert [each["state"] for each in (spoilt, *spoilt["calls"])] == [
        "invalid",
        "refused",
        "invalid",
    ]
    assert "only writes" in (await api.plan(("email_send", MAIL), ("check_stock", STOCK)))["error"]


async def test_a_program_withdraws_its_request_until_it_has_run(world, api):
    await world.start(settings(client=IN_GENERAL))
    plan = await api.plan(("refund_order", REFUND), ("email_send", MAIL))
    for _ in range(2):
        assert (await api.send("DELETE", f"/v1/calls/{plan['id']}"))["state"] == "cancelled"
    await world.settle()
    assert world.states == ["cancelled", "cancelled"]
    assert "The program withdrew it" in words(world.cards()[0])
    read = await api.call("check_stock", STOCK)
    assert (await api.send("DELETE", f"/v1/calls/{read['id']}"))["code"] == "too_late"


async def test_a_pause_and_a_cap_hold(world, api):
    capped = rule("email_send", 'action = "allow"\nvia = "api"\ncap = { max = 1, period = "1d" }')
    await world.start(settings(rules=capped))
    await world.admin.runs("pause")
    held = await api.call("email_send", MAIL)
    assert api.status == 202
    assert (await api.call("email_send", MAIL | {"body": "2"}))["code"] == "over_cap"
    await world.settle()
    assert "paused" in (await api.get(held))["hold"]
    await world.admin.runs("resume")
    assert (await api.get(held, wait=20))["state"] == "done"


async def test_a_person_undoes_a_programs_write(world, api):
    await world.start(settings())
    await asked(world, api, "set_price", PRICE)
    await world.admin.clicks(world.admin.inbox[0], "Approve")
    await world.rita.clicks(world.rita.inbox[0], "Undo")
    await world.admin.clicks(
        [c for c in world.admin.inbox if "Approve" in buttons(c)][-1], "Approve"
    )
    assert price(world) == 3499


async def test_its_reason_is_masked_and_erased_like_a_persons_words(world, api):
    await world.start(settings(client=IN_GENERAL) + '[log]\nsensitive = ["to"]')
    answer, card = await asked(
        world, api, "email_send", MAIL, reason="Tell ada@example.com about the zebra"
    )
    assert "ada@example.com" not in (await world.command("log", "export"))[1]
    await forget(world, "URITA")
    assert b"zebra" not in stored(world)
    assert "zebra" not in words(card)
    assert (await api.get(answer))["state"] == "cancelled"


async def test_a_large_result_says_that_it_is_cut_and_promises_no_file(world, api):
    @read_tool
    def many() -> list:
        """List many."""
        return [{"n": n} for n in range(10_000)]

    await world.start(settings(), tools=[many])
    note = (await api.call("many"))["output"]["truncated"]
    assert "of 10000 items" in note
    assert "CSV" not in note


async def test_a_waiting_client_is_answered_when_the_bot_stops(world, api):
    await world.start(settings())
    waiting = asyncio.create_task(api.get(await api.call("set_price", PRICE), wait=60))
    await until(lambda: world.bot.api_calls.waiters._waiting)
    await world.stop()
    assert (await waiting)["state"] == "pending"
