"""Posts a queued message or file once, even if Slack's reply is lost or the process dies."""

import secrets
from contextlib import suppress
from decimal import Decimal
from functools import partial

import structlog

from askfirst.bot.approvals.people import USER_ID
from askfirst.bot.slack.api import Api, PermanentError, SlackError, send_in_parts
from askfirst.bot.slack.blocks import Message
from askfirst.bot.slack.files import Files
from askfirst.storage.outbox import OutboxItem
from askfirst.storage.store import Store

log = structlog.get_logger()

Place = tuple[str, str | None]  # a channel, and a thread in it


class LeaseLost(Exception):
    """Another replica is sending this item, or has sent it."""


class Sender:
    def __init__(self, store: Store, api: Api) -> None:
        self.store = store
        self.api = api
        self._name = secrets.token_hex(8)

    async def post(self, item: OutboxItem, place: Place, message: Message, part: str = "") -> str:
        """Slack has no idempotency key, so a retry first looks for the earlier attempt's post."""
        if self.store.is_shared:
            return await self._post_under_lease(item, place, message, part)
        # A single process needs no commit: after a restart it treats every queued post as
        # possibly sent.
        found = await self.find(item, place, part)
        return found or await self.api.post(*place, message, _tag(item, part))

    async def _post_under_lease(
        self, item: OutboxItem, place: Place, message: Message, part: str
    ) -> str:
        """A replica can freeze at any line, and wake after another has taken its work over."""
        async with self.store.write() as tx:
            if not await tx.outbox.lease(item, self._name):
                raise LeaseLost
        if found := await self.find(item, place, part):
            return found
        outbox, tag = self.store.read.outbox, _tag(item, part)
        if not await outbox.is_leased_to(item, self._name):
            raise LeaseLost
        try:
            ts = await self.api.post(*place, message, tag)
        except SlackError:  # On waking, a replica may send its post and time out at once.
            if not await outbox.exists(item):
                await self._keep_only_first(place, tag)
            raise
        is_holder = await outbox.is_leased_to(item, self._name)
        if item.attempts or not is_holder:  # If both have posted, the holder's message stays.
            with suppress(SlackError):
                others = [each async for each in self.api.tagged(*place, tag) if each != ts]
                for duplicate in others if is_holder or not others else [ts]:
                    await self.api.delete(place[0], duplicate)
        if not is_holder:
            raise LeaseLost
        return ts

    async def _keep_only_first(self, place: Place, tag: str) -> None:
        """For an item that another replica has finished. That one deleted any before its own."""
        with suppress(SlackError):
            posted = sorted([each async for each in self.api.tagged(*place, tag)], key=Decimal)
            for duplicate in posted[1:]:
                await self.api.delete(place[0], duplicate)

    async def post_all(
        self, item: OutboxItem, place: Place, message: Message, part: str = ""
    ) -> int:
        """Post it in parts if Slack finds it too large. Each part has its own tag."""
        return await send_in_parts(partial(self.post, item, place), message, part)

    async def find(self, item: OutboxItem, place: Place, part: str = "") -> str | None:
        """The timestamp of an earlier attempt's message, if one arrived."""
        try:
            return await self.api.find(*place, _tag(item, part)) if item.attempts else None
        except PermanentError as error:
            log.warning("cannot check whether a post arrived", error=error.code)
            return None

    async def share(self, item: OutboxItem, place: Place, name: str, text: str) -> None:
        """Slack shares an upload at most once, so its id is committed before that is tried."""
        files, earlier_id = Files(self.api), item.details.get("file")
        file_id = earlier_id or await files.upload(name, text.encode(errors="replace"))
        if not earlier_id:
            async with self.store.write() as tx:
                await tx.outbox.note(item, file=file_id)
        try:
            await files.share(file_id, name, *place)
        except PermanentError:
            if not earlier_id:
                raise

    async def place_of(self, recipient: str) -> Place:
        """The top level of a channel, or of a person's direct messages."""
        is_person = USER_ID.fullmatch(recipient)
        return await self.api.direct_channel(recipient) if is_person else recipient, None

    async def finish(self, item: OutboxItem) -> None:
        async with self.store.write() as tx:
            await tx.outbox.remove(item)


def _tag(item: OutboxItem, part: str) -> str:
    return f"{item.tag}-{item.parts_sent}{part}"
