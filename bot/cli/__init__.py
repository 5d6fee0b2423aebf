"""The command line. Commands import what they need when they run, so that --help is instant."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from askfirst.bot.cli import db_commands, eval_commands, log_commands
from askfirst.bot.cli.options import ConfigOption, JsonOption, group, run_command

app = group("A Slack bot that reads at once, and writes only after a person approves.")
tools_app = typer.Typer(rich_markup_mode=None)
app.add_typer(tools_app, name="tools")
app.add_typer(log_commands.app, name="log")
app.add_typer(eval_commands.app, name="eval")
app.add_typer(db_commands.app, name="db")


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

    run_command(serve_demo(config or context.obj, port, open_browser=browser))


@app.command()
def init(
    config: ConfigOption,
    admin: Annotated[str | None, typer.Option(metavar="ID", help="Your Slack member id.")] = None,
    url: Annotated[
        str | None, typer.Option(help="The bot's public https:// address, to use HTTP.")
    ] = None,
    agent: Annotated[bool, typer.Option("--agent", help="Use Slack's agent features.")] = False,
) -> None:
    """Write starter files, and print a link that creates the Slack app."""
    from askfirst.bot.cli.init import write_starter

    run_command(write_starter(config, admin, url, agent=agent))


@app.command()
def doctor(
    config: ConfigOption,
    live: Annotated[
        str | None,
        typer.Option(
            metavar="CHANNEL",
            help="Also post samples there and delete them, and have the model make a tool call. "
            "No tool is run. Give a name (without #, or in quotes), an id or a link.",
        ),
    ] = None,
) -> None:
    """Check the settings, Slack, the model, the database and every source."""
    from askfirst.bot.cli.doctor import run_doctor

    run_command(run_doctor(config, live))


@app.command()
def run(config: ConfigOption) -> None:
    """Connect to Slack, and work until stopped."""
    from askfirst.bot.cli.serve import serve_bot

    run_command(serve_bot(config))


@tools_app.callback(invoke_without_command=True)
def tools(context: typer.Context, config: ConfigOption, as_json: JsonOption = False) -> None:
    """List the tools, lint them, or explain what the rules make of a call."""
    if context.invoked_subcommand is None:
        from askfirst.bot.cli.tools import list_tools

        run_command(list_tools(config, as_json=as_json))


@tools_app.command()
def lint(config: ConfigOption, as_json: JsonOption = False) -> None:
    """Flag what makes a model choose tools badly. The exit status is 1 if anything does."""
    from askfirst.bot.cli.tools import lint_tools

    run_command(lint_tools(config, as_json=as_json))


@tools_app.command()
def explain(
    config: ConfigOption,
    tool: str,
    user: Annotated[str, typer.Option(metavar="ID", help="Who asks.")],
    args: Annotated[str, typer.Option(metavar="JSON", help="The call's arguments.")] = "{}",
    channel: Annotated[
        str | None, typer.Option(metavar="ID", help='Where: a channel id, or "dm".')
    ] = None,
) -> None:
    """Say which rule decides a call, and who could approve it. Only its preview is run."""
    from askfirst.bot.cli.tools import explain_call

    run_command(explain_call(config, tool, args, user, channel))


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(errors="replace", line_buffering=True)
    app()
