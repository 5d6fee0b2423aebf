"""The tool by which people make schedules of their own. They confirm each on a card."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import islice
from typing import Annotated, Any, Literal

from pydantic import Field

from askfirst.bot.approvals.people import Roles
from askfirst.bot.schedules import times
from askfirst.bot.schedules.settings import MAX_QUESTION_CHARS
from askfirst.language import N_, Text
from askfirst.storage.schedules import Definition
from askfirst.storage.store import Records, Store
from askfirst.tools.functions import BuiltinTool
from askfirst.tools.registry import SCHEDULE
from askfirst.tools.settings import check_zone
from askfirst.tools.tool import Change, Context, Kind, ToolError

Name = Annotated[str, Field(pattern=r"^[A-Za-z][A-Za-z0-9_-]{0,39}$")]
Question = Annotated[str, Field(min_length=1, max_length=MAX_QUESTION_CHARS)]
Where = Literal["direct message", "this channel"]
OWN_ZONE = "the requester's"  # The card shows each argument, and "null" would say nothing.


@dataclass(frozen=True)
class PersonalLimits:
    count: int
    gap: float  # the fewest seconds between two firings


class PersonalSchedules:
    def __init__(self, store: Store, roles: Roles, limits: Callable[[], PersonalLimits]) -> None:
        self._store, self._roles, self._limits = store, roles, limits
        self.tool = BuiltinTool(
            self._make, Kind.WRITE, name=SCHEDULE, title=N_("Make a schedule"), personal=True
        )
        self.tool.preview(self._preview)

    async def _make(
        self,
        ctx: Context,
        name: Name,
        cron: str,
        ask: Question,
        where: Where = "direct message",
        timezone: str | None = OWN_ZONE,
    ) -> str:
        """Ask the same thing again and again, at set times, with the requester's own permissions.

        Use it for requests such as "every Monday at nine, send me what is low in stock". To list,
        pause or delete their schedules, people use /askfirst schedules.

        Args:
            name: A short name, such as "low-stock".
            cron: Minute, hour, day of the month, month and weekday, such as "0 9 * * MON".
            ask: What to ask each time. It must make sense alone, and leave out the timing.
            where: Where the answers go.
            timezone: Only if they named one. Otherwise their own is used.
        """
        new = await self._definition(ctx, name, cron, ask, where, timezone)
        new = replace(new, name=f"{name}#{ctx.call_id}")
        async with self._store.write() as tx:
            await self._require_room(tx, ctx.user_id, name)
            next_at = times.next_after(new.cron, new.timezone, tx.now)
            await tx.schedules.add(new, next_at)
            await tx.outbox.redraw_home(ctx.user_id)
        time = times.time_in_words(next_at or 0, new.timezone)
        return Text(
            "The schedule {name} first runs on {time}. /askfirst schedules lists, pauses "
            "and deletes it.",
            name=name,
            time=time,
        )

    async def _preview(
        self, ctx: Context, name: str, cron: str, ask: str, where: Where, timezone: str | None
    ) -> Change:
        new, read = await self._definition(ctx, name, cron, ask, where, timezone), self._store.read
        await self._require_room(read, ctx.user_id, name)
        coming = islice(times.times_after(new.cron, new.timezone, read.now), 3)
        words = [times.time_in_words(at, new.timezone) for at in coming]
        shown = {Text("when"): times.in_words(new.cron), Text("time zone"): new.timezone}
        return Change(
            None,
            shown | dict(zip((Text("first"), Text("second"), Text("third")), words, strict=False)),
        )

    async def _definition(
        self, ctx: Context, name: str, cron: str, ask: str, where: Where, timezone: str | None
    ) -> Definition:
        directory = self._roles.directory
        named = None if timezone == OWN_ZONE else timezone
        try:
            zone = check_zone(named or (await directory.person(ctx.user_id)).timezone)
            cron = times.check_cron(cron)
        except ValueError as error:
            raise ToolError(f"{error}{'' if str(error).endswith('?') else '.'}") from None
        if times.shortest_gap(cron) < (gap := self._limits().gap):
            raise ToolError(
                Text("A person's schedule can run at most every {gap:g} minutes.", gap=gap / 60)
            )
        is_here = where == "this channel" and not directory.is_direct(ctx.channel_id)
        channel_id = ctx.channel_id if is_here else ""
        return Definition(name, ctx.user_id, channel_id, cron, zone, ask, "", {}, "", True)

    async def _require_room(self, records: Records, user_id: str, name: str) -> None:
        owned = await records.schedules.owned_by(user_id, None)
        names = [short_name(each.name) for each in owned if each.definition.is_personal]
        if name.lower() in names:
            raise ToolError(
                Text("The requester has a schedule called {name}. Choose another name.", name=name)
            )
        if len(names) >= (limit := self._limits().count):
            raise ToolError(
                Text(
                    "A person can have {limit} schedules. /askfirst schedules lists and "
                    "deletes them.",
                    limit=limit,
                )
            )


def tool_to_declare() -> BuiltinTool:
    """For evals, which show it to the model and never run it."""
    unused: Any = None
    return PersonalSchedules(unused, unused, unused).tool


def short_name(name: str) -> str:
    """What its owner can call it."""
    return name.partition("#")[0].lower()
