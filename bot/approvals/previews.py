"""The gate's step that runs a write's preview, and turns it into what conditions see."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace

from askfirst.bot.approvals.checked import CheckedCall, Rejected
from askfirst.storage.reasons import Code, Reason
from askfirst.storage.records import CallState, Json, Origin, Write
from askfirst.tools.effects import EFFECTS, change_from, effects_in
from askfirst.tools.runner import Preview, Runner, RunStatus
from askfirst.tools.tool import RESTORE, Tool

_FORESEEN = ("before", "after", "change")


async def _no_saved_rows(call_id: int, tool: str) -> Json | None:
    return None


@dataclass(frozen=True)
class Previews:
    """With the defaults, as on the command line, nothing is rehearsed."""

    saved_rows: Callable[[int, str], Awaitable[Json | None]] = _no_saved_rows
    begin_rehearsal: Callable[[Origin, CheckedCall, bool], Awaitable[Reason | None]] | None = None

    async def saved_for(self, tool: Tool, arguments: Json) -> Json | None:
        """The rows that a source's undo tool is to put back."""
        if tool.undoes and isinstance(call_id := arguments.get(RESTORE), int):
            return await self.saved_rows(call_id, tool.undoes.name)
        return None

    async def run(
        self, runner: Runner, origin: Origin, checked: CheckedCall, shown: Write | None
    ) -> tuple[Json | None, Json]:
        """The preview as it is shown, and as conditions see it. `checked` has none yet.

        Raises Rejected.
        """
        tool, write = checked.tool, checked.writes[0]
        # A preview reads live data and its errors reveal it, so none is run for a denied call.
        refusal = write.match.certain_refusal
        if refusal and refusal.code is not Code.BAD_CONDITION:
            raise Rejected(CallState.REFUSED, refusal)
        context = replace(
            checked.requester.context, saved=await self.saved_for(tool, write.arguments)
        )
        refusal = None
        if tool.rehearses and self.begin_rehearsal:
            refusal = await self.begin_rehearsal(origin, checked, shown is None)
            context = replace(context, may_rehearse=refusal is None)
        if tool.has_effects and shown and shown.preview:
            context = replace(context, preview=change_from(shown.preview))

        outcome = await runner.preview(tool, write.arguments, context)
        if outcome.status in (RunStatus.CRASHED, RunStatus.TIMED_OUT):
            raise Rejected(CallState.FAILED, Code.PREVIEW_FAILED(error=outcome.problem))
        if not isinstance(preview := outcome.value, Preview):
            if refusal:  # Without its rehearsal it may have no preview, so this is the cause.
                raise Rejected(CallState.REFUSED, refusal)
            raise Rejected(CallState.FAILED, Code.TEXT(text=outcome.problem))
        if shown and (preview.is_as_shown or (not shown.preview and not tool.has_preview)):
            return shown.preview, {k: v for k, v in shown.facts.items() if k in _FORESEEN}
        return preview.exact, facts_of(preview)


@dataclass(frozen=True, kw_only=True)
class GivenPreview(Previews):
    """For a check of the rules. No preview is run."""

    facts: Json

    async def run(
        self, runner: Runner, origin: Origin, checked: CheckedCall, shown: Write | None
    ) -> tuple[Json | None, Json]:
        return None, self.facts


def facts_of(preview: Preview) -> Json:
    if (effects := effects_in(preview.exact)) is None:
        return preview.plain
    rows = {side: value for side, value in preview.plain.items() if side != EFFECTS}
    return (rows if any(rows.values()) else {}) | {"change": effects.facts}
