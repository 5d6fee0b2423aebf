"""The options of `askfirst db`."""

from pathlib import Path
from typing import Annotated

import typer

from askfirst.bot.cli.options import ConfigOption, group, run_command

app = group("Back up, restore or move the bot's own database.")


@app.command()
def backup(config: ConfigOption, file: Path) -> None:
    """Write a backup to a new file. The bot can be running."""
    from askfirst.bot.cli import db

    run_command(db.back_up(config, file))


@app.command()
def restore(config: ConfigOption, file: Path) -> None:
    """Put a backup in place. Writes that were open in it become unknown, and never run again."""
    from askfirst.bot.cli import db

    run_command(db.restore_backup(config, file))


@app.command()
def restored(config: ConfigOption) -> None:
    """Do the same to a database that you restored by other means, before starting the bot."""
    from askfirst.bot.cli import db

    run_command(db.restored(config))


@app.command()
def copy(
    config: ConfigOption,
    url: Annotated[str, typer.Argument(help="An empty database: postgresql://…")],
) -> None:
    """Move a stopped bot's SQLite file to PostgreSQL, with its pending approvals."""
    from askfirst.bot.cli import db

    run_command(db.move(config, url))
