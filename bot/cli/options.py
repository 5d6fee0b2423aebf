"""What every command shares. Nothing heavy is imported here, so that --help is instant."""

import sys
from collections.abc import Coroutine
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

if TYPE_CHECKING:
    from askfirst.bot.config.loader import Config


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


def group(purpose: str) -> typer.Typer:
    def accept_config(config: ConfigOption) -> None: ...

    return typer.Typer(
        help=purpose,
        callback=accept_config,
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
    )


def load_config(path: Path) -> "Config":
    """Load the settings, and log only errors, so that the command's output stands alone."""
    import logging

    from askfirst.bot.config.loader import load
    from askfirst.bot.runtime import logs

    config = load(path)
    config.export_variables()
    logs.configure(config.scrub, logging.ERROR)
    return config


def run_command(command: Coroutine[Any, Any, bool | None]) -> None:
    """Run a command. One that returns False has failed, and has said why."""
    import asyncio

    from askfirst.bot.admin.filters import FilterError
    from askfirst.bot.config.errors import SettingsError
    from askfirst.bot.slack.settings import ConnectionProblem
    from askfirst.storage.sql import StorageError, Unavailable

    try:
        failed = asyncio.run(command) is False
    except (SettingsError, FilterError, StorageError, ConnectionProblem) as error:
        print(error, file=sys.stderr)
        failed = True
    except Unavailable as error:
        print(f"The database failed: {error}.", file=sys.stderr)
        failed = True
    if failed:
        raise typer.Exit(1)
