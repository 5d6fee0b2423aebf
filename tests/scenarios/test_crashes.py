"""kill -9 before and after every commit and every outside effect of a turn."""

import random
import re

import pytest
from crashing import EVERY, SCENARIOS, run_trial, running_launcher
from random_kills import kill_at_random

pytestmark = pytest.mark.sqlite

ATTEMPTS = 3
# The fewest kills that a scenario must reach: about four fifths of the points that it has.
MIN_KILLS = {"read": 36, "approval": 56, "sheet": 76}
MIN_KILLS_ON_POSTGRES = {"approval": 32, "sheet": 44}
EFFECTS = ("commit", "acknowledgement", "chat.postMessage", "model request", "run of")
# Not every run has these. A card shows that it is running only if that lasts, and a mention's two
# events share a transaction if they come together.
BY_CHANCE = re.compile(r"chat\.update #[2-9]|commit of")
MAX_MISSED = 0.15  # as a share of a scenario's points
INDICATOR = re.compile(
    r"after (commit of \w*Progress|reactions|agents|chat\.(post|delete|append|stop))"
)


@pytest.fixture
async def launcher():
    async with running_launcher() as launcher:
        yield launcher


async def kill_at_each(launcher, scenario, points, postgres=None):
    """One turn for each point, checked when it is over. Returns the points that none reached."""
    missed = []
    for point in points[::EVERY]:
        for _ in range(ATTEMPTS):
            if (await run_trial(launcher, scenario, [{"at": point}], postgres)).kills == [point]:
                break
        else:
            missed.append(point)
    return missed


def assert_enough_were_reached(points, missed, minimum):
    reached = [point for point in points if point not in missed]  # or, outside CI, not tried
    for effect in EFFECTS:
        assert any(point.startswith(f"after {effect}") for point in reached), effect
    assert [point for point in missed if not BY_CHANCE.search(point)] == []
    assert len(missed) <= MAX_MISSED * len(points), missed
    assert len(reached) >= minimum


@pytest.mark.parametrize("name", MIN_KILLS)
async def test_a_turn_survives_a_kill_at_every_point(launcher, name):
    (points,) = (await run_trial(launcher, SCENARIOS[name])).points_passed
    missed = await kill_at_each(launcher, SCENARIOS[name], points)
    assert_enough_were_reached(points, missed, MIN_KILLS[name])


@pytest.mark.parametrize("name", MIN_KILLS_ON_POSTGRES)
async def test_a_turn_on_postgres_survives_a_kill_after_every_effect(launcher, postgres, name):
    """A turn is slower here, and a kill before an effect is much like one after the last."""
    (points,) = (await run_trial(launcher, SCENARIOS[name], postgres=postgres)).points_passed
    points = [point for point in points if point.startswith(("after", "before run"))]
    missed = await kill_at_each(launcher, SCENARIOS[name], points, postgres)
    assert_enough_were_reached(points, missed, MIN_KILLS_ON_POSTGRES[name])


@pytest.mark.parametrize("name", ["slow", "streamed"])
async def test_a_kill_leaves_no_progress_indicator_behind(launcher, name):
    (points,) = (await run_trial(launcher, SCENARIOS[name])).points_passed
    indicators = list(filter(INDICATOR.match, points))
    assert any("commit of" in point for point in indicators)

    # Which indicators a turn shows depends on how fast it goes.
    missed = await kill_at_each(launcher, SCENARIOS[name], indicators)
    assert len(missed) < len(indicators[::EVERY])


async def test_a_kill_as_a_stream_opens_leaves_no_empty_message(launcher):
    assert await kill_at_each(launcher, SCENARIOS["streamed"], ["after chat.startStream #1"]) == []


async def test_a_turn_survives_kills_during_its_recovery(launcher):
    counts = await kill_at_random(launcher, kills=10, rng=random.Random(1))
    assert counts["kills"] == 10
    assert counts["kills after an earlier kill"] > 0
