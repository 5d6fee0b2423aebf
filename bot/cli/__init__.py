"""The command line. Commands import what they need when they run, so that --help is instant."""

import sys
from importlib import import_module
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from askfirst.bot.cli.options import ConfigOption, JsonOption, run_command


class _LazyGroup(TyperGroup):
    """Its commands are those of `app` in a module, which is imported once the group is named."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        module = import_module(f"{__name__}.{'evals' if self.name == 'eval' else self.name}")
        self.commands = typer.main.get_group(module.app).commands
        return super().parse_args(ctx, args)


def _accept_config(config: ConfigOption) -> None: ...


app = typer.Typer(
    help="A Slack bot that reads at once, and writes only after a person approves.",
    callback=_accept_config,
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
tools_app = typer.Typer(cls=_LazyGroup)
app.add_typer(tools_app, name="tools")
for name, purpose in {
    "rules": "Test the rules before they are live.",
    "log": "Read, export and verify the audit log, or erase a person from it.",
    "eval": "Turn logged conversations into tests of the model's choices.",
    "db": "Back up, restore or move the bot's own database.",
}.items():
    group = typer.Typer(cls=_LazyGroup, callback=_accept_config, no_args_is_help=True)
    app.add_typer(group, name=name, help=purpose)


@app.command()
def demo(
    context: typer.Context,
    port: Annotated[int | None, typer.Option(min=0, max=65535, help="[default: 8765]")] = None,
    browser: Annotated[bool, typer.Option(help="Open the page.")] = True,
    config: Annotated[
        Path | None,
        typer.Option("--config", "-c", metavar="FILE", help="Try your own tools and rules."),
    ] = None,
    language: Annotated[
        str | None, typer.Option(metavar="CODE", help="Such as id. It overrides the settings.")
    ] = None,
) -> None:
    """Try the bot in a browser, with no accounts or keys."""
    from askfirst.bot.cli.serve import serve_demo

    run_command(serve_demo(config or context.obj, port, language, open_browser=browser))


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


@app.command()
def call(
    tool: Annotated[str, typer.Argument(help="The tool's name.")],
    args: Annotated[str, typer.Option(metavar="JSON", help="Or @FILE, or - for stdin.")] = "{}",
    reason: Annotated[str, typer.Option(help="Why, for whoever approves it.")] = "",
    run_at: Annotated[
        str | None, typer.Option(metavar="TIME", help="Run it later: 2027-03-01T00:00+07:00.")
    ] = None,
    key: Annotated[str | None, typer.Option(help="The same key is the same call.")] = None,
    wait: Annotated[bool, typer.Option("--wait", help="Wait until it has ended.")] = False,
    timeout: Annotated[
        float | None, typer.Option(min=0.1, metavar="SECONDS", help="Wait, but only this long.")
    ] = None,
) -> None:
    """Ask the bot at ASKFIRST_URL for a call, with ASKFIRST_TOKEN, and print it as JSON.

    Exit codes: 0 done, 1 no answer, 2 usage, 3 still open, 4 denied, 5 refused, 6 invalid,
    7 failed, 8 outcome unknown, 9 expired, 10 withdrawn.
    """
    from askfirst.bot.cli.call import call_tool

    raise typer.Exit(call_tool(tool, args, reason, run_at, key, wait, timeout))


@app.command()
def messages(
    language: Annotated[str, typer.Argument(help="A language's code, such as fr or pt_BR.")],
    containing: Annotated[
        str, typer.Option(metavar="TEXT", help="Only those with this text.")
    ] = "",
) -> None:
    """Print what staff read as a .po file, to translate or reword."""
    from askfirst.bot.cli.messages import print_catalog

    run_command(print_catalog(language, containing))


@tools_app.callback(invoke_without_command=True)
def tools(context: typer.Context, config: ConfigOption, as_json: JsonOption = False) -> None:
    """List the tools, lint them, or explain what the rules make of a call."""
    if context.invoked_subcommand is None:
        from askfirst.bot.cli.tools import list_tools

        run_command(list_tools(config, as_json=as_json))


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(errors="replace", line_buffering=True)
    app()
