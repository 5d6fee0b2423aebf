"""The command line. Commands import what they need when they run, so that --help is instant."""

import sys
from collections.abc import Coroutine
from pathlib import Path
from typing import Annotated, Any

import typer

app = typer.Typer(
    help="A Slack bot that reads at once, and writes only after a person approves.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
tools_app = typer.Typer(rich_markup_mode=None)
app.add_typer(tools_app, name="tools")

DEFAULT_CONFIG = Path("askfirst.toml")
ConfigOption = Annotated[
    Path | None,
    typer.Option("--config", "-c", metavar="FILE", help="The settings. [default: askfirst.toml]"),
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON.")]


@app.callback()
def options(context: typer.Context, config: ConfigOption = None) -> None:
    context.obj = config


@app.command()
def demo(
    context: typer.Context,
    port: Annotated[int | None, typer.Option(min=0, max=65535, help="[default: 8765]")] = None,
    browser: Annotated[bool, typer.Option(help="Open the page.")] = True,
    config: Annotated[
        Path | None,
        typer.Option("--config", "-c", metavar="FILE", help="Try your own tools and rules."),
    ] = None,
) -> None:
    """Try the bot in a browser, with no accounts or keys."""
    from askfirst.bot.cli.serve import serve_demo

    _run(serve_demo(config or context.obj, port, open_browser=browser))


@app.command()
def init(
    context: typer.Context,
    admin: Annotated[str | None, typer.Option(metavar="ID", help="Your Slack member id.")] = None,
    url: Annotated[
        str | None, typer.Option(help="The bot's public https:// address, to use HTTP.")
    ] = None,
    config: ConfigOption = None,
) -> None:
    """Write starter files, and print a link that creates the Slack app."""
    from askfirst.bot.cli.init import write_starter

    _run(write_starter(_path(context, config), admin, url))


@app.command()
def doctor(context: typer.Context, config: ConfigOption = None) -> None:
    """Check the settings, Slack, the model, the database and every source."""
    from askfirst.bot.cli.doctor import examine

    _run(examine(_path(context, config)))


@app.command()
def run(context: typer.Context, config: ConfigOption = None) -> None:
    """Connect to Slack, and work until stopped."""
    from askfirst.bot.cli.serve import serve_bot

    _run(serve_bot(_path(context, config)))


@tools_app.callback(invoke_without_command=True)
def tools(context: typer.Context, as_json: JsonOption = False, config: ConfigOption = None) -> None:
    """List the tools, lint them, or explain what the rules make of a call."""
    context.obj = _path(context, config)
    if context.invoked_subcommand is None:
        from askfirst.bot.cli.tools import list_tools

        _run(list_tools(context.obj, as_json=as_json))


@tools_app.command()
def lint(context: typer.Context, as_json: JsonOption = False, config: ConfigOption = None) -> None:
    """Flag what makes a model choose tools badly. The exit status is 1 if anything does."""
    from askfirst.bot.cli.tools import lint_tools

    _run(lint_tools(_path(context, config), as_json=as_json))


@tools_app.command()
def explain(
    context: typer.Context,
    tool: str,
    user: Annotated[str, typer.Option(metavar="ID", help="Who asks.")],
    args: Annotated[str, typer.Option(metavar="JSON", help="The call's arguments.")] = "{}",
    channel: Annotated[
        str | None, typer.Option(metavar="ID", help='Where: a channel id, or "dm".')
    ] = None,
    config: ConfigOption = None,
) -> None:
    """Say which rule decides a call, and who could approve it. Only its preview is run."""
    from askfirst.bot.cli.tools import explain_call

    _run(explain_call(_path(context, config), tool, args, user, channel))


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(errors="replace", line_buffering=True)
    app()


def _path(context: typer.Context, config: Path | None) -> Path:
    return config or context.obj or DEFAULT_CONFIG


def _run(command: Coroutine[Any, Any, bool | None]) -> None:
    """Run a command. One that returns False has failed, and has said why."""
    import asyncio

    from askfirst.bot.app import PROBLEMS

    try:
        failed = asyncio.run(command) is False
    except PROBLEMS as error:
        print(error, file=sys.stderr)
        failed = True
    if failed:
        raise typer.Exit(1)
