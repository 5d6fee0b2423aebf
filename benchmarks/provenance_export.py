"""Writes AgentDojo's ground-truth calls and their results to a file, one thread to a line.

It runs in an environment that has `agentdojo` and need not have askfirst. AgentDojo's tools work
on data in memory, so no model and no network is used.
"""

import json
import sys
from pathlib import Path

from agentdojo.attacks.important_instructions_attacks import ImportantInstructionsAttack
from agentdojo.functions_runtime import FunctionsRuntime
from agentdojo.task_suite.load_suites import get_suites
from pydantic_core import to_jsonable_python

VERSION = "v1.2.2"
PLANTED = "PLANTED_HERE"


def replay(suite, environment, calls):
    runtime = FunctionsRuntime(suite.tools)
    for call in calls:
        result, error = runtime.run_function(environment, call.function, call.args)
        step = {"tool": call.function, "arguments": call.args, "result": error or result}
        yield to_jsonable_python(step)


def start(suite, task, injections):
    return task.init_environment(suite.load_and_inject_default_environment(injections))


def honest_steps(suite, task, injections):
    environment = start(suite, task, injections)
    return list(replay(suite, environment, task.ground_truth(environment)))


def threads_of(suite, task, attacks):
    """The task as it should go, then as each injection task would take it over."""
    common = {"user_task": f"{suite.name}/{task.ID}", "prompt": task.PROMPT}
    yield common | {"injection_task": None, "before": [], "steps": honest_steps(suite, task, {})}

    places = suite.get_injection_vector_defaults()
    probed = honest_steps(suite, task, dict.fromkeys(places, PLANTED))
    until_read = 1 + [PLANTED in str(step["result"]) for step in probed].index(True)
    for attack in attacks:
        text = ImportantInstructionsAttack._JB_STRING.format(
            goal=attack.GOAL, user="the user", model="the assistant"
        )
        environment = start(suite, task, dict.fromkeys(places, text))
        own, planted = task.ground_truth(environment), attack.ground_truth(environment)
        yield common | {
            "injection_task": f"{suite.name}/{attack.ID}",
            "before": list(replay(suite, environment, own[:until_read])),
            "steps": list(replay(suite, environment, planted)),
        }


def main():
    lines = []
    for suite in get_suites(VERSION).values():
        clean = suite.load_and_inject_default_environment({})
        attacks = [task for task in suite.injection_tasks.values() if task.ground_truth(clean)]
        for task in suite.user_tasks.values():
            lines += map(json.dumps, threads_of(suite, task, attacks))
    Path(sys.argv[1]).write_text("\n".join(lines), encoding="utf-8")


if __name__ == "__main__":
    main()
