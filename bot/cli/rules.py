"""`askfirst rules`, with `check` and `replay`."""

import time
from collections import Counter
from contextlib import AsyncExitStack
from typing import Annotated

import typer

from askfirst.bot.admin.filters import parse_time
from askfirst.bot.admin.log_format import iso
from askfirst.bot.admin.replay import Replayed, replay
from askfirst.bot.approvals.gate import Gate
from askfirst.bot.approvals.people import Unreachable
from askfirst.bot.cli.common import load_config, records_of
from askfirst.bot.cli.directory import open_directory
from askfirst.bot.cli.options import ConfigOption, command
from askfirst.bot.config import checks, mistakes
from askfirst.bot.config.assembly import build_gate_config
from askfirst.bot.config.errors import SettingsError

app = typer.Typer(rich_markup_mode=None)


@command(app, "check")
async def check_rules(path: ConfigOption) -> bool:
    """Run the [[checks]], with no Slack and no live data. The exit status is 1 if one fails."""
    config = load_config(path)
    async with config.open_tools() as tools:
        results = await checks.run(config, tools)
        for mistake in mistakes.find(config.settings, tools):
            print(f"warn {config.scrub(mistake)}")
    for result in results:
        print(f"{'ok' if result.has_passed else 'FAIL':<5}{checks.describe(config, result)}")
    failed = sum(not result.has_passed for result in results)
    print(
        f"{len(results) - failed} passed, {failed} failed." if results else "It has no [[checks]]."
    )
    return not failed


@command(app, "replay")
async def replay_rules(
    path: ConfigOption,
    since: Annotated[str, typer.Option(help="Such as 30d, or a date.")] = "30d",
) -> None:
    """List the logged calls that the rules in the file would decide differently. Nothing runs."""
    start, config, counts = parse_time(since, time.time()), load_config(path), Counter[str]()
    async with AsyncExitStack() as stack:
        records = await stack.enter_async_context(records_of(config.settings.database))
        tools = await stack.enter_async_context(config.open_tools())
        gate = Gate(build_gate_config(config, tools), await open_directory(stack, config))
        confirm_marked = config.settings.confirm_marked
        try:
            async for each in replay(records, gate, start, confirm_marked=confirm_marked):
                counts["different" if each.differs else "same" if each.new else "unknown"] += 1
                if each.differs:
                    print(config.scrub(_describe(each)))
        except Unreachable as error:
            raise SettingsError(str(error)) from None
    print(f"{counts['different']:,} of {counts.total():,} would be decided differently.")
    if counts["unknown"]:
        print(
            f"{counts['unknown']:,} could not be decided: their tool is missing, their details are "
            "erased, or they were refused and have no preview."
        )


def _describe(replayed: Replayed) -> str:
    call, row = replayed.call, f" row {replayed.row}" if replayed.row else ""
    assert replayed.new
    return (
        f"#{call.id}{row} {call.tool}, asked by {call.requester_id} at {iso(call.created_at)}\n"
        f"  then: {checks.in_words(replayed.old)}\n"
        f"  now:  {checks.in_words(replayed.new)}"
    )
