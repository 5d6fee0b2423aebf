"""The results of a run, as text and as JUnit XML."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from xml.etree import ElementTree

from askfirst.bot.agent.model_request import AgentConfig
from askfirst.bot.evals.cases import Case
from askfirst.bot.evals.replay import Fault, Finding


@dataclass
class Trial:
    """One case and one model, with the findings of each attempt."""

    model: str
    name: str
    case: Case
    agent_config: AgentConfig
    attempts: list[list[Finding]] = field(default_factory=list)

    @property
    def passes(self) -> int:
        return sum(not findings for findings in self.attempts)

    @property
    def problems(self) -> list[str]:
        counted = Counter(finding for findings in self.attempts for finding in findings)
        return [
            f"turn {found.turn}, {found.fault}: {found.detail}" + (f" (×{n})" if n > 1 else "")
            for found, n in counted.items()
        ]


def text(trials: Sequence[Trial]) -> str:
    """A row for each case, and a column for each model."""
    by_model = _by_model(trials)
    rows = list(zip(*by_model.values(), strict=True))
    width = max(len(trial.name) for trial in trials)

    def line(first: str, cells: Sequence[str]) -> str:
        spaced = (
            cell.ljust(max(len(model), 12)) for cell, model in zip(cells, by_model, strict=True)
        )
        return "  ".join([first.ljust(width), *spaced]).rstrip()

    lines = [line("", list(by_model))]
    for row in rows:
        cells = [f"{'FAIL' if t.problems else 'ok'} {t.passes}/{len(t.attempts)}" for t in row]
        lines.append(line(row[0].name, cells))
        for trial in row:
            whose = f"{trial.model}: " if len(row) > 1 else ""
            lines += [f"    {whose}{problem}" for problem in trial.problems]
    passed = [f"{sum(not t.problems for t in its)} of {len(its)}" for its in by_model.values()]
    return "\n".join([*lines, "", line("passed", passed)])


def junit(trials: Sequence[Trial]) -> str:
    root = ElementTree.Element("testsuites")
    for model, its in _by_model(trials).items():
        suite = ElementTree.SubElement(root, "testsuite", name=model, tests=str(len(its)))
        for trial in its:
            case = ElementTree.SubElement(suite, "testcase", classname=model, name=trial.name)
            if problems := trial.problems:
                faults = {finding.fault for findings in trial.attempts for finding in findings}
                kind = "error" if faults == {Fault.MODEL} else "failure"
                element = ElementTree.SubElement(case, kind, message=problems[0])
                element.text = "\n".join(problems)
        for kind in ("failure", "error"):
            suite.set(f"{kind}s", str(len(suite.findall(f"*/{kind}"))))
    xml = ElementTree.tostring(root, "unicode")
    return re.sub("[\x00-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]", "?", xml)  # XML forbids these.


def _by_model(trials: Sequence[Trial]) -> dict[str, list[Trial]]:
    return {trial.model: [t for t in trials if t.model == trial.model] for trial in trials}
