"""Reasons are stored as codes with values, and shown as whole sentences."""

import ast
import json
import re
from pathlib import Path
from string import Formatter

import pytest

from askfirst.storage.reasons import Code, from_json
from askfirst.storage.records import CallState

ROOT = Path(__file__).parents[2]
# Each line has a code's stored name, and the names of its values. Lines are only ever added.
PINNED = Path(__file__).with_name("reason_codes.txt")
SENTENCE = Code.IS_DONE(request="#7")
SAMPLES = {
    **dict.fromkeys(("count", "id", "limit", "minutes", "number", "position"), 1_234),
    **dict.fromkeys(("cause", "reason", "status"), SENTENCE),
    **dict.fromkeys(("error", "text"), "It {broke}."),
    "rows": [Code.ROW(number=2, reason=SENTENCE), Code.ROW(number=3, reason=SENTENCE)],
    "suggestion": " Did you mean `refund`?",
}


def value_names(code):
    return sorted({name for _, name, _, _ in Formatter().parse(code.value) if name})


def sample(code):
    if code is Code.ROWS_DISAGREE:
        return code(rows="Rows 2 and 3", key="SKU")
    return code(**{name: SAMPLES.get(name, "Sample") for name in value_names(code)})


@pytest.fixture(scope="module")
def nodes():
    """The syntax trees of the source."""
    files = [path for folder in ("bot", "storage") for path in (ROOT / folder).rglob("*.py")]
    return [node for path in files for node in ast.walk(ast.parse(path.read_bytes()))]


def code_named_by(node):
    if isinstance(node, ast.Attribute) and getattr(node.value, "id", None) == "Code":
        return Code.__members__.get(node.attr)
    return None


@pytest.mark.parametrize("code", Code)
def test_a_reason_is_shown_as_whole_sentences(code):
    shown = str(sample(code))
    assert shown[0].isupper()
    assert shown[-1] in ".?"
    assert not re.search(r"  |\. [a-z]|Reason\(", shown)


@pytest.mark.parametrize("code", Code)
def test_a_reason_survives_storing_and_reading(code):
    assert from_json(json.loads(json.dumps(sample(code).to_json()))) == sample(code)


def test_a_missing_value_is_left_out_of_the_words():
    reason = Code.TOO_LATE(status=SENTENCE, reason=None)
    assert str(reason) == "Too late: your click changed nothing. Request #7 is done."


def test_stored_codes_and_their_values_keep_their_names():
    stored = {" ".join([sample(code).to_json()["code"], *value_names(code)]) for code in Code}
    pinned = set(PINNED.read_text().splitlines())
    assert pinned - stored == set(), "Rows that are already stored use these names."
    assert stored - pinned == set(), f"Add these to {PINNED.name}."


def test_every_code_is_used(nodes):
    of_states = {Code[f"IS_{state.name}"] for state in CallState}  # See `Call.status`.
    unused = set(Code) - of_states - set(map(code_named_by, nodes))
    assert unused == set()


def test_every_reason_is_made_with_the_values_that_its_words_need(nodes):
    for node in nodes:
        if isinstance(node, ast.Call) and (code := code_named_by(node.func)):
            assert sorted(keyword.arg for keyword in node.keywords) == value_names(code), code
