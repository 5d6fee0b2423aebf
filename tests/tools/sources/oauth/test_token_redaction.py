import base64
import json
import secrets
from urllib.parse import quote

import pytest

from askfirst.bot.runtime.redaction import Redactor
from askfirst.tools import issued_tokens

TOKEN = "00D5g!AQ+oC/x9|Zk.w_-~Tq=="


def knowing(*tokens):
    scrub = Redactor()
    for token in tokens:
        scrub.tokens.add(token)
    return scrub


def jwt(issuer):
    parts = [{"alg": "RS256"}, {"iss": issuer, "jti": secrets.token_hex()}]
    encoded = [base64.urlsafe_b64encode(json.dumps(p).encode()).decode().strip("=") for p in parts]
    return ".".join([*encoded, secrets.token_urlsafe()])


@pytest.mark.parametrize(
    "form", [TOKEN, quote(TOKEN), quote(TOKEN, safe=""), TOKEN.replace("/", "\\/")]
)
def test_a_token_is_removed_however_it_is_written_and_whatever_touches_it(form):
    assert knowing(TOKEN)(f"x{form}{form}x {form}") == "x[secret][secret]x [secret]"


def test_tokens_with_the_same_ending_are_told_apart():
    scrub = knowing("first-ending", "second-ending")
    assert scrub("first-ending second-ending third-ending") == "[secret] [secret] third-ending"


def test_a_secret_inside_a_token_does_not_spare_the_rest():
    scrub = knowing("head-sesame-tail")
    scrub.add(["sesame"])
    assert scrub("head-sesame-tail") == "[secret]"


def test_at_the_limit_the_token_that_was_unused_longest_is_forgotten(monkeypatch):
    monkeypatch.setattr(issued_tokens, "MAX_TOKENS", 2)
    scrub = knowing("in-use", "unused", "in-use", "newest")
    assert scrub("in-use unused newest") == "[secret] unused [secret]"


def test_a_jwt_of_the_same_issuer_is_removed_though_another_process_got_it():
    assert knowing(jwt("ours"))(f"Bearer {jwt('ours')}.") == "Bearer [secret]."


@pytest.mark.parametrize("text", [jwt("theirs"), jwt(["ours"]), "eyJabcdefgh.eyJabcdefghij.x" * 9])
def test_other_jwts_are_left_alone(text):
    assert knowing(jwt("ours"))(text) == text
