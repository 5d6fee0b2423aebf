"""What every provider must do, plain and streamed, through its real SDK and the whole bot."""

import pytest

from providers.stand_in import Step
from world import words

STOCK = ("check_stock", {"sku": "KET-BLU"})
ORDER = ("look_up_order", {"order_id": 1003})
MAIL = ("email_send", {"to": "ada@example.com", "subject": "Hi", "body": "Héllo ✓"})
FAILURES = [
    (Step(ending="refused"), 1, "content filter"),
    (Step(calls=[MAIL], ending="refused"), 1, "content filter"),
    (Step(calls=[MAIL], ending="cut"), 1, "ran out of room"),
    (Step(), 2, "empty answer"),
    ("down", 4, "can't reach the model"),
    ("not json", 4, "can't reach the model"),
    ("no quota", 1, "quota is used up"),
    ("bad key", 1, "askfirst doctor"),
    ("no model", 1, "askfirst doctor"),
    ("too long", 1, "more than the model can read"),
]


@pytest.fixture(params=["plain", "streamed"])
def start(request, world, api):
    async def start(model=""):
        agent = "agent = true" if request.param == "streamed" else ""
        limits = "[limits]\nturns_per_user_per_minute = 100"
        await world.start(limits, model=api.table + model, slack=agent)

    return start


async def test_calls_in_sequence_and_in_parallel_wait_for_a_click_and_keep_their_reasoning(
    world, api, start
):
    await start()
    unknown = ("check_stock", {"sku": "NONE"})
    api.steps += [Step("Looking.", [ORDER]), Step(calls=[STOCK, unknown, MAIL]), Step("All done.")]
    thread = await world.rita.asks()
    assert world.states == ["done", "done", "failed", "pending"]
    assert world.smtp.mails == []

    await world.admin.clicks(world.cards()[0], "Approve")

    assert world.answers(thread) == ["All done."]
    assert world.smtp.mails[0].get_content().strip() == "Héllo ✓"
    assert [list(result) for result in api.seen.results] == [
        *(["output"], ["output"], ["error"], ["output"])
    ]
    assert api.seen.results[1]["output"]["in_stock"] == 12
    assert api.seen.thoughts == 2
    assert ("stream" in str(api.requests[-1])) == world.bot.indicators.agent
    spent = "input_tokens, cached_tokens, output_tokens, thinking_tokens"
    assert world.rows(f"SELECT model, {spent} FROM usage") == [(api.model, 100, 60, 20, 5)] * 3


async def test_every_failure_is_reported_runs_nothing_and_leaves_the_thread_usable(
    world, api, start
):
    await start()
    for step, attempts, told in FAILURES:
        api.steps += [*[step] * attempts, Step("Better.")]
        thread = await world.rita.asks()
        await world.rita.asks("again", thread=thread)
        failure, recovery = world.answers(thread)
        assert told in failure, step
        assert recovery == "Better.", step
        assert not api.steps, step
    assert world.states == []


async def test_a_reply_that_was_cut_off_is_shown_as_such_and_its_call_never_runs(world, api, start):
    await start()
    api.steps.append(Step("First I", [MAIL], "cut"))
    thread = await world.rita.asks()
    await world.rita.asks("go on", thread=thread)
    cut, following = world.answers(thread)
    assert cut.startswith("First I")
    assert "cut short" in cut
    assert following == "Noted."
    assert world.states == []


@pytest.mark.parametrize("broken", ['{"sku": "KET', "[1]", '{"sku": NaN}', "[" * 5000])
async def test_arguments_that_are_no_json_object_never_run(world, api, broken):
    await world.start(model=api.table)
    api.steps += [Step(calls=[("search_products", broken)]), Step(calls=[STOCK]), Step("Twelve.")]
    assert world.answers(await world.rita.asks()) == ["Twelve."]
    if api.provider == "gemini":  # it has a finish reason for this, and is just asked again
        assert world.states == ["done"]
    else:
        assert world.states == ["invalid", "done"]
        assert "not a valid JSON object" in api.seen.results[0]["error"]


async def test_a_rate_limit_is_waited_out_for_as_long_as_it_says(world, api):
    await world.start(model=api.table)
    api.steps.append("limited")
    assert world.answers(await world.rita.asks()) == ["Noted."]
    assert [int(pause) for pause in world.pauses] == [7]
    assert len(api.requests) == 2


async def test_a_stream_that_breaks_off_is_asked_for_again(world, api):
    await world.start(model=api.table, slack="agent = true")
    api.steps += [Step("Half of an", [MAIL], "broken"), Step("A whole answer.")]
    assert world.answers(await world.rita.asks()) == ["A whole answer."]
    assert world.states == []


@pytest.mark.parametrize(
    ("setting", "choice", "count"),
    [('"none"', "none", 11), ('"any"', "any", 11), ('["check_stock", "look_up_order"]', "any", 2)],
)
async def test_tool_choice(world, api, setting, choice, count):
    await world.start(model=f"{api.table}tool_choice = {setting}")
    await world.rita.asks()
    assert (api.seen.choice, len(api.seen.tools)) == (choice, count)


async def test_images_and_pdfs_reach_the_model(world, api):
    await world.start(model=api.table)
    files = {"a.png": b"\x89PNG\r\n\x1a\n", "b.pdf": b"%PDF-1.7", "c.heic": b"....ftypheic"}
    await world.rita.asks(files=files)
    assert api.seen.files[:2] == ["image/png", "application/pdf"]
    assert "image/heic" in api.seen.files or "cannot read the type" in str(api.seen.texts)


async def test_reasoning_that_a_new_key_cannot_read_is_left_out(world, api):
    await world.start(model=api.table)
    api.steps.append(Step(calls=[MAIL]))
    thread = await world.rita.asks()
    api.rotate_signing_key()
    await world.admin.clicks(world.cards()[0], "Approve")
    assert world.answers(thread) == ["Noted."]
    assert "Done" in words(world.cards()[0])
    assert api.refusals.pop()
    assert (api.seen.thoughts, len(api.seen.results)) == (0, 1)


async def test_the_output_limit_is_passed_on(world, api):
    await world.start(model=f"{api.table}max_output_tokens = 4321")
    await world.rita.asks()
    assert "okens': 4321" in str(api.requests[-1])


async def test_a_lone_surrogate_or_a_nul_from_the_model_breaks_no_later_turn(world, api, start):
    await start()
    api.steps.append(Step("Smile \ud83d and \x00 more"))
    thread = await world.rita.asks()
    await world.rita.asks("again", thread=thread)
    first, second = world.answers(thread)
    assert first.startswith("Smile")
    assert second == "Noted."
    assert "Smile" in str(api.requests[-1])
