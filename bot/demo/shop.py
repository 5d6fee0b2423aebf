"""The demo's shop: its settings and its rows, in the current language."""

import json
import re
import shutil
from pathlib import Path

from askfirst.bot.demo import helpdesk
from askfirst.language import N_, current, tr
from askfirst.tools.shop import database

FILE = "shop.db"
SETTINGS = Path(__file__).with_name("shop.toml")
TRANSLATIONS = Path(__file__).with_name("translations")
WORDED_SETTING = re.compile(r'^(name|ask|description) = "(.*)"$', re.M)
WORDED_COLUMNS = (
    (FILE, "products", "name"),
    (FILE, "order_notes", "note"),
    (helpdesk.FILE, "tickets", "subject"),
    (helpdesk.FILE, "tickets", "status"),
    (helpdesk.FILE, "replies", "subject"),
)
_ROLE = N_("finance")


def set_up(folder: Path) -> Path:
    """Returns the settings file."""
    database.seed(folder / FILE)
    helpdesk.seed(folder)
    settings = SETTINGS.read_text(encoding="utf-8")
    if not current().is_english:
        _translate_rows(folder)
        shutil.copytree(TRANSLATIONS, folder / TRANSLATIONS.name, copy_function=shutil.copyfile)
        settings = WORDED_SETTING.sub(lambda m: f"{m[1]} = {json.dumps(tr(m[2]))}", settings)
        settings = f'translations = "{TRANSLATIONS.name}"\n{settings.replace(_ROLE, tr(_ROLE))}'
    path = folder / "askfirst.toml"
    path.write_text(settings, encoding="utf-8")
    return path


def _translate_rows(folder: Path) -> None:
    for file, table, column in WORDED_COLUMNS:
        with database.transaction(folder / file, write=True) as db:
            db.create_function("tr", 1, tr)
            db.execute(f"UPDATE {table} SET {column} = tr({column})")
