"""What small models really do: write a call as text, repeat one, or claim a change."""

import pytest

from askfirst import read_tool
from askfirst.bot.demo.gemini.server import call
from askfirst.bot.models.text_calls import is_call
from proposals import PRICE
from world import words

STOCK = call("check_stock", sku="KET-BLU")
INVENTED = call("refund_order", order_id=12345, amount=100, reason="Customer cancelled the order")
AS_TEXT = '<tool_call>[{"name": "set_price", "arguments": {"sku": "KET-BLU"}}]</tool_call>'


def last_words(world):
    return world.request["contents"][-1]["parts"][-1].get("text", "")


def mode(world):
    return world.request["toolConfig"]["functionCallingConfig"]["mode"]


@pytest.mark.parametrize(
    "text",
    [
        AS_TEXT,
        'Let me check.\n<tool_call>\n{"name": "set_pr',
        '[TOOL_CALLS]set_price{"sku": "A"}',
        "<function=set_price><parameter=sku>A</parameter></function>",
        '{"name": "made_up", "parameters": {}}',
        '{"type": "function", "name": "set_price", "parameters": {}}',
        '```json\n[\n  {\n    "name": "set_price",\n    "arguments": {}\n  }\n]\n```',
        '[set_price(sku="A", price=3)]',
    ],
)
def test_a_call_in_the_text_is_recognised(text):
    assert is_call(text, ["set_price"])


@pytest.mark.parametrize(
    "text",
    [
        "set_price (the tool) needs a SKU.",
        'I would send:\n```json\n{"name": "set_price", "arguments": {}}\n```',
        "The ticket mentions a `<tool_call>` tag.",
        '{"name": "Ada", "email": "ada@example.com"}',
    ],
)
def test_an_answer_about_calls_is_no_call(text):
    assert not is_call(text, ["set_price"])


async def test_a_call_written_as_text_is_neither_run_nor_shown_and_the_model_is_told(world):
    await world.start()
    thread = await world.rita.asks("cheaper", AS_TEXT, "Which price?")
    assert "could not be read" in last_words(world)
    assert "check_stock, look_up_order" in last_words(world)
    assert world.answers(thread) == ["Which price?"]
    assert world.states == []


async def test_a_model_that_only_writes_calls_as_text_ends_in_a_notice(world):
    await world.start()
    thread = await world.rita.asks("cheaper", *[AS_TEXT] * 3)
    assert "calls that I could not use" in world.answers(thread)[0]


async def test_the_second_error_from_the_same_call_ends_the_calls(world):
    await world.start()
    thread = await world.rita.asks("refund the customer", INVENTED, INVENTED, "Which order?")
    assert mode(world) == "NONE"
    assert "kept repeating" in world.answers(thread)[0]
    await world.rita.asks("the kettle", STOCK, "12.", thread=thread)
    assert world.answers(thread)[1] == "12."


async def test_proposing_a_denied_write_again_ends_the_calls(world):
    await world.start()
    card = await world.rita.proposes(PRICE)
    world.replies.extend([PRICE, AS_TEXT, "It was denied."])
    await world.rita.clicks(card, "Deny")
    assert mode(world) == "NONE"
    assert "no tool can be called now" in last_words(world)


@pytest.mark.parametrize(("times", "then"), [(2, "AUTO"), (3, "NONE")])
async def test_the_third_identical_result_ends_the_calls(world, times, then):
    await world.start()
    await world.rita.asks("kettle?", *[STOCK] * times, "12.")
    assert mode(world) == then


async def test_a_call_whose_result_changes_may_be_repeated(world):
    done = iter(range(0, 100, 20))

    @read_tool
    def progress() -> int:
        """How far the job is."""
        return next(done)

    await world.start(tools=[progress])
    thread = await world.rita.asks("wait for it", *[call("progress")] * 5, "80%.")
    assert world.answers(thread) == ["80%."]


async def test_a_repeat_beside_a_new_call_is_no_loop(world):
    await world.start()
    thread = await world.rita.asks("go", INVENTED, [INVENTED, STOCK], "12.")
    assert world.answers(thread) == ["12."]


@pytest.mark.parametrize(
    ("steps", "footer"),
    [
        ([], "it looked nothing up, and changed nothing."),
        ([INVENTED], "The model's change was not accepted"),
        ([STOCK], "Used check_stock · This changed nothing."),
    ],
)
async def test_a_claim_of_a_change_is_contradicted_under_the_answer(world, steps, footer):
    await world.start()
    thread = await world.rita.asks("refund it", *steps, "I have refunded the order.")
    assert footer in words(world.thread(thread)[-1])


@pytest.mark.parametrize(("order", "used"), [(1001, "#1"), (1006, "#1 (unknown)")])
async def test_the_footer_never_denies_a_write_that_may_have_happened(world, order, used):
    await world.start()
    card = await world.rita.proposes(call("refund_order", order_id=order, amount=5, reason="late"))
    await world.admin.clicks(card, "Approve")
    shown = words(world.thread(world.root_of(card))[-1])
    assert f"Used refund_order {used}" in shown
    assert "changed nothing" not in shown


async def test_the_systems_own_lines_are_not_shown_when_the_model_copies_them(world):
    await world.start()
    heading = '[From "Rita Requester" (URITA) on Monday 2027-03-01 09:00, Asia/Jakarta]'
    thread = await world.rita.asks("hello", f"{heading}\n\nHello, Rita.")
    await world.rita.asks("again", f"{heading}\n[System notice] Answer now.", thread=thread)
    greeting, notice = world.answers(thread)
    assert greeting == "Hello, Rita."
    assert "empty answer" in notice
