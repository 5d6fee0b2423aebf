"""A file that a provider cannot take is left out, the model is told, and the thread goes on."""

import pytest

from providers.files import GIF, pdf, png
from providers.stand_in import Step

PNG, PDF = "image/png", "application/pdf"
MB = 2**20


def notes(api):
    lines = [line for text in api.seen.texts for line in text.splitlines()]
    return [line for line in lines if "was left out" in line]


@pytest.mark.parametrize(
    ("provider", "data", "cause"),
    [
        ("gemini", GIF, "image/gif"),
        ("openai", b"....ftypheic", "image/heic"),
        ("anthropic", png(padding=4 * MB), "over 3.75 MB"),
    ],
    ids=["gif", "heic", "large"],
)
async def test_a_file_outside_a_known_limit_is_never_sent(world, providers, provider, data, cause):
    api = providers[provider]
    await world.start(model=api.table)
    thread = await world.rita.asks(files={"odd": data, "fine.png": png()})
    assert world.answers(thread) == ["Noted."]
    assert api.seen.files == [PNG]
    (note,) = notes(api)
    assert '"odd"' in note
    assert cause in note


async def test_the_oldest_files_make_room_for_the_newest(world, providers):
    api = providers["anthropic"]
    await world.start(model=api.table)
    thread = await world.rita.asks("one", files={"old.pdf": pdf(padding=13 * MB)})
    await world.rita.asks("two", files={"new.pdf": pdf(padding=12 * MB)}, thread=thread)
    assert api.seen.files == [PDF]
    (note,) = notes(api)
    assert "old.pdf" in note


async def test_claude_gets_no_more_images_than_it_takes_at_full_size(world, providers):
    api = providers["anthropic"]
    await world.start(model=api.table)
    thread = None
    for turn in range(3):
        files = {f"{turn}-{n}.png": png(2400 + n) for n in range(7)}
        asked = await world.rita.asks(files=files, thread=thread)
        thread = thread or asked
    assert len(api.seen.files) == 20
    (note,) = notes(api)
    assert "0-0.png" in note


async def test_a_fallback_gets_a_file_that_the_first_model_could_not_take(world, providers):
    first, second = providers["gemini"], providers["anthropic"]
    await world.start(model=f"{first.table}attempts = 1\n[model.fallback]\n{second.table}")
    first.steps.append("down")
    await world.rita.asks(files={"a.gif": GIF})
    assert second.seen.files == ["image/gif"]


async def test_damaged_files_are_found_once_and_the_others_are_read(world, api):
    await world.start(model=api.table)
    files = {
        "cut.png": png()[:40],
        "fine.png": png(),
        "locked.pdf": pdf(trailer=b"/Encrypt 9 0 R"),
        "fine.pdf": pdf(),
    }
    thread = await world.rita.asks("first question", files=files)
    api.refusals.clear()
    await world.rita.asks("second question", thread=thread)
    assert world.answers(thread) == ["Noted."] * 2
    assert api.seen.files == [PNG, PDF]
    assert "first question" in str(api.seen.texts)
    cut, locked = notes(api)
    assert "cut.png" in cut
    assert "locked.pdf" in locked


async def test_a_damaged_file_breaks_no_turn_after_a_restart(world, api):
    await world.start(model=api.table)
    thread = await world.rita.asks("first question", files={"cut.png": png()[:40]})
    await world.start(model=api.table)
    await world.rita.asks("second question", thread=thread)
    assert "first question" in str(api.seen.texts)
    assert len(notes(api)) == 1
    api.refusals.clear()


async def test_the_model_is_told_why_the_provider_refused_a_file(world, providers):
    api = providers["anthropic"]
    await world.start(model=api.table)
    await world.rita.asks(files={"tall.png": png(1, 9000)})
    assert "8000 pixels" in notes(api)[0]
    api.refusals.clear()


async def test_a_file_refused_only_beside_another_is_read_when_it_comes_alone(world, providers):
    api = providers["anthropic"]
    await world.start(model=api.table)
    thread = await world.rita.asks("one", files={"old.pdf": pdf(60)})
    await world.rita.asks("two", files={"new.pdf": pdf(70)}, thread=thread)
    (note,) = notes(api)
    assert "old.pdf" in note
    api.refusals.clear()
    await world.rita.asks("three", files={"old.pdf": pdf(60)})
    assert api.seen.files == [PDF]


@pytest.mark.parametrize(
    "refusal",
    [
        (500, "image input is not supported by this server"),
        (404, "No endpoints found that support image input"),
    ],
)
async def test_a_text_only_server_still_answers(world, providers, refusal):
    api = providers["openai"]
    api.refusal_of_images = refusal
    await world.start(model=api.table)
    assert world.answers(await world.rita.asks(files={"a.png": png()})) == ["Noted."]
    assert len(notes(api)) == 1
    api.refusals.clear()


async def test_a_refusal_that_no_file_causes_leaves_none_out(world, api):
    await world.start(model=api.table)
    thread = await world.rita.asks(files={"a.png": png()})
    trials = [Step("ok")] * 2  # one of the tools and one of the files
    api.steps += ["refused", *trials, Step("Without the earlier turn.")]
    await world.rita.asks("more", thread=thread)
    assert world.answers(thread)[-1] == "Without the earlier turn."
    assert notes(api) == []
