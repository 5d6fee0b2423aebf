"""The access tokens that this process has been issued, so that text can be cleared of them.

Unlike the secrets in the settings, they keep coming. So they are indexed by their last characters,
and the time that a search takes does not grow with their number.
"""

import base64
import json
import re
from urllib.parse import quote

from askfirst.tools.values import REDACTED

MAX_TOKENS = 10_000
MIN_LENGTH = 6  # replacing anything shorter would mangle ordinary text
_JWT = re.compile(r"eyJ[\w-]{6,1000}+\.(eyJ[\w-]{6,16000}+)\.[\w-]+", re.A)


class IssuedTokens:
    """`add` is for the event loop. `remove_from` may run in any thread meanwhile."""

    def __init__(self) -> None:
        self._tokens: dict[str, None] = {}  # the least recently used first
        self._by_ending: dict[str, frozenset[str]] = {}
        self._issuers: set[str] = set()
        self._characters: set[str] = set()
        self._shortest = 100
        self._candidate: re.Pattern[str] | None = None  # a run of text that could hold a token

    def add(self, token: str) -> None:
        """Call it at each use: the token that has been unused longest is the first forgotten."""
        if token in self._tokens:
            self._tokens[token] = self._tokens.pop(token)
        elif len(token) >= MIN_LENGTH:
            self._index(token)
            if len(self._tokens) > MAX_TOKENS:
                self._forget(next(iter(self._tokens)))

    def remove_from(self, text: str) -> str:
        if self._candidate is None or len(text) < self._shortest:
            return text
        text = self._candidate.sub(self._without_tokens, text)
        # A JWT names its issuer, so one from before a restart or from a replica is found too.
        return _JWT.sub(self._unless_foreign, text) if self._issuers else text

    def _index(self, token: str) -> None:
        self._tokens[token] = None
        for form in _forms(token):
            ending = form[-MIN_LENGTH:]
            self._by_ending[ending] = self._by_ending.get(ending, frozenset()) | {form}
            self._characters.update(form)
        if (jwt := _JWT.fullmatch(token)) and (issuer := _issuer(jwt)):
            self._issuers.add(issuer)
        self._shortest = min(self._shortest, len(token))
        characters = re.escape("".join(sorted(self._characters)))
        self._candidate = re.compile(f"[{characters}]{{{self._shortest},}}")

    def _forget(self, token: str) -> None:
        del self._tokens[token]
        for form in _forms(token):
            ending = form[-MIN_LENGTH:]
            if others := self._by_ending.get(ending, frozenset()) - {form}:
                self._by_ending[ending] = others
            else:
                self._by_ending.pop(ending, None)

    def _without_tokens(self, candidate: re.Match[str]) -> str:
        text, lookup = candidate[0], self._by_ending.get
        found = {
            form
            for end in range(self._shortest, len(text) + 1)
            for form in lookup(text[end - MIN_LENGTH : end], ())
            if text.endswith(form, 0, end)
        }
        for form in sorted(found, key=len, reverse=True):
            text = text.replace(form, REDACTED)
        return text

    def _unless_foreign(self, jwt: re.Match[str]) -> str:
        return REDACTED if _issuer(jwt) in self._issuers else jwt[0]


def _forms(token: str) -> set[str]:
    """As it is, and as servers write it in a URL or in JSON."""
    in_json = json.dumps(token)[1:-1]
    return {
        token,
        quote(token),
        quote(token, safe=""),
        in_json,
        in_json.replace("/", "\\/"),
        in_json.replace("+", "\\u002B"),
        in_json.replace("=", "\\u003d"),
    }


def _issuer(jwt: re.Match[str]) -> str | None:
    try:
        issuer = json.loads(base64.urlsafe_b64decode(f"{jwt[1]}==")).get("iss")
    except (ValueError, RecursionError):
        return None
    return issuer if isinstance(issuer, str) else None
