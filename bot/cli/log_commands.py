"""The options of `askfirst log`."""

from pathlib import Path
from typing import Annotated

import typer

from askfirst.bot.cli.options import ConfigOption, group, run_command

app = group("Read, export and verify the audit log, or erase a person from it.")

User = Annotated[str | None, typer.Option(metavar="ID", help="Who asked, or who acted.")]
Tool = Annotated[str | None, typer.Option(metavar="NAME")]
State = Annotated[str | None, typer.Option(metavar="NAME", help="Such as done, denied or unknown.")]
Time = Annotated[str | None, typer.Option(metavar="TIME", help="Such as 7d or 2026-12-01, in UTC.")]
Writes = Annotated[bool, typer.Option("--writes", help="One row for each write.")]


@app.command("list")
def list_(
    config: ConfigOption,
    user: User = None,
    tool: Tool = None,
    state: State = None,
    since: Time = None,
    until: Time = None,
    writes: Writes = False,
    limit: Annotated[int, typer.Option(min=1, max=10_000)] = 50,
    before: Annotated[
        int | None,
        typer.Option(metavar="N", min=1, max=2**62, help="Page back from this entry or write."),
    ] = None,
) -> None:
    """The latest entries that match."""
    from askfirst.bot.cli import log

    typed = {"user": user, "tool": tool, "state": state, "since": since, "until": until}
    run_command(log.list_entries(config, typed, limit, before, writes=writes))


@app.command()
def show(config: ConfigOption, call: str) -> None:
    """Every entry about one call, by its number."""
    from askfirst.bot.cli import log

    run_command(log.show_call(config, call))


@app.command()
def export(
    config: ConfigOption,
    form: Annotated[str, typer.Option("--format", metavar="jsonl|csv")] = "jsonl",
    user: User = None,
    tool: Tool = None,
    state: State = None,
    since: Time = None,
    until: Time = None,
    writes: Writes = False,
) -> None:
    """Every entry that matches, oldest first, to standard output."""
    from askfirst.bot.cli import log

    typed = {"user": user, "tool": tool, "state": state, "since": since, "until": until}
    run_command(log.export(config, typed, form, writes=writes))


@app.command()
def verify(
    config: ConfigOption,
    file: Annotated[
        Path | None, typer.Argument(help="A JSON Lines export, in place of the database.")
    ] = None,
    head: Annotated[
        list[str] | None, typer.Option(metavar="N:HASH", help="A head that was posted earlier.")
    ] = None,
) -> None:
    """Check the chain. The exit status is 1 if it is broken."""
    from askfirst.bot.cli import log

    check = log.verify_file if file else log.verify
    run_command(check(file or config, head or []))


@app.command()
def forget(
    config: ConfigOption,
    user: Annotated[str, typer.Argument(metavar="ID", help="Their Slack member id.")],
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask first.")] = False,
) -> None:
    """Erase what one person said, for good. On SQLite, stop the bot first."""
    from askfirst.bot.cli import log

    run_command(log.forget_person(config, user, ask=not yes))
