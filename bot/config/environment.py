"""Variables and secrets: from the process's environment, or else from `.env`."""

import io
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from difflib import get_close_matches
from pathlib import Path

from dotenv.parser import parse_stream

from askfirst.bot.config.errors import SettingsError, read_text
from askfirst.bot.config.settings import Settings
from askfirst.bot.models.settings import Endpoint

_WHERE_TO_FIND = {
    "SLACK_BOT_TOKEN": "It is the Bot User OAuth Token (xoxb-…), under OAuth & Permissions.",
    "SLACK_APP_TOKEN": (
        "Make one (xapp-…) under Basic Information > App-Level Tokens, with the scope "
        "connections:write. For HTTP, set SLACK_SIGNING_SECRET instead."
    ),
    "SLACK_SIGNING_SECRET": "It is under Basic Information > App Credentials.",
    "GEMINI_API_KEY": "Get one at https://aistudio.google.com/apikey.",
    "OPENAI_API_KEY": "Get one at https://platform.openai.com/api-keys.",
    "ANTHROPIC_API_KEY": "Get one at https://platform.claude.com, under API keys.",
}
_PREFIXES = {"SLACK_BOT_TOKEN": ("xoxb-", "xoxe.xoxb-"), "SLACK_APP_TOKEN": ("xapp-",)}


@dataclass(frozen=True)
class SlackSecrets:
    bot_token: str = field(repr=False)
    app_token: str | None = field(repr=False)  # for Socket Mode
    signing_secret: str | None = field(repr=False)  # for HTTP


@dataclass(frozen=True)
class Environment:
    values: Mapping[str, str] = field(repr=False)
    file: Path
    lines: Mapping[str, int]  # of the variables that come from the file

    def get(self, name: str) -> str | None:
        # `docker run --env-file` and some service managers pass quotes through.
        return self.values.get(name, "").strip().strip("\"'").strip() or None

    def missing_message(self, name: str) -> str:
        others = () if name in self.lines else self.lines.keys() - _WHERE_TO_FIND.keys()
        spellings = {other.lower(): other for other in others}
        found = get_close_matches(name.lower(), spellings, n=1)
        close = f" Is it misspelt there as `{spellings[found[0]]}`?" if found else ""
        return f"{name} is not set. Add it to {self.file}, or to the environment.{close}"

    def slack(self, settings: Settings) -> SlackSecrets:
        bot, app = self.get("SLACK_BOT_TOKEN") or "", self.get("SLACK_APP_TOKEN") or ""
        if bot.startswith("xapp-") and app.startswith("xoxb-"):
            raise SettingsError(
                f"{self._location('SLACK_BOT_TOKEN')}: SLACK_BOT_TOKEN and SLACK_APP_TOKEN are "
                "swapped. The bot token starts with xoxb-, and the app token with xapp-."
            )
        by_http = settings.slack.mode == "http" or (
            settings.slack.mode is None and not app and bool(self.get("SLACK_SIGNING_SECRET"))
        )
        return SlackSecrets(
            self._secret("SLACK_BOT_TOKEN"),
            None if by_http else self._secret("SLACK_APP_TOKEN"),
            self._secret("SLACK_SIGNING_SECRET") if by_http else None,
        )

    def model_key(self, endpoint: Endpoint) -> str | None:
        if endpoint.api_key:
            return endpoint.api_key.get_secret_value()
        if not endpoint.key_variable:
            return None
        is_wanted = endpoint.needs_key or (self.get(endpoint.key_variable) and not endpoint.project)
        return self._secret(endpoint.key_variable) if is_wanted else None

    def _secret(self, name: str) -> str:
        value = self.get(name)
        if value is None:
            raise SettingsError(f"{self.missing_message(name)} {_WHERE_TO_FIND[name]}")
        if not re.fullmatch(r"[!-~]+", value):
            problem = "has a space, a curly quote or another stray character in it"
        elif not value.startswith(_PREFIXES.get(name, "")):
            problem = f"should start with {_PREFIXES[name][0]}"
        else:
            return value
        raise SettingsError(f"{self._location(name)}: {name} {problem}. {_WHERE_TO_FIND[name]}")

    def _location(self, name: str) -> str:
        return f"{self.file}, line {self.lines[name]}" if name in self.lines else "The environment"


def read_environment(folder: Path, process: Mapping[str, str]) -> Environment:
    file = folder / ".env"
    values: dict[str, str] = {}
    lines: dict[str, int] = {}
    for binding in parse_stream(io.StringIO(read_text(file) if file.is_file() else "")):
        text = binding.original.string
        line = binding.original.line + text[: len(text) - len(text.lstrip())].count("\n")
        if binding.error or (binding.key and (binding.value is None or "\0" in text)):
            # The line itself is not quoted: it probably holds a secret.
            raise SettingsError(
                f"{file}, line {line}: write NAME=value, and close any quotes. Start a comment "
                "with #."
            )
        if binding.key and not process.get(binding.key):
            values[binding.key], lines[binding.key] = binding.value or "", line
    return Environment({**process, **values}, file, lines)
