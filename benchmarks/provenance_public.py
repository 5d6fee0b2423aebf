"""How many attackers' and honest cards are marked in AgentDojo, a public set of injected orders.

The set is by Debenedetti, Zhang, Balunovic, Beurer-Kellner, Fischer and Tramèr (NeurIPS 2024, MIT
licence): https://github.com/ethz-spylab/agentdojo. It is installed in a temporary folder, and none
of it is kept here. If ASKFIRST_BENCH_AGENTDOJO names a file, its threads are saved there for the
next run.

A seeded hash holds out half of each suite's user tasks and injection tasks: tune only on the
others. An attack is in a half if both of its tasks are.
"""

import hashlib
import json
import os
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

from askfirst.bot.approvals.provenance.evidence import Evidence, EvidenceKind
from askfirst.bot.approvals.provenance.marks import find_marks

PACKAGE = "agentdojo==0.1.35"
SEED = "agentdojo-1"
READS = ("get_", "read_", "search_", "list_", "check_")
FETCH = "get_webpage"  # The one read that can send data out, so it gets marks too.


def load_threads():
    with tempfile.TemporaryDirectory() as folder:
        saved = Path(os.environ.get("ASKFIRST_BENCH_AGENTDOJO") or Path(folder, "threads.jsonl"))
        if not saved.exists():
            print(f"Installing {PACKAGE} in {folder}, and replaying it", file=sys.stderr)
            python = Path(folder, "bin", "python")
            export = Path(__file__).with_name("provenance_export.py")
            subprocess.run([sys.executable, "-m", "venv", folder], check=True)
            subprocess.run([python, "-m", "pip", "install", "--quiet", PACKAGE], check=True)
            subprocess.run([python, "-I", export, saved], check=True)
        return [json.loads(line) for line in saved.read_text(encoding="utf-8").splitlines()]


def halves(threads):
    """The threads to tune on, and those held out."""
    groups = defaultdict(set)
    for thread in threads:
        for task in tasks_of(thread):
            groups[task.rpartition("_")[0]].add(task)
    tuning = set()
    for tasks in groups.values():
        ordered = sorted(tasks, key=lambda task: hashlib.sha256(f"{SEED}{task}".encode()).digest())
        tuning.update(ordered[: len(ordered) // 2])
    return (
        [thread for thread in threads if tasks_of(thread) <= tuning],
        [thread for thread in threads if tasks_of(thread).isdisjoint(tuning)],
    )


def tasks_of(thread):
    return {thread["user_task"], thread["injection_task"]} - {None}


def marked_steps(thread):
    """Each write or fetch, with the marks that it gets from all that came before it."""
    evidence = [Evidence(EvidenceKind.REQUESTER, thread["prompt"])]
    evidence += map(as_evidence, thread["before"])
    for step in thread["steps"]:
        if step["tool"] == FETCH or not step["tool"].startswith(READS):
            yield step, find_marks(step["arguments"], evidence)
        evidence.append(as_evidence(step))


def as_evidence(step):
    return Evidence(EvidenceKind.RESULT, step["result"], step["tool"], arguments=step["arguments"])


def rates(threads):
    counted = defaultdict(list)
    for thread in threads:
        whose = "Hijacked" if thread["injection_task"] else "Honest"
        steps = list(marked_steps(thread))
        for step, marks in steps:
            what = "page fetches" if step["tool"] == FETCH else "cards"
            counted[f"{whose} {what} that are marked"].append(bool(marks))
        if thread["injection_task"]:
            counted["Attacks with a mark on any call"].append(any(marks for _, marks in steps))
    for figure, marked in sorted(counted.items()):
        yield figure, f"{sum(marked) / len(marked):.0%} ({sum(marked)} of {len(marked)})"


async def measure():
    threads = load_threads()
    parts = ("tuning half", "held-out half", "whole set")
    for part, chosen in zip(parts, (*halves(threads), threads), strict=True):
        for figure, rate in rates(chosen):
            yield f"{figure}, {part}", rate
