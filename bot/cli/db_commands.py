"""The options of `askfirst db`."""

from pathlib import Path
from typing import Annotated

import typer

from askfirst.bot.cli.options import ConfigOption, group, run_command, settings_path

app = group("Back up, restore or move the bot's own database.")


@app.command()
def backup(context: typer.Context, file: Path, config: ConfigOption = None) -> None:
    """Write a backup to a new file. The bot can be running."""
    from askfirst.bot.cli import db

    run_command(db.back_up(settings_path(context, config), file))


@app.command()
def restore(context: typer.Context, file: Path, config: ConfigOption = None) -> None:
    """Put a backup in place. Writes that were open in it become unknown, and never run again."""
    from askfirst.bot.cli import db

    run_command(db.restore_backup(settings_path(context, config), file))


@app.command()
def restored(context: typer.Context, config: ConfigOption = None) -> None:
    """Do the same to a database that you restored by other means, before starting the bot."""
    from askfirst.bot.cli import db

    run_command(db.restored(settings_path(context, config)))


@app.command()
def copy(
    context: typer.Context,
    url: Annotated[str, typer.Argument(help="An empty database: postgresql://…")],
    config: ConfigOption = None,
) -> None:
    """Move a stopped bot's SQLite file to PostgreSQL, with its pending approvals."""
    from askfirst.bot.cli import db

    run_command(db.move(settings_path(context, config), url))
