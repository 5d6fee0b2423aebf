"""What every command shares. Nothing heavy is imported here, so that --help is instant."""

import sys
from collections.abc import Callable, Coroutine
from functools import wraps
from pathlib import Path
from typing import Annotated, Any, TypeVar

import typer

Work = TypeVar("Work", bound=Callable[..., Coroutine[Any, Any, bool | None]])


def _settings_path(context: typer.Context, path: Path | None) -> Path:
    """`--config` can come before or after a subcommand, which inherits `context.obj`."""
    context.obj = path or context.obj
    return context.obj or Path("askfirst.toml")


ConfigOption = Annotated[
    Path,
    typer.Option(
        *("--config", "-c"),
        metavar="FILE",
        help="The settings. [default: askfirst.toml]",
        default_factory=lambda: None,
        show_default=False,
        callback=_settings_path,
    ),
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON.")]


def command(app: typer.Typer, name: str) -> Callable[[Work], Work]:
    """Declare an async function as a command. Its parameters are the options."""

    def declare(work: Work) -> Work:
        app.command(name)(wraps(work)(lambda **options: run_command(work(**options))))
        return work

    return declare


def run_command(work: Coroutine[Any, Any, bool | None]) -> None:
    """Run a command. One that returns False has failed, and has said why."""
    import asyncio

    from askfirst.bot.admin.controls import CommandError
    from askfirst.bot.config.errors import SettingsError
    from askfirst.bot.slack.settings import ConnectionProblem
    from askfirst.storage.sql import StorageError, Unavailable

    try:
        failed = asyncio.run(work) is False
    except (SettingsError, CommandError, StorageError, ConnectionProblem) as error:
        print(error, file=sys.stderr)
        failed = True
    except Unavailable as error:
        print(f"The database failed: {error}.", file=sys.stderr)
        failed = True
    if failed:
        raise typer.Exit(1)
