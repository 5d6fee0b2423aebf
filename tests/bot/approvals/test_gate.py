"""What the gate lets through, and for whom."""

import json

import pytest
from pydantic import BaseModel

from askfirst import write_tool
from askfirst.bot.demo.gemini.server import call
from askfirst.bot.demo.slack.server import Fault
from proposals import ORDER, refund, rules
from world import results_in, words

DELETE = call("delete_customer", customer_id=4)


@pytest.mark.parametrize("condition", ["'finance' in requester.roles", "args.amount < 100"])
async def test_a_preview_tells_nothing_to_someone_whom_no_rule_admits(world, condition):
    await world.start(f'[[rules]]\ntools = "refund_order"\nwhen = "{condition}"')
    await world.sam.proposes(refund(99999))
    assert world.states == ["refused"]
    assert "749" not in str(world.result)
    assert ("refund_order" in world.offered) == ("args" in condition)


async def test_a_partial_update_stays_partial(world):
    class Patch(BaseModel):
        name: str | None = None
        phone: str | None = None

    @write_tool
    def amend(patch: Patch, notify: bool = False) -> dict:
        """Change some fields."""
        return patch.model_dump(exclude_unset=True)

    await world.start(tools=[amend])
    card = await world.rita.proposes(call("amend", patch={"name": "B"}))
    assert "notify: false" in words(card)
    await world.admin.clicks(card, "Approve")
    assert world.result == {"output": {"name": "B"}}


async def test_a_denied_call_learns_nothing_from_its_preview(world):
    denial = 'tools = "refund_*"; when = "args.amount > 5"; action = "deny"'
    await world.start(rules(denial, 'tools = "refund_*"'))
    await world.rita.proposes(refund(9_999))
    assert "not allowed" in world.result["error"]
    assert "749" not in world.result["error"]


async def test_a_call_is_refused_if_a_group_in_a_deny_rule_cannot_be_read(world):
    await world.start(rules('users = "finance"; action = "deny"', 'action = "allow"'))
    world.slack.faults["usergroups.users.list"].extend([Fault("internal_error")] * 20)
    await world.finn.asks("go", ORDER)
    assert world.states == ["refused"]
    assert "could not be checked" in world.result["error"]


@pytest.mark.parametrize(("who", "key"), [("guest", "guests"), ("outsider", "external")])
async def test_guests_and_outsiders_take_part_only_as_far_as_the_settings_say(world, who, key):
    person = getattr(world, who)
    rule = rules(f'tools = "delete_*"; approvers = ["{person.id}", "leads"]')
    await world.start(rule)
    assert "only for full members" in world.answers(await person.asks("hello"))[0]
    assert not world.gemini.requests

    await world.start(f'{rule}[access]\n{key} = "ask"')
    assert world.answers(await person.asks("hello", "Hi.")) == ["Hi."]
    await person.clicks(card := await world.rita.proposes(DELETE), "Approve")
    assert world.states == ["pending"]

    await world.start(f'{rule}[access]\n{key} = "approve"')
    await person.clicks(card, "Approve")
    assert world.states == ["done"]


async def test_the_model_is_offered_and_shown_only_what_this_person_may_use(world):
    await world.start(
        rules(
            'tools = "look_up_customer"; users = "leads"; action = "allow"',
            'tools = "look_up_order"; when = "args.order_id == 1001"; action = "allow"',
            'tools = "look_up_order"; users = "leads"; action = "allow"',
        )
    )
    looks = [call("look_up_customer", customer_id=2), call("look_up_order", order_id=1003), ORDER]
    thread = await world.lena.asks("look", looks, "Found them.")
    assert "look_up_customer" in world.offered

    await world.sam.asks("what did you find?", "Not telling.", thread=thread)
    assert "look_up_customer" not in world.offered
    assert "look_up_order" in world.offered
    assert [list(result) for result in results_in(world.request)] == [
        ["error"],
        ["error"],
        ["output"],
    ]
    assert "budi@" not in json.dumps(world.request)
    assert "cleo@" not in json.dumps(world.request)

    await world.lena.asks("and me?", thread=thread)
    assert "budi@" in json.dumps(world.request)
