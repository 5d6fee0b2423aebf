"""What admins can change. Each change and its audit entry are one transaction."""

from collections.abc import Callable

from askfirst.bot.approvals import lifecycle
from askfirst.bot.models.protocol import ToolMode
from askfirst.language import Text
from askfirst.storage import controls
from askfirst.storage.audit import Keep
from askfirst.storage.reasons import Code, Reason
from askfirst.storage.records import Call, CallState, Job, WriteState
from askfirst.storage.store import Records, Store
from askfirst.tools.registry import Registry, suggestion

DEFAULT_MODE = "default"


class CommandError(Exception):
    """A command changed nothing. The message says why."""


class AdminControls:
    def __init__(self, store: Store, tools: Callable[[], Registry]) -> None:
        self._store, self._tools = store, tools

    async def pause(self, actor: str, reason: str) -> tuple[int, list[Reason]]:
        """Returns how many writes had already started, and where each sheet stops."""
        async with self._store.write() as tx:
            if (await tx.controls.switches()).is_paused:
                raise CommandError(Text("Writes are paused already."))
            await tx.controls.switch(controls.PAUSED, "", actor)
            tx.audit.add("paused", actor=actor, keep=Keep.ALWAYS, reason=reason)
            await _update_holds(tx)
            running = await tx.calls.in_state(CallState.RUNNING)
            started = [await tx.writes.in_state(call, WriteState.RUNNING) for call in running]
            sheets = [place for call in running if (place := await tx.writes.position(call))]
            return sum(map(len, started)), sheets

    async def resume(self, actor: str) -> list[Call]:
        """Returns the approved requests that this releases."""
        async with self._store.write() as tx:
            if not (await tx.controls.switches()).is_paused:
                raise CommandError(Text("Writes are not paused."))
            await tx.controls.switch(controls.PAUSED, "", None)
            tx.audit.add("resumed", actor=actor, keep=Keep.ALWAYS)
            return await _update_holds(tx)

    async def set_enabled(self, actor: str, tool: str, *, is_enabled: bool) -> list[Call]:
        """Returns the approved requests that this releases."""
        event = "enabled" if is_enabled else "disabled"
        async with self._store.write() as tx:
            disabled = (await tx.controls.switches()).disabled
            if tool not in disabled:
                self._require_tool(tool)
            if (tool in disabled) != is_enabled:
                raise CommandError(
                    Text("{tool} is enabled already.", tool=tool)
                    if is_enabled
                    else Text("{tool} is disabled already.", tool=tool)
                )
            await tx.controls.switch(controls.DISABLED, tool, None if is_enabled else actor)
            tx.audit.add(event, actor=actor, tool=tool, keep=Keep.ALWAYS)
            return await _update_holds(tx)

    async def set_mode(self, actor: str, channel_id: str, mode: str) -> None:
        if mode not in (*ToolMode, DEFAULT_MODE):
            self._require_tool(mode, *ToolMode, DEFAULT_MODE)
        stored = None if mode == DEFAULT_MODE else mode
        async with self._store.write() as tx:
            await tx.controls.switch(controls.MODE, channel_id, stored)
            tx.audit.add("mode set", actor=actor, keep=Keep.ALWAYS, channel=channel_id, mode=mode)

    def _require_tool(self, name: str, *others: str) -> None:
        tools = self._tools()
        if not tools.get(name) and not tools.down_source_of(name):
            close = suggestion(name, [*others, *(tool.name for tool in tools)])
            raise CommandError(str(Code.NO_SUCH_TOOL(tool=name[:80], suggestion=close)))


async def _update_holds(tx: Records) -> list[Call]:
    """Hold the approved requests that a switch stops. Release the others, and return those."""
    switches, released = await tx.controls.switches(), []
    for call in await tx.calls.runnable():
        if hold := lifecycle.admin_hold(await tx.calls.request_of(call), switches):
            await lifecycle.set_hold(tx, call, hold)
        elif call.hold and call.hold.code in (Code.PAUSED, Code.TOOL_DISABLED):
            released.append(await lifecycle.set_hold(tx, call, None))
    for tool in await tx.calls.runnable_tools():
        tx.wake(Job.RUN, tool)
    return released
