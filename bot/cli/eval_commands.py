"""The options of `askfirst eval`."""

from pathlib import Path
from typing import Annotated

import typer

from askfirst.bot.cli.options import ConfigOption, group, run_command

app = group("Turn logged conversations into tests of the model's choices.")


@app.command()
def suggest(
    config: ConfigOption, since: Annotated[str, typer.Option(metavar="TIME")] = "30d"
) -> None:
    """List conversations with invalid calls, edits, denials or a thumbs-down."""
    from askfirst.bot.cli import evals

    run_command(evals.suggest(config, since))


@app.command()
def save(
    config: ConfigOption,
    conversation: Annotated[int, typer.Argument(min=1, max=2**62)],
    output: Annotated[
        Path | None,
        typer.Option(
            "--output", "-o", metavar="FILE", help="Or - to print it. [default: in evals/]"
        ),
    ] = None,
) -> None:
    """Write a conversation as a case."""
    from askfirst.bot.cli import evals

    run_command(evals.save(config, conversation, output))


@app.command()
def run(
    config: ConfigOption,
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
) -> None:
    """Replay cases against the model. No tool runs. The exit status is 1 if any case fails."""
    from askfirst.bot.cli import evals

    run_command(evals.run(config, cases or [], model or [], repeats, concurrency, junit))
