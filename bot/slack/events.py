"""Messages. One is committed before Slack is acknowledged, and starts at most one turn."""

from collections.abc import Callable

from askfirst.bot.slack import text
from askfirst.storage.records import Json
from askfirst.storage.store import Store

_FROM_A_PERSON = (None, "file_share", "thread_broadcast")
_SYSTEM_USERS = ("USLACK", "USLACKBOT")


class Events:
    def __init__(self, store: Store, bot_user_id: str, scrub: Callable[[str], str]) -> None:
        self._store = store
        self._bot_user_id = bot_user_id
        self._scrub = scrub

    async def message(self, event: Json) -> None:
        """For `message` and `app_mention` alike: the same message can arrive as both."""
        if not is_request(event, self._bot_user_id):
            return
        words = text.decode(event.get("text") or "", self._bot_user_id)
        if files := event.get("files"):
            words += f"\n({len(files)} attached, which askfirst cannot open)"
        if not words.strip():
            return
        async with self._store.write() as tx:
            conversation = await tx.conversations.at(
                event["channel"], event.get("thread_ts") or event["ts"], is_direct=_is_direct(event)
            )
            await tx.turns.receive(
                conversation, event["user"], event["ts"], self._scrub(words.strip())
            )


def is_request(event: Json, bot_user_id: str) -> bool:
    """Whether this is a person's new message to the bot."""
    return (
        event.get("subtype") in _FROM_A_PERSON
        and not (event.get("bot_id") or event.get("edited"))
        and event.get("user") not in (None, bot_user_id, *_SYSTEM_USERS)
        and (
            event["type"] == "app_mention"
            or _is_direct(event)
            or f"<@{bot_user_id}>" in (event.get("text") or "")
        )
    )


def _is_direct(event: Json) -> bool:
    return event.get("channel_type") == "im" or event["channel"].startswith("D")
