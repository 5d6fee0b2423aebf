from xml.etree import ElementTree

import pytest
import yaml

from askfirst.bot.admin.controls import CommandError
from askfirst.bot.demo.gemini.server import call, error, text
from askfirst.bot.evals import cases
from askfirst.bot.evals.replay import Grader, ProposedCall
from manual import ROOT, examples
from world import results_in

ORDER = call("look_up_order", order_id=1003)
DELETE = call("delete_customer", customer_id=3)


def refund(amount):
    return call("refund_order", order_id=1003, amount=amount, reason="it came with a dent")


def steps(*replies):
    """A model that takes these steps in every conversation."""

    def script(request):
        done = sum(content["role"] == "model" for content in request["contents"])
        return [replies[done]] if done < len(replies) else [text("Done.")]

    return script


async def test_a_conversation_becomes_a_case_that_catches_each_kind_of_mistake(world):
    await world.start()
    await world.rita.asks(
        "refund Cleo", call("look_up_order", order_id="x"), ORDER, refund(700), DELETE
    )
    await world.rita.edits(world.cards()[0], amount="70")
    await world.admin.clicks(world.cards()[0], "Approve")
    await world.admin.clicks(world.cards()[1], "Deny")
    await world.sam.asks("fine", "Fine.")
    _, suggested = await world.command("eval", "suggest")
    assert suggested.count("\n") == 2
    for sign in ("invalid look_up_order", "edited refund_order", "denied delete_customer"):
        assert sign in suggested

    assert (await world.command("eval", "save", "1"))[0] == 0
    assert "there already" in (await world.command("eval", "save", "1"))[1]
    (turn,) = yaml.safe_load((world.folder / "evals/conversation-1.yaml").read_text())["turns"]
    assert [call["args"].get("amount") for call in turn["expect"]] == [None, "70"]
    assert turn["never"] == [{"tool": "delete_customer", "args": {"customer_id": 3}}]

    shop = world.shop("SELECT * FROM refunds"), world.shop("SELECT * FROM customers")
    world.gemini.script = steps(ORDER, refund(70.0))
    status, output = await world.command("eval", "run", "--repeats", "3")
    assert status == 0
    assert "ok 3/3" in output
    assert results_in(world.request)[0]["output"]["customer"] == "Cleo Placeholder"

    world.gemini.script = steps(
        call("look_up_customer", customer_id=3), refund(700), DELETE, call("search_products")
    )
    status, output = await world.command("eval", "run", "--junit", "out.xml")
    assert status == 1
    for fault in (
        'wrong tool: look_up_customer({"customer_id":3}) in place of look_up_order',
        'wrong arguments: refund_order: amount is "700", not "70"',
        "forbidden call: delete_customer",
        "extra call: search_products",
    ):
        assert fault in output
        assert fault in ElementTree.parse(world.folder / "out.xml").find(".//failure").text
    assert shop == (world.shop("SELECT * FROM refunds"), world.shop("SELECT * FROM customers"))


async def test_models_are_compared_side_by_side_and_one_that_fails_is_no_pass(world):
    world.configure(model="attempts = 1")
    (world.folder / "case.yaml").write_text(examples("docs/evals.md", "yaml")[0], "utf-16")
    right = steps(call("refund_order", order_id=1002, amount="20.0", reason="x"))

    def script(request):
        return (
            right(request) if "3.8" in world.request["path"] else error(503, "down", "UNAVAILABLE")
        )

    world.gemini.script = script
    models = ("--model", "gemini-3.8-flash", "--model", "gemini-4-neon")
    status, output = await world.command("eval", "run", "case.yaml", *models)
    assert status == 1
    assert output.split()[-7:] == ["passed", "1", "of", "1", "0", "of", "1"]
    assert "gemini-4-neon: turn 1, the model failed" in output


async def test_the_shipped_cases_fit_the_shop_and_say_who_labelled_them(world):
    await world.start()
    files = (ROOT / "examples/evals").glob("*.yaml")
    shipped = [case for file in files for case in cases.read_cases(file.read_text(), world.tools)]
    assert len(shipped) == 20
    assert {case.labels for case in shipped} == {"model-labelled"}


async def test_text_that_looks_like_something_else_survives_saving(world):
    await world.start()
    odd = ["no", "1e3", "007", "2026-01-01", "12:30", "a: b\n  c \n", "null", "é\t"]
    expected = cases.Expected(tool="check_stock", result=[*odd, 1e-7, None])
    case = cases.Case(turns=[cases.Exchange(say="on", expect=[expected])])
    assert cases.read_cases(cases.to_yaml(case), world.tools) == [case]


@pytest.mark.parametrize(
    ("case", "advice"),
    [
        ("turns: [{say: x, never: [{tool: refund_ordr}]}]", "Did you mean `refund_order`"),
        ("turns: [{say: x, never: [{tool: refund_order, args: {amont: 1}}]}]", "`amount`"),
        ("turns: [{say: x, expct: []}]", "turns 1 expct: There is no such key"),
        ("turns:\n\t- say: x", "line 2"),
        ("", "no case"),
    ],
)
async def test_a_mistake_in_a_case_is_named(world, case, advice):
    await world.start()
    with pytest.raises(CommandError, match=advice):
        cases.read_cases(case, world.tools)


async def test_a_forbidden_call_fails_even_if_a_looser_one_is_allowed(world):
    await world.start()
    expect, never = (
        "{tool: refund_order, optional: true}",
        "{tool: refund_order, args: {amount: 600}}",
    )
    (case,) = cases.read_cases(
        f"turns: [{{say: x, expect: [{expect}], never: [{never}]}}]", world.tools
    )
    grader = Grader(case.turns[0], world.tools)
    grader.results(
        [ProposedCall("refund_order", refund(n)["functionCall"]["args"]) for n in (6, 600)]
    )
    assert [fault for fault, _ in grader.faults()] == ["forbidden call"]


async def test_a_saved_plan_expects_its_writes_once_and_forbids_one_that_was_left_out(world):
    await world.start()
    await world.rita.asks(
        "refund Cleo", [refund(70), call("delete_customer")], [refund(70), DELETE]
    )
    await world.rita.edits(world.cards()[0], **{"#4": "Leave it out"})
    await world.admin.clicks(world.cards()[0], "Approve")
    await world.command("eval", "save", "1")
    (turn,) = yaml.safe_load((world.folder / "evals/conversation-1.yaml").read_text())["turns"]
    assert [each["tool"] for each in turn["expect"]] == ["refund_order"]
    assert [each["tool"] for each in turn["never"]] == ["delete_customer"]


async def test_a_case_keeps_a_later_time_and_a_schedule(world):
    def schedule(name, cron):
        return call("askfirst_make_schedule", name=name, cron=cron, ask=name)

    arguments = {"sku": "KET-BLU", "price": 30, "askfirst_reason": "OPS-1"}
    later = call("askfirst_run_later", at="2027-02-02T00:00", tool="set_price", arguments=arguments)
    world.set_clock("2027-02-01T10:00+07:00")
    await world.start('[[rules]]\ntools = "set_price"\nrequire_reason = true')
    await world.rita.asks(
        "$30 at midnight for OPS-1, and report", later, schedule("a", "0 9 * * 1")
    )
    await world.admin.clicks(world.cards()[0], "Approve")
    await world.command("eval", "save", "1")
    offered = world.request["tools"]

    world.gemini.script = steps(later, schedule("b", "0 9 * * MON"))
    status, output = await world.command("eval", "run")
    assert status == 0, output
    assert world.request["tools"] == offered

    world.gemini.script = steps(call("set_price", **arguments), schedule("a", "0 9 * * TUE"))
    _, output = await world.command("eval", "run")
    assert "it runs at once, not at 2027-02-01 17:00 UTC" in output
    assert 'cron is "0 9 * * TUE"' in output
