"""Receives messages. Each is committed before it is acknowledged, and starts at most one turn."""

import asyncio
import json
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from askfirst.bot.agent.stop import stop
from askfirst.bot.slack import blocks, text
from askfirst.bot.slack.api import Api
from askfirst.bot.slack.directory import SlackDirectory
from askfirst.bot.slack.inbound.stop_words import says_stop
from askfirst.bot.slack.languages import LanguageChoice
from askfirst.bot.slack.settings import SlackSettings
from askfirst.language import Text, speaking
from askfirst.storage.outbox import retry_lane
from askfirst.storage.records import Conversation, Json, TurnState
from askfirst.storage.sql import Unavailable
from askfirst.storage.store import Records, Store

DIRECT_IDLE_SECONDS = 6 * 3600  # after which a direct message starts a new conversation
MAY_LACK_FILES = "may_lack_files"  # a key of `Turn.enclosed`
DATABASE_DOWN = Text(
    "I cannot reach my database just now. Slack will resend your message for about five "
    "minutes. If I have not answered by then, please send it again."
)
_PERSON_SUBTYPES = (None, "file_share", "thread_broadcast")
_JOIN_SUBTYPES = ("channel_join", "group_join")
_SYSTEM_USERS = ("USLACK", "USLACKBOT")
_URL_KEYS = ("url_private", "url_private_download")
_FILE_KEYS = ("id", "name", "mimetype", "size", "file_access", *_URL_KEYS)


class _Arrival(asyncio.Event):
    """Set when a message's transaction has ended. The message's second event waits for it."""

    is_complete = False  # the message is stored, with all its files


@dataclass(frozen=True)
class Events:
    store: Store
    api: Api
    languages: LanguageChoice
    bot_user_id: str
    settings: SlackSettings
    scrub: Callable[[str], str]
    interrupt: Callable[[Iterable[int]], None]  # cancels the work on these turns
    _arriving: dict[tuple[str, str], _Arrival] = field(default_factory=dict)

    async def message(self, event: Json) -> None:
        """For `message` and `app_mention` alike: the same message can arrive as both."""
        if event.get("subtype") in _JOIN_SUBTYPES and event.get("user") == self.bot_user_id:
            async with self.store.write() as tx:
                await tx.outbox.send_now(retry_lane(event["channel"]))
        is_addressed = (
            event["type"] == "app_mention"
            or _is_direct(event)
            or f"<@{self.bot_user_id}>" in (event.get("text") or "")
        )
        if not self._is_from_a_person(event) or not (is_addressed or event.get("thread_ts")):
            return
        key = event["channel"], event["ts"]
        if (first := self._arriving.get(key)) and await first.wait() and first.is_complete:
            return
        words = self.scrub(text.decode(event.get("text") or "", self.bot_user_id))
        enclosed, is_stop = self._enclosed(event), says_stop(words, self.languages.available())
        if not (event.get("text") or enclosed):
            return
        arrival = self._arriving[key] = _Arrival()
        try:
            self.interrupt(await self._commit(event, words, enclosed, is_addressed, is_stop))
            arrival.is_complete = is_addressed and not _may_lack_files(event)
        except Unavailable:
            if event["type"] == "app_mention" or _is_direct(event):
                where = (event["channel"], event.get("thread_ts"), event["user"])
                with speaking(await self.languages.of_user(event["user"])):
                    await self.api.tell_privately(*where, blocks.notice(DATABASE_DOWN))
            raise
        finally:
            arrival.set()
            self._arriving.pop(key, None)

    async def _commit(
        self, event: Json, words: str, enclosed: Json | None, is_addressed: bool, is_stop: bool
    ) -> list[int]:
        """Returns the turns that the message stopped."""
        # All in the transaction, so that a burst is judged in the order in which it came.
        async with self.store.write() as tx:
            if is_addressed:
                conversation: Conversation | None = await self._conversation_for(tx, event)
            else:
                conversation = await self._conversation_if_follow_up(tx, event, is_stop)
            if conversation is None:
                return []
            turn = await tx.turns.receive(conversation, event["user"], event["ts"], words, enclosed)
            if turn:
                await tx.conversations.listen_to(conversation.id, event["user"])
            elif event["type"] == "message":  # its `app_mention` came first
                await tx.turns.complete(event["channel"], event["ts"], enclosed)
            if turn and is_stop:
                await tx.turns.move(turn, TurnState.DONE, omitted=True)
                return await stop(tx, conversation, event["user"])
        return []

    async def stop_button(self, event: Json) -> None:
        async with self.store.write() as tx:
            conversation = await tx.conversations.in_thread(event["channel"], event["thread_ts"])
            stopped = await stop(tx, conversation, event["user"]) if conversation else []
        self.interrupt(stopped)

    async def _conversation_for(self, tx: Records, event: Json) -> Conversation:
        # In Slack's agent view, each direct conversation is a thread.
        if _is_direct(event) and not event.get("thread_ts") and not self.settings.agent:
            return await tx.conversations.ongoing(event["channel"], DIRECT_IDLE_SECONDS)
        thread_ts = event.get("thread_ts") or event["ts"]
        return await tx.conversations.at(event["channel"], thread_ts, is_direct=_is_direct(event))

    async def _conversation_if_follow_up(
        self, tx: Records, event: Json, is_stop: bool
    ) -> Conversation | None:
        """Whoever the bot last talked to needs no mention, until people talk to each other."""
        conversation = await tx.conversations.in_thread(event["channel"], event["thread_ts"])
        if conversation is None:
            return None
        is_listener = conversation.listener_id == event["user"]
        is_fresh = tx.now - conversation.active_at < self.settings.follow_up
        if is_listener and is_fresh and not re.search("<[@!]", event.get("text") or ""):
            return conversation
        if is_stop and await _has_work(tx, conversation, event["user"]):
            return conversation
        if conversation.listener_id:
            await tx.conversations.listen_to(conversation.id, None)
        return None

    def _is_from_a_person(self, event: Json) -> bool:
        return (
            event.get("subtype") in _PERSON_SUBTYPES
            and not (event.get("bot_id") or event.get("edited"))
            and event.get("user") not in (None, self.bot_user_id, *_SYSTEM_USERS)
        )

    def _enclosed(self, event: Json) -> Json | None:
        files = [{k: f[k] for k in f.keys() & _FILE_KEYS} for f in event.get("files") or ()]
        if not (files or event.get("attachments") or _may_lack_files(event)):
            return None
        enclosed = {"files": files, "attachments": event.get("attachments")}
        enclosed[MAY_LACK_FILES] = _may_lack_files(event)
        return dict(json.loads(self.scrub(json.dumps(enclosed))))


async def _has_work(tx: Records, conversation: Conversation, user_id: str) -> bool:
    turns, calls = await tx.turns.unfinished(conversation.id, 100), await tx.calls.open_of(user_id)
    return any(turn.requester_id == user_id for turn in turns) or any(
        call.origin.conversation_id == conversation.id for call in calls
    )


def _may_lack_files(event: Json) -> bool:
    """`app_mention` can leave out the files that the `message` event for the same message has."""
    return event["type"] == "app_mention" and not event.get("files")


def _is_direct(event: Json) -> bool:
    return event.get("channel_type") == "im" or SlackDirectory.is_direct(event["channel"])
