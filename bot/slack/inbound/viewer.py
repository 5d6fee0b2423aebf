"""Shows a request's View. Slack allows three seconds to open one, and a large one takes longer."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass

from askfirst.bot.approvals.clicks import as_shown, same_revision
from askfirst.bot.approvals.people import Refused
from askfirst.bot.slack.api import Api, TooLarge
from askfirst.bot.slack.blocks import section
from askfirst.bot.slack.cards import fields, forms, view
from askfirst.bot.slack.cards.data import CardData, load
from askfirst.language import Text, tr
from askfirst.storage.outbox import Purpose
from askfirst.storage.reasons import Code
from askfirst.storage.records import Click, Json
from askfirst.storage.store import Store
from askfirst.tools.functions import in_thread

QUICK_SECONDS = 0.15


@dataclass(frozen=True)
class Viewer:
    store: Store
    api: Api
    on_slow: Callable[[], None]

    async def show(self, body: Json, click: Click, page: int, *, is_open: bool) -> None:
        """Whoever can see a card may see the rest of it. Raises Refused."""
        read = self.store.read
        request = as_shown(await read.calls.find_request(click.call_id), click)
        if not same_revision(request, click).shows_any(click.user_id):
            raise Refused(Code.NO_LONGER_APPROVER(id=request.id))
        data, view_id = await load(read, request, click.user_id), is_open and body["view"]["id"]
        drawing = asyncio.create_task(self._draw(data, page))
        await asyncio.wait([drawing], timeout=QUICK_SECONDS)
        if not drawing.done():
            self.on_slow()
            loading = _notice(data, tr("Loading…"))
            view_id = view_id or await self.api.open_view(body["trigger_id"], loading)
        groups, drawn = await drawing
        try:
            if view_id:
                await self.api.update_view(view_id, drawn)
            else:
                await self.api.open_view(body["trigger_id"], drawn)
        except TooLarge:
            notice = await self._send_as_file(click, request.id, groups)
            if view_id:
                await self.api.update_view(view_id, _notice(data, notice))

    async def _draw(self, data: CardData, page: int) -> tuple[list[fields.FieldGroup], Json]:
        sheets = [each.call.id for each in data.shown if each.call.is_sheet]
        rows = {call_id: await self.store.read.writes.of_call(call_id) for call_id in sheets}
        groups = await in_thread(view.groups, data, rows)
        return groups, await in_thread(view.page_of, data, groups, page)

    async def _send_as_file(self, click: Click, id_: int, groups: list[fields.FieldGroup]) -> str:
        text, details = await in_thread(fields.as_text, groups), {"name": f"request-{id_}.txt"}
        notice = Text(
            "Request #{id} is too large to view, so I am sending it to you as a file.", id=id_
        )
        async with self.store.write() as tx:
            await tx.outbox.add(click.user_id, Purpose.FILE, 0, text, details=details)
            await tx.outbox.reply(click.user_id, notice, click.channel_id, click.thread_ts)
        return notice


def _notice(data: CardData, words: str) -> Json:
    return forms.modal(tr("Request #{id}", id=data.request.id), [section(words)])
