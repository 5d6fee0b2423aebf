"""Kills the bot at random, again and again in each turn, and checks every turn afterwards."""

import argparse
import asyncio
import random
import time
from collections import Counter

from crashing import SCENARIOS, run_trial, running_launcher

MOST_IN_A_TURN = 8
LONGEST_DELAY = 0.004  # seconds; long enough to land inside a commit or a request


def random_kill_points(points, rng):
    """A restarted bot has less left to do, so it is killed sooner."""
    return [
        {
            "at": rng.randint(1, points if start == 0 else points // 2),
            "delay": rng.choice([0, rng.uniform(0, LONGEST_DELAY)]),
        }
        for start in range(rng.randint(1, MOST_IN_A_TURN))
    ]


async def kill_at_random(launcher, kills, rng, progress=lambda counts: None):
    """The seed fixes the kill points. The order in which the bot passes its points still varies."""
    scenarios = [SCENARIOS[name] for name in ("read", "slow", "approval")]
    points = [len((await run_trial(launcher, scenario)).points_passed[0]) for scenario in scenarios]
    counts = Counter()
    while counts["kills"] < kills:
        scenario, length = rng.choices(list(zip(scenarios, points, strict=True)), (1, 1, 2))[0]
        trial = await run_trial(
            launcher, scenario, random_kill_points(length, rng)[: kills - counts["kills"]]
        )
        counts["kills"] += len(trial.kills)
        counts["kills after an earlier kill"] += len(trial.kills[1:])
        counts[trial.outcome] += 1
        progress(counts)
    return counts


async def main(kills, seed):
    def progress(counts):
        print(f"{counts['kills']} of {kills} kills", end="\r", flush=True)

    began = time.monotonic()
    async with running_launcher() as launcher:
        counts = await kill_at_random(launcher, kills, random.Random(seed), progress)
    print(f"\nEvery check held. Seed {seed}, {time.monotonic() - began:.0f} s.")
    for name, count in sorted(counts.items()):
        print(f"{count:>6}  {name}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=1)
    asyncio.run(main(**vars(parser.parse_args())))
