"""Keeps known secrets out of logs, messages and requests to the model."""

import json
import re
from collections.abc import Iterable, Mapping
from urllib.parse import quote, unquote

from askfirst.tools.issued_tokens import MIN_LENGTH, IssuedTokens
from askfirst.tools.values import REDACTED

TOKEN_PREFIX = "askfirst_pat_"  # of a personal token. Only its hash is known, so its form is used.
_PERSONAL_TOKEN = re.compile(f"{TOKEN_PREFIX}[0-9a-f]{{48}}")
_SECRET_NAME = re.compile(
    r"(^|_)(API_?KEY|KEY|TOKEN|SECRET|PASS|PASSWORD|PASSWD|PASSPHRASE|DSN)$|^PGPASSWORD$", re.I
)
_URL_PASSWORD = re.compile(r"://[^\s/:@]*:([^\s/]+)@")


class Redactor:
    def __init__(self) -> None:
        self._secrets: list[str] = []
        self.tokens = IssuedTokens()  # OAuth clients add theirs

    def add(self, secrets: Iterable[str]) -> None:
        forms = {
            form
            for secret in secrets
            if len(secret) >= MIN_LENGTH
            for form in (
                secret,
                quote(secret, safe=""),
                unquote(secret),
                repr(secret)[1:-1],
                json.dumps(secret)[1:-1],
                json.dumps(repr(secret)[1:-1])[1:-1],  # an exception, in a line of JSON
            )
        }
        self._secrets = sorted(forms.union(self._secrets), key=len, reverse=True)

    def __call__(self, text: str) -> str:
        text = self.tokens.remove_from(text)
        for secret in self._secrets:
            text = text.replace(secret, REDACTED)
        return _PERSONAL_TOKEN.sub(REDACTED, text) if TOKEN_PREFIX in text else text


def secrets_in(variables: Mapping[str, str]) -> list[str]:
    """Values of variables that are named like secrets, and passwords inside URLs."""
    named = [value for name, value in variables.items() if _SECRET_NAME.search(name)]
    return named + [found for value in variables.values() for found in _URL_PASSWORD.findall(value)]
