"""Streams an answer. The finished answer replaces it, so a failed stream loses nothing."""

import re
import time
from contextlib import suppress

from askfirst.bot.slack.api import Api, SlackError

MAX_CHARS = 8_000
MAX_SECONDS = 240.0  # Slack closes a stream after about five minutes


class Stream:
    def __init__(self, api: Api, channel_id: str, ts: str) -> None:
        self._api, self._channel_id, self.ts = api, channel_id, ts
        self._sent = ""
        self._closes_at = time.monotonic() + MAX_SECONDS

    def is_prefix_of(self, text: str) -> bool:
        return bool(text) and text.startswith(self._sent)

    async def send_new_text(self, text: str) -> None:
        words = whole_words(text[:MAX_CHARS])
        if self.is_prefix_of(words) and words != self._sent and time.monotonic() < self._closes_at:
            new, self._sent = words[len(self._sent) :], words
            await self._api.append(self._channel_id, self.ts, new)

    async def stop(self, status: str) -> str:
        with suppress(SlackError):  # it may have ended by itself
            await self._api.stop_stream(self._channel_id, self.ts, status)
        return self.ts


def whole_words(text: str) -> str:
    """Up to the last space, so that a mention cannot straddle two pieces."""
    found = re.match(r"(?s).*[ \n]", text)
    return found[0] if found else ""
