"""What a turn needs from Slack before the model is asked: names, the thread so far, and files."""

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace

import structlog

from askfirst.bot.agent.ports import MessageContent
from askfirst.bot.approvals.people import Unreachable
from askfirst.bot.slack.api import Api, SlackError
from askfirst.bot.slack.directory import SlackDirectory
from askfirst.bot.slack.files import MAX_BYTES, NO_ACCESS, TOO_LARGE, Files
from askfirst.bot.slack.inbound import attachments, message_text
from askfirst.bot.slack.inbound.events import MAY_LACK_FILES
from askfirst.bot.slack.text import shorten
from askfirst.language import Text
from askfirst.storage.attachments import Attachment, AttachmentKind
from askfirst.storage.records import Json, Turn
from askfirst.storage.store import Records
from askfirst.tools.functions import in_thread
from askfirst.tools.sheets.grid import UnreadableFile

log = structlog.get_logger()

MAX_QUOTED_CHARS = 100_000
MAX_FILES = 10
MAX_FILE_BYTES = 50 * 1024 * 1024  # of one turn, together
MAX_NAMES = 50
RETRY_SECONDS = 45.0  # how long a turn waits for Slack to return a thread or a file
_ID = re.compile(r"(?<!\w)(@[UW]|#[CG])([A-Z0-9]{2,})\b")


@dataclass(frozen=True)
class MessageReader:
    read: Records
    api: Api
    directory: SlackDirectory
    scrub: Callable[[str], str]
    bot_user_id: str

    async def gather(self, turn: Turn) -> MessageContent:
        own, unchecked = await self._enclosed(turn)
        own["user"] = turn.requester_id
        files: list[Attachment] = []
        for number, file in enumerate(own.get("files", ())):
            try:
                if number >= MAX_FILES:
                    raise UnreadableFile(
                        Text("I read at most {limit} files at once", limit=MAX_FILES)
                    )
                files += await self._read_file(turn, file, turn.requester_id, files)
            except UnreadableFile as why:
                name = shorten(file.get("name") or Text("the file"), 100)
                problem = Text(
                    "I could not read {name}: {why}. So I have done nothing.", name=name, why=why
                )
                return MessageContent("", problem=problem)
        messages, gap = await self._earlier_messages(turn)
        shared = [(file, message) for message in messages for file in message.get("files") or ()]
        for file, message in shared[::-1][: MAX_FILES - len(own.get("files", ()))]:
            with suppress(UnreadableFile):
                files[:0] = await self._read_file(turn, file, message.get("user", ""), files)
        quotes = [quote for message in (*messages, own) for quote in await self._quotes(message)]
        found = [*unchecked, *gap, *_within_limit(quotes), *files]
        scrubbed = [replace(each, text=self.scrub(each.text)) for each in found]
        return MessageContent(await self._with_names(turn.text), scrubbed)

    async def _enclosed(self, turn: Turn) -> tuple[Json, list[Attachment]]:
        """What came with the message, and a note if there may have been more."""
        enclosed = dict(turn.enclosed or {})
        if enclosed.get(MAY_LACK_FILES):  # the event that has them may have come since
            enclosed = dict((await self.read.turns.get(turn.id)).enclosed or {})
        if not enclosed.get(MAY_LACK_FILES) or not turn.message_ts:
            return enclosed, []
        try:
            message = await self.api.message(turn.channel_id, turn.thread_ts, turn.message_ts)
        except SlackError as error:
            self._raise_if_worth_retrying(turn, error)
            log.warning("a message's files could not be listed", error=error.code)
            return enclosed, [_note("Slack would not say whether this message has files.")]
        return enclosed | {"files": (message or {}).get("files") or []}, []

    async def _earlier_messages(self, turn: Turn) -> tuple[list[Json], list[Attachment]]:
        """What others said since the last turn, or a note that it could not be read."""
        thread_ts, ts = turn.thread_ts, turn.message_ts
        if not ts or not thread_ts or thread_ts == ts:
            return [], []
        after_ts = await self.read.turns.last_read_ts(turn)
        try:
            messages = await self.api.thread(turn.channel_id, thread_ts, after_ts, ts)
        except SlackError as error:
            self._raise_if_worth_retrying(turn, error)
            log.warning("a thread could not be read", error=error.code)
            return [], [_note("Slack would not hand over this thread's other messages.")]
        # The history has the bot's own words already, unless the thread began with them.
        others = [m for m in messages if m.get("user") != self.bot_user_id or m["ts"] == thread_ts]
        return others, []

    async def _quotes(self, message: Json) -> list[Attachment]:
        author = message.get("user", "")
        found = message_text.quotes_of(message, self.bot_user_id)
        if "ts" in message:
            words = message_text.text_of(message, self.bot_user_id)
            words += "".join(f"\n(attached: {f.get('name')})" for f in message.get("files") or ())
            if words:
                found.insert(0, (author, await self._author_name(message) or author, words.strip()))
        return [
            Attachment(AttachmentKind.QUOTE, id_ or author, name, await self._with_names(words))
            for id_, name, words in found
        ]

    async def _author_name(self, message: Json) -> str:
        if not message.get("bot_id"):
            return await self._name("@", message.get("user", ""))
        app = (message.get("bot_profile") or {}).get("name") or message.get("username")
        return f"{app or 'an app'} (an app)"

    async def _read_file(
        self, turn: Turn, file: Json, author_id: str, so_far: list[Attachment]
    ) -> list[Attachment]:
        try:
            if file.get("file_access") == "check_file_info":  # from another organisation
                file = await Files(self.api).info(file["id"])
            name, kind = file.get("name") or "file", file.get("mimetype") or ""
            if file.get("size", 0) > MAX_BYTES:
                raise UnreadableFile(TOO_LARGE)
            if not attachments.may_be_readable(name, kind):
                raise UnreadableFile(attachments.UNSUPPORTED)
            if file.get("size", 0) + sum(len(each.data) for each in so_far) > MAX_FILE_BYTES:
                raise UnreadableFile(Text("the files are over 50 MB together"))
            data = await Files(self.api).download(file)
        except SlackError as error:
            self._raise_if_worth_retrying(turn, error)
            is_forbidden = error.code in ("missing_scope", "HTTP 403")
            raise UnreadableFile(
                NO_ACCESS if is_forbidden else Text("Slack said {code}", code=error.code)
            ) from None
        return list(await in_thread(lambda: attachments.read_file(name, kind, data, author_id)))

    async def _with_names(self, text: str) -> str:
        ids = list(dict.fromkeys(found[0] for found in _ID.finditer(text)))[:MAX_NAMES]
        names = {id_: await self._name(id_[0], id_[1:]) for id_ in ids}
        return _ID.sub(
            lambda m: f"{m[0][0]}{name} ({m[0][1:]})" if (name := names.get(m[0])) else m[0], text
        )

    async def _name(self, mark: str, id_: str) -> str:
        with suppress(Unreachable):
            if mark == "#":
                return await self.directory.channel_name(id_)
            return name if (name := (await self.directory.person(id_)).name) != id_ else ""
        return ""

    def _raise_if_worth_retrying(self, turn: Turn, error: SlackError) -> None:
        if error.retryable and self.read.now - turn.created_at < RETRY_SECONDS:
            raise Unreachable(Text("Slack said {code}.", code=error.code))


def _within_limit(quotes: list[Attachment]) -> list[Attachment]:
    """The first quote, which says what the thread is about, and as many of the latest as fit."""
    room = MAX_QUOTED_CHARS - sum(len(first.text) for first in quotes[:1])
    for index in range(len(quotes) - 1, 0, -1):
        if (room := room - len(quotes[index].text) - len(quotes[index].name)) < 0:
            gap = _note(f"{index} messages are left out here, for length.")
            return [quotes[0], gap, *quotes[index + 1 :]]
    return quotes


def _note(words: str) -> Attachment:
    return Attachment(AttachmentKind.QUOTE, "", "the system", f"{words} Say so if it matters.")
