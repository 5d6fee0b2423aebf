"""kill -9 before and after every commit and every outside effect of a turn."""

import random
import re

import pytest
from crashing import PLOTS, launching, tried
from random_kills import killed_at_random

pytestmark = pytest.mark.sqlite

ATTEMPTS = 3
# Not every run has these. A card shows that it is running only if that lasts, and a mention's two
# events share a transaction if they come together.
BY_CHANCE = re.compile(
    r"chat\.update #[2-9]|CardDelivery\.card #[3-9]|Bot\.sweep|Courier\.finish|Events\._commit #2"
)
SIGN = re.compile(r"after (commit of Signs|reactions|agents|chat\.(post|delete|append|stop))")


@pytest.fixture
async def launcher():
    async with launching() as launcher:
        yield launcher


async def kill_at_each(launcher, plot, points):
    """One turn for each point, checked when it is over. Gives the points that none reached."""
    missed = []
    for point in points:
        for _ in range(ATTEMPTS):
            if (await tried(launcher, plot, [{"at": point}])).kills == [point]:
                break
        else:
            missed.append(point)
    return missed


@pytest.mark.parametrize("name", ["read", "approval"])
async def test_a_turn_survives_a_kill_at_every_point(launcher, name):
    (points,) = (await tried(launcher, PLOTS[name])).lives
    for effect in ("commit", "acknowledgement", "chat.postMessage", "model request", "run of"):
        assert any(point.startswith(f"after {effect}") for point in points)

    missed = await kill_at_each(launcher, PLOTS[name], points)
    assert [point for point in missed if not BY_CHANCE.search(point)] == []


@pytest.mark.parametrize("name", ["slow", "streamed"])
async def test_a_kill_leaves_no_sign_of_progress_behind(launcher, name):
    (points,) = (await tried(launcher, PLOTS[name])).lives
    signs = list(filter(SIGN.match, points))

    # Which signs a turn shows depends on how fast it goes.
    assert len(await kill_at_each(launcher, PLOTS[name], signs)) < len(signs)


async def test_a_kill_as_a_stream_opens_leaves_no_empty_message(launcher):
    assert await kill_at_each(launcher, PLOTS["streamed"], ["after chat.startStream #1"]) == []


async def test_a_turn_survives_kills_during_its_recovery(launcher):
    tally = await killed_at_random(launcher, kills=10, chance=random.Random(1))
    assert tally["kills"] == 10 and tally["kills after an earlier kill"] > 0
