"""`make translations`: bring the catalogues into step with the messages in the code."""

import ast
import re
from pathlib import Path

from babel.messages import Catalog

from askfirst.language.catalogs import TRANSLATED, as_po, shipped_catalog
from askfirst.storage.reasons import Code

ROOT = Path(__file__).parent.parent.parent
TRANSLATING = ("tr", "tr_plural", "Text", "N_", "sentence")
# Built-in tools whose docstring's first line is on their cards, and whose Args are in forms.
DESCRIBED_TOOLS = {"tools/sources/email/source.py": "send", "bot/schedules/personal.py": "_make"}
NOTE = "# TRANSLATORS: "


def messages():
    """Each message, or its singular and plural, with any note for translators."""
    found = {code.value: [] for code in Code}
    for path, name in DESCRIBED_TOOLS.items():
        tree = ast.parse((ROOT / path).read_text(encoding="utf-8"))
        [function] = [each for each in ast.walk(tree) if getattr(each, "name", "") == name]
        docstring = ast.get_docstring(function)
        hints = re.findall(r"^    \w+: (.+)", docstring, re.M)
        found |= {text: [] for text in (docstring.partition("\n")[0], *hints)}
    for folder in ("askfirst", "storage", "tools", "bot"):
        for path in sorted((ROOT / folder).rglob("*.py")):
            if "demo" not in path.relative_to(ROOT).parts:
                found |= messages_in(path.read_text(encoding="utf-8"))
    return {key: notes for key, notes in found.items() if _has_words(key)}


def is_translating(node):
    return isinstance(node, ast.Call) and ast.unparse(node.func) in TRANSLATING


def messages_in(source):
    lines, found = source.splitlines(), {}
    calls = filter(is_translating, ast.walk(ast.parse(source)))
    for call in sorted(calls, key=lambda call: (call.lineno, call.col_offset)):
        texts = [each.value for each in call.args if isinstance(each, ast.Constant)]
        if call.args and isinstance(call.args[0], ast.Constant):
            is_plural = len(texts) == 2 and call.func.id != "sentence"
            notes = lines[call.lineno - 2].strip().split(NOTE)[1:]
            found[tuple(texts) if is_plural else texts[0]] = notes
    return found


def _has_words(message):
    """A date's pattern has none, but its order differs from one language to the next."""
    text = "".join(message)
    return "{month}" in text or re.search(r"[A-Za-z]", re.sub(r"\{\w+(:[^}]*)?\}", "", text))


def updated(code):
    old, new = shipped_catalog(code), Catalog(locale=code)
    for message, notes in messages().items():
        known = old.get(message)
        string = known.string if known and known.id == message else None
        new.add(message, string, auto_comments=notes).flags.clear()
    return as_po(new)


if __name__ == "__main__":
    for code in TRANSLATED:
        (ROOT / "askfirst" / "language" / f"{code}.po").write_text(updated(code), encoding="utf-8")
