"""What a turn needs from Slack before the model is asked: names, the thread so far, and files."""

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial

import structlog

from askfirst.bot.agent.ports import Gathered
from askfirst.bot.approvals.people import Unreachable
from askfirst.bot.slack.api import Api, SlackError
from askfirst.bot.slack.directory import SlackDirectory
from askfirst.bot.slack.files import MAX_BYTES, NO_ACCESS, TOO_LARGE, Files
from askfirst.bot.slack.inbound import attachments, message_text
from askfirst.bot.slack.inbound.events import MAY_LACK_FILES
from askfirst.bot.slack.text import shorten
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
PATIENCE = 45.0  # seconds for which a turn waits for Slack to hand over a thread or a file
_ID = re.compile(r"(?<!\w)(@[UW]|#[CG])([A-Z0-9]{2,})\b")


class MessageReader:
    def __init__(
        self,
        read: Records,
        api: Api,
        directory: SlackDirectory,
        scrub: Callable[[str], str],
        bot_user_id: str,
    ) -> None:
        self._read, self._api, self._files = read, api, Files(api)
        self._directory, self._scrub, self._bot_user_id = directory, scrub, bot_user_id

    async def gather(self, turn: Turn) -> Gathered:
        own, unchecked = await self._enclosed(turn)
        own["user"] = turn.requester_id
        files: list[Attachment] = []
        for number, file in enumerate(own.get("files", ())):
            try:
                if number >= MAX_FILES:
                    raise UnreadableFile(f"I read at most {MAX_FILES} files at once")
                files += await self._file(turn, file, turn.requester_id, files)
            except UnreadableFile as why:
                name = shorten(file.get("name") or "the file", 100)
                return Gathered(
                    "", problem=f"I could not read {name}: {why}. So I have done nothing."
                )
        messages, gap = await self._earlier(turn)
        shared = [(file, message) for message in messages for file in message.get("files") or ()]
        for file, message in shared[::-1][: MAX_FILES - len(own.get("files", ()))]:
            with suppress(UnreadableFile):
                files[:0] = await self._file(turn, file, message.get("user", ""), files)
        quotes = [piece for message in (*messages, own) for piece in await self._quotes(message)]
        pieces = [*unchecked, *gap, *_fitted(quotes), *files]
        scrub = self._scrub
        return Gathered(
            await self._named(turn.text), [replace(p, text=scrub(p.text)) for p in pieces]
        )

    async def _enclosed(self, turn: Turn) -> tuple[Json, list[Attachment]]:
        """What came with the message, and a note if there may have been more."""
        enclosed = dict(turn.enclosed or {})
        if enclosed.get(MAY_LACK_FILES):  # the event that has them may have come since
            enclosed = dict((await self._read.turns.get(turn.id)).enclosed or {})
        if not enclosed.get(MAY_LACK_FILES) or not turn.message_ts:
            return enclosed, []
        try:
            message = await self._api.message(turn.channel_id, turn.thread_ts, turn.message_ts)
        except SlackError as error:
            self._wait_if_passing(turn, error)
            log.warning("a message's files could not be listed", error=error.code)
            return enclosed, [_note("Slack would not say whether this message has files.")]
        return enclosed | {"files": (message or {}).get("files") or []}, []

    async def _earlier(self, turn: Turn) -> tuple[list[Json], list[Attachment]]:
        """What others said since the last turn, or a note that it could not be read."""
        if not turn.message_ts or turn.thread_ts in (None, turn.message_ts):
            return [], []
        heard = await self._read.turns.last_read_ts(turn)
        try:
            messages = await self._api.thread(
                turn.channel_id, turn.thread_ts or "", heard, turn.message_ts
            )
        except SlackError as error:
            self._wait_if_passing(turn, error)
            log.warning("a thread could not be read", error=error.code)
            return [], [_note("Slack would not hand over this thread's other messages.")]
        # The history has the bot's own words already, unless the thread began with them.
        return [
            message
            for message in messages
            if message.get("user") != self._bot_user_id or message["ts"] == turn.thread_ts
        ], []

    async def _quotes(self, message: Json) -> list[Attachment]:
        author, found = (
            message.get("user", ""),
            message_text.attachments_of(message, self._bot_user_id),
        )
        if "ts" in message:
            words = message_text.text_of(message, self._bot_user_id)
            words += "".join(f"\n(attached: {f.get('name')})" for f in message.get("files") or ())
            app = (
                (message.get("bot_profile") or {}).get("name")
                or message.get("username")
                or "an app"
            )
            name = f"{app} (an app)" if message.get("bot_id") else await self._name("@", author)
            found[:0] = [(author, name or author, words.strip())] * bool(words)
        return [
            Attachment(AttachmentKind.QUOTE, id_ or author, name, await self._named(words))
            for id_, name, words in found
        ]

    async def _file(
        self, turn: Turn, file: Json, author_id: str, so_far: list[Attachment]
    ) -> list[Attachment]:
        try:
            if file.get("file_access") == "check_file_info":  # from another organisation
                file = await self._files.info(file["id"])
            name, kind = file.get("name") or "file", file.get("mimetype") or ""
            if file.get("size", 0) > MAX_BYTES:
                raise UnreadableFile(TOO_LARGE)
            if not attachments.may_be_readable(name, kind):
                raise UnreadableFile(attachments.UNSUPPORTED)
            if file.get("size", 0) + sum(len(piece.data) for piece in so_far) > MAX_FILE_BYTES:
                raise UnreadableFile("the files are over 50 MB together")
            data = await self._files.download(
                file.get("url_private_download") or file.get("url_private") or ""
            )
        except SlackError as error:
            self._wait_if_passing(turn, error)
            is_barred = error.code in ("missing_scope", "HTTP 403")
            raise UnreadableFile(NO_ACCESS if is_barred else f"Slack said {error.code}") from None
        pieces: list[Attachment] = await in_thread(
            partial(attachments.pieces_of, name, kind, data, author_id)
        )
        return pieces

    async def _named(self, text: str) -> str:
        ids = list(dict.fromkeys(found[0] for found in _ID.finditer(text)))[:MAX_NAMES]
        names = {id_: await self._name(id_[0], id_[1:]) for id_ in ids}
        return _ID.sub(
            lambda m: f"{m[0][0]}{name} ({m[0][1:]})" if (name := names.get(m[0])) else m[0], text
        )

    async def _name(self, mark: str, id_: str) -> str:
        with suppress(Unreachable):
            if mark == "#":
                return await self._directory.channel_name(id_)
            return name if (name := (await self._directory.person(id_)).name) != id_ else ""
        return ""

    def _wait_if_passing(self, turn: Turn, error: SlackError) -> None:
        if error.retryable and self._read.now - turn.created_at < PATIENCE:
            raise Unreachable(f"Slack said {error.code}.")


def _fitted(quotes: list[Attachment]) -> list[Attachment]:
    """The first, which says what the thread is about, and as many of the latest as fit."""
    room = MAX_QUOTED_CHARS - sum(len(first.text) for first in quotes[:1])
    for index in range(len(quotes) - 1, 0, -1):
        if (room := room - len(quotes[index].text) - len(quotes[index].name)) < 0:
            gap = _note(f"{index} messages are left out here, for length.")
            return [quotes[0], gap, *quotes[index + 1 :]]
    return quotes


def _note(words: str) -> Attachment:
    return Attachment(AttachmentKind.QUOTE, "", "the system", f"{words} Say so if it matters.")
