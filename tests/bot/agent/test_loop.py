import asyncio
import threading
from datetime import UTC, datetime

import pytest

from askfirst import read_tool
from askfirst.bot.demo.gemini.server import call, text
from proposals import PRICE
from world import GENERAL, MENTION, results_in, until

STOCK = call("check_stock", sku="KET-BLU")


def modes(world):
    return [r["toolConfig"]["functionCallingConfig"] for r in world.gemini.requests]


async def test_a_direct_answer_lands_in_the_thread_and_is_remembered(world):
    await world.start()
    thread = await world.rita.asks("hello", "Hello, Rita.")
    await world.rita.asks("again", "Hello again.", thread=thread)
    assert world.answers(thread) == ["Hello, Rita.", "Hello again."]
    assert [content["role"] for content in world.request["contents"]] == ["user", "model", "user"]


async def test_calls_in_sequence_each_see_the_result_before(world):
    await world.start()
    thread = await world.rita.asks("kettle?", call("search_products", query="blue"), STOCK, "12.")
    found, stock = results_in(world.request)
    assert found == {"output": [{"sku": "KET-BLU", "name": "Blue kettle", "price": "34.99"}]}
    assert stock["output"]["in_stock"] == 12
    assert world.answers(thread) == ["12."]


async def test_reads_run_together_and_their_results_keep_the_order_of_the_calls(world):
    both, second_is_done = threading.Barrier(2, timeout=10), threading.Event()

    @read_tool
    def meet(number: int) -> int:
        """Return once the other call has started too."""
        both.wait()
        second_is_done.wait(10) if number == 1 else second_is_done.set()
        return number

    await world.start(tools=[meet])
    await world.rita.asks("both", [call("meet", number=1), call("meet", number=2)])
    assert results_in(world.request) == [{"output": 1}, {"output": 2}]
    assert len(world.request["contents"]) == 3


async def test_conversations_run_side_by_side_and_turns_in_one_of_them_in_order(world):
    await world.start()
    release = asyncio.Event()

    async def slowly(request):
        await release.wait()
        return [text("first")]

    world.replies.append(slowly)
    thread = await world.rita.say(GENERAL, f"{MENTION} one")
    await until(lambda: world.gemini.requests)
    await world.sam.say(GENERAL, f"{MENTION} two", thread["ts"])
    world.replies.extend(["elsewhere", "second"])
    other = await world.sam.say(GENERAL, f"{MENTION} unrelated")
    assert await until(lambda: world.answers(other)) == ["elsewhere"]

    release.set()
    await world.settle()
    assert world.answers(thread) == ["first", "second"]


async def test_the_model_knows_the_instructions_the_speaker_and_their_date(world):
    world.offset = datetime(2031, 3, 1, 20, tzinfo=UTC).timestamp() - datetime.now(UTC).timestamp()
    await world.start(model='instructions = "Prices are in dollars."')
    await world.rita.asks("halo")
    system = world.request["systemInstruction"]["parts"][0]["text"]
    said = world.request["contents"][0]["parts"][0]["text"]
    assert "Prices are in dollars." in system
    assert "language of the message" in system
    assert said == (
        '[From "Rita Requester" (URITA, rita@example.com) on Sunday 2031-03-02 03:00, '
        "Asia/Jakarta]\nhalo"
    )
    await world.sam.asks("hello")
    assert world.request["systemInstruction"]["parts"][0]["text"] == system


@pytest.mark.parametrize(
    ("setting", "first"),
    [
        ('"any"', {"mode": "ANY"}),
        ('"check_stock"', {"mode": "ANY", "allowedFunctionNames": ["check_stock"]}),
    ],
)
async def test_a_forced_choice_holds_for_the_first_step_only(world, setting, first):
    await world.start(model=f"tool_choice = {setting}")
    await world.rita.asks("kettle?", STOCK, "12.")
    assert modes(world) == [first, {"mode": "AUTO"}]


async def test_when_tools_are_forbidden_a_call_made_anyway_does_not_run(world):
    await world.start(model='tool_choice = "none"')
    thread = await world.rita.asks("kettle?", STOCK, "I cannot look.")
    assert modes(world) == [{"mode": "NONE"}] * 2
    assert world.states == []
    assert world.answers(thread) == ["I cannot look."]


async def test_at_the_step_limit_it_answers_with_what_it_has(world):
    await world.start()
    searches = [call("search_products", query=str(number)) for number in range(12)]
    thread = await world.rita.asks("loop", *searches, "Twelve, as far as I got.")
    assert modes(world)[-2:] == [{"mode": "AUTO"}, {"mode": "NONE"}]
    (answer,) = world.answers(thread)
    assert answer.startswith("Twelve, as far as I got.")
    assert "limit of 12 steps" in answer


async def test_a_model_that_will_not_stop_calling_gets_a_list_of_what_ran(world):
    await world.start("[limits]\nmax_steps = 1")
    thread = await world.rita.asks("loop", *[STOCK] * 4)
    assert world.states == ["done"]
    assert "Looked up so far: check_stock." in world.answers(thread)[0]


@pytest.mark.parametrize(
    ("proposal", "hint"),
    [
        (call("check_stok", sku="A"), "Did you mean `check_stock`?"),
        (call("delete_customer"), "customer_id: Field required"),
        (call("delete_customer", customer_id=1, force=1), "This tool takes: customer_id"),
        (call("delete_customer", customer_id=True), "True is not of type 'integer'"),
        (call("delete_customer", customer_id="1"), "'1' is not of type 'integer'"),
        (call("delete_customer", customer_id=0), "greater than 0"),
        (call("set_price", sku="KET-BLU", price=1, ctx={}), "ctx: No such parameter"),
    ],
)
async def test_an_invalid_call_never_reaches_a_card_and_can_be_corrected(world, proposal, hint):
    await world.start()
    await world.rita.asks("go", proposal, STOCK)
    assert hint in results_in(world.request)[0]["error"]
    assert world.states == ["invalid", "done"]
    assert world.cards() == []


async def test_people_go_on_talking_while_a_card_waits_and_hear_its_outcome_later(world):
    await world.start()
    card = await world.rita.proposes(PRICE)
    thread = world.root_of(card)

    await world.sam.asks("what is this about?", "A price change.", thread=thread)
    assert "still awaiting approval" in world.result["output"]

    world.replies.append("The price is changed.")
    await world.admin.clicks(card, "Approve")
    assert world.answers(thread) == ["A price change.", "For <@URITA>\nThe price is changed."]
    notice, again, result = (content["parts"][0] for content in world.request["contents"][-3:])
    assert "Rita" in notice["text"]
    assert "now costs" not in notice["text"]
    assert again["thoughtSignature"] == "skip_thought_signature_validator"
    assert result["functionResponse"]["response"] == {"output": "Blue kettle now costs $30.00."}


async def test_late_outcomes_of_different_turns_each_get_their_own_result(world):
    await world.start()
    first = await world.rita.proposes(PRICE)
    thread = world.root_of(first)
    second = await world.sam.proposes(call("delete_customer", customer_id=4), thread=thread)
    await world.rita.asks("thanks", "You are welcome.", thread=thread)

    await asyncio.gather(*(world.admin.hasty.click(card, "Approve") for card in (first, second)))
    await world.settle()

    assert sorted(a.split("\n")[0] for a in world.answers(thread)[1:]) == [
        "For <@URITA>",
        "For <@USAM>",
    ]


async def test_a_repeated_proposal_points_to_the_first_and_makes_no_second_card(world):
    await world.start()
    card = await world.rita.proposes(PRICE)
    await world.rita.proposes(PRICE, thread=world.root_of(card))
    await world.sam.proposes(call("set_price", price="30.00", sku="KET-BLU"))
    assert "same as request #1. Request #1 is waiting for approval" in world.result["error"]
    assert world.cards() == [card]


async def test_a_finished_write_needs_a_new_approval_to_run_again(world):
    await world.start()
    mail = call("email_send", to="ada@example.com", subject="Hi", body="Hi")
    card = await world.rita.proposes(mail)
    world.replies.append(mail)
    await world.admin.clicks(card, "Approve")
    assert world.states == ["done", "pending"]
    assert len(world.smtp.mails) == 1


async def test_a_long_history_loses_whole_turns_from_its_start(world):
    await world.start("[limits]\nmax_history_tokens = 400")
    thread = await world.rita.asks("question 0", STOCK, "answer")
    for number in range(1, 6):
        await world.rita.asks(f"question {number}", STOCK, "answer", thread=thread)
    starts = [request["contents"][0]["parts"][0]["text"][-10:] for request in world.gemini.requests]
    assert list(dict.fromkeys(starts)) == ["question 0", "question 3"]  # It is cut only once.
    assert len(world.answers(thread)) == 6


async def test_one_person_cannot_send_more_than_the_limit_in_a_minute(world):
    await world.start("[limits]\nturns_per_user_per_minute = 2")
    threads = [await world.rita.asks("hi") for _ in range(3)]
    await world.sam.asks("hi")
    await world.later(seconds=61)
    await world.rita.asks("hi")
    assert "at most 2 messages a minute" in world.answers(threads[2])[0]
    assert len(world.gemini.requests) == 4


async def test_calls_past_the_limit_of_a_step_are_refused(world):
    await world.start()
    await world.rita.asks("many", [STOCK] * 51)
    assert world.states == ["done"] * 50 + ["refused"]


async def test_an_answer_past_the_limit_is_cut_and_says_so(world, monkeypatch):
    monkeypatch.setattr("askfirst.bot.agent.loop.MAX_ANSWER_CHARS", 5)
    await world.start()
    [answer] = world.answers(await world.rita.asks("hi", "Hello, and more."))
    assert answer.startswith("Hello\n\n_The answer was cut short")
