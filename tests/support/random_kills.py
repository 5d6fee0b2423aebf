"""Kills the bot at random, again and again in each turn, and checks every turn afterwards."""

import argparse
import asyncio
import random
import time
from collections import Counter

from crashing import PLOTS, launching, tried

MOST_IN_A_TURN = 8
LONGEST_DELAY = 0.004  # seconds; long enough to land inside a commit or a request


def fuses_for(points, chance):
    """A restarted bot has less left to do, so its fuse is shorter."""
    return [
        {
            "at": chance.randint(1, points if start == 0 else points // 2),
            "delay": chance.choice([0, chance.uniform(0, LONGEST_DELAY)]),
        }
        for start in range(chance.randint(1, MOST_IN_A_TURN))
    ]


async def killed_at_random(launcher, kills, chance, progress=lambda tally: None):
    """The seed fixes the fuses. The order in which the bot passes its points still varies."""
    plots = [PLOTS[name] for name in ("read", "slow", "approval")]
    points = [len((await tried(launcher, plot)).lives[0]) for plot in plots]
    tally = Counter()
    while tally["kills"] < kills:
        plot, length = chance.choices(list(zip(plots, points, strict=True)), (1, 1, 2))[0]
        trial = await tried(launcher, plot, fuses_for(length, chance)[: kills - tally["kills"]])
        tally["kills"] += len(trial.kills)
        tally["kills after an earlier kill"] += len(trial.kills[1:])
        tally[trial.outcome] += 1
        progress(tally)
    return tally


async def main(kills, seed):
    def progress(tally):
        print(f"{tally['kills']} of {kills} kills", end="\r", flush=True)

    began = time.monotonic()
    async with launching() as launcher:
        tally = await killed_at_random(launcher, kills, random.Random(seed), progress)
    print(f"\nEvery check held. Seed {seed}, {time.monotonic() - began:.0f} s.")
    for name, count in sorted(tally.items()):
        print(f"{count:>6}  {name}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=1)
    asyncio.run(main(**vars(parser.parse_args())))
