"""The messages that the demo's own catalogue must have."""

import re
import sqlite3
from contextlib import closing

import catalog
from askfirst.bot.demo import shop

DEMO = catalog.ROOT / "bot" / "demo"
SAME_EVERYWHERE = {"askfirst"}


def messages(folder):
    """Those that can be found in its code, its page, its settings and its rows."""
    found = {}
    for path in sorted(DEMO.rglob("*.py")):
        found |= catalog.messages_in(path.read_text(encoding="utf-8"))
    texts = []
    for path in sorted(DEMO.glob("page/*.js")):
        texts += re.findall(r'\btr\("([^"]+)"', path.read_text(encoding="utf-8"))
    page = (DEMO / "page" / "index.html").read_text(encoding="utf-8")
    texts += re.findall(r">\s*([^<>]*[^<>\s])\s*<", page)
    texts += re.findall(r'(?:aria-label|title|data-empty)="([^"]+)"', page)
    texts += [words for _, words in shop.WORDED_SETTING.findall(shop.set_up(folder).read_text())]
    for file, table, column in shop.WORDED_COLUMNS:
        with closing(sqlite3.connect(folder / file)) as db:
            texts += [value for (value,) in db.execute(f"SELECT {column} FROM {table}")]
    return [each for each in dict.fromkeys([*found, *texts]) if each not in SAME_EVERYWHERE]
