"""`askfirst eval`."""

import asyncio
import time
from collections import Counter, defaultdict
from contextlib import AsyncExitStack
from pathlib import Path
from typing import Annotated

import typer

from askfirst.bot.admin import filters, log_format
from askfirst.bot.admin.controls import CommandError
from askfirst.bot.agent.builtin_tools.search import Toolbox
from askfirst.bot.approvals.gate import Gate
from askfirst.bot.approvals.offline import OfflineDirectory
from askfirst.bot.cli.common import load_config, progress, records_of
from askfirst.bot.cli.options import ConfigOption, command
from askfirst.bot.config.assembly import build_gate_config, open_agent_config
from askfirst.bot.config.errors import SettingsError, read_text
from askfirst.bot.evals import from_log, reports
from askfirst.bot.evals.cases import Case, read_cases, to_yaml
from askfirst.bot.evals.replay import replay, with_own_tools
from askfirst.bot.evals.reports import Trial
from askfirst.bot.slack.text import show_invisible
from askfirst.tools.registry import Registry

MAX_SUGGESTIONS = 50

app = typer.Typer(rich_markup_mode=None)


@command(app, "suggest")
async def suggest(
    path: ConfigOption, since: Annotated[str, typer.Option(metavar="TIME")] = "30d"
) -> None:
    """List conversations with invalid calls, edits, denials or a thumbs-down."""
    start = filters.parse_time(since, time.time())
    async with records_of(load_config(path).settings.database) as read:
        candidates = await read.usage.eval_candidates(start)
    signs: defaultdict[int, Counter[str]] = defaultdict(Counter)
    latest: dict[int, float] = {}
    for candidate in candidates:
        sign = f"{candidate.sign} {show_invisible(candidate.tool[:64])}".strip()
        signs[candidate.conversation_id][sign] += 1
        latest.setdefault(candidate.conversation_id, candidate.at)
    for number in list(signs)[:MAX_SUGGESTIONS]:
        found = ", ".join(f"{sign} ×{n}" if n > 1 else sign for sign, n in signs[number].items())
        print(f"{number:>7}  {log_format.iso(latest[number])[:10]}  {found}")
    print("Save one with `askfirst eval save NUMBER`." if signs else "Nothing stands out.")


@command(app, "save")
async def save(
    path: ConfigOption,
    conversation: Annotated[int, typer.Argument(min=1, max=2**62)],
    output: Annotated[
        Path | None,
        typer.Option(
            "--output", "-o", metavar="FILE", help="Or - to print it. [default: in evals/]"
        ),
    ] = None,
) -> None:
    """Write a conversation as a case."""
    async with records_of(load_config(path).settings.database) as read:
        text = to_yaml(await from_log.case_of(read, conversation))
    if output == Path("-"):
        print(text, end="")
        return
    output = output or path.with_name("evals") / f"conversation-{conversation}.yaml"
    _write(output, text, "x")
    print(f"Wrote {output}. It expects what happened: correct it where that was wrong.")


@command(app, "run")
async def run(
    path: ConfigOption,
    cases: Annotated[
        list[Path] | None, typer.Argument(help="Files or folders. [default: evals/]")
    ] = None,
    model: Annotated[
        list[str] | None,
        typer.Option(
            metavar="[PROVIDER:]NAME", help="In place of the settings'. Repeat to compare."
        ),
    ] = None,
    repeats: Annotated[int, typer.Option("--repeats", "--repeat", min=1, max=100)] = 1,
    concurrency: Annotated[int, typer.Option(min=1, max=100)] = 4,
    junit: Annotated[Path | None, typer.Option(metavar="FILE", help="Write JUnit XML.")] = None,
) -> bool:
    """Replay cases against the model. No tool runs. The exit status is 1 if any case fails."""
    config, slots = load_config(path), asyncio.Semaphore(concurrency)
    trials: list[Trial] = []
    async with AsyncExitStack() as stack:
        tools = await stack.enter_async_context(config.open_tools())
        for source, why in tools.down.items():
            raise SettingsError(f"The source {source} is down, so its tools are missing. {why}")
        gate, known = (
            Gate(build_gate_config(config, tools), OfflineDirectory()),
            with_own_tools(tools),
        )
        found, toolbox = _find_cases(cases or [path.with_name("evals")], known), Toolbox(gate)
        for label in dict.fromkeys(model or [""]):
            agent_config = await stack.enter_async_context(
                open_agent_config(config.with_model(label), asyncio.sleep)
            )
            name = label or agent_config.model.name
            trials += [Trial(name, *named, agent_config) for named in found]
        report = stack.enter_context(progress("Replayed", len(trials) * repeats))

        async def attempt(trial: Trial) -> None:
            async with slots:
                findings = await replay(trial.case, trial.agent_config, known, toolbox, gate.policy)
                trial.attempts.append(findings)
            report(sum(len(each.attempts) for each in trials))

        await asyncio.gather(*(attempt(trial) for trial in trials for _ in range(repeats)))
    print(show_invisible(config.scrub(reports.text(trials))))
    if junit:
        _write(junit, config.scrub(reports.junit(trials)), "w")
    return all(trial.passes == repeats for trial in trials)


def _find_cases(paths: list[Path], tools: Registry) -> list[tuple[str, Case]]:
    found = []
    for place in paths:
        files = (
            sorted([*place.rglob("*.yaml"), *place.rglob("*.yml")]) if place.is_dir() else [place]
        )
        if not files or not place.exists():
            raise SettingsError(f"There are no cases in {place}. `askfirst eval save` writes one.")
        for file in files:
            try:
                in_file = read_cases(read_text(file), tools)
            except CommandError as error:
                raise SettingsError(f"{file}: {error}") from None
            found += [(case.name or file.stem, case) for case in in_file]
    return found


def _write(path: Path, text: str, mode: str) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open(mode, encoding="utf-8") as file:
            file.write(text)
    except FileExistsError:
        raise SettingsError(f"{path} is there already. Name another with --output.") from None
    except OSError as error:
        raise SettingsError(f"Cannot write {path}: {error.strerror}.") from None
