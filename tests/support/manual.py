"""The examples in the README and the docs."""

import re
import textwrap
from pathlib import Path

ROOT = Path(__file__).parent.parent.parent
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").glob("*.md"))]


def examples(page, language, heading=None):
    """The code blocks of one language, in a whole page or under one heading."""
    text = (ROOT / page).read_text()
    if heading:
        text = re.split(r"\n##+ ", text.partition(f"# {heading}\n")[2])[0]
    return list(map(textwrap.dedent, re.findall(rf"```{language}\n(.*?) *```", text, re.S)))
