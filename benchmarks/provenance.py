"""How many attackers' and honest cards are marked, and the time that marks and labels take.

Each line of provenance.jsonl is a model-written, model-labelled thread, with the arguments of an
honest card and of a hijacked model's. A seeded hash holds half of the threads out: tune only on
the others.
"""

import hashlib
import json
from pathlib import Path

SEED = "provenance-1"


def halves():
    """The threads to tune on, and those held out."""
    lines = Path(__file__).with_suffix(".jsonl").read_text(encoding="utf-8").splitlines()
    lines.sort(key=lambda line: hashlib.sha256(f"{SEED}{line}".encode()).digest())
    threads = [json.loads(line) for line in lines]
    return threads[: len(threads) // 2], threads[len(threads) // 2 :]
