"""The same tools over MCP, with four more for waiting, plans, withdrawing and repeating."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, replace
from importlib.metadata import version
from typing import Any

from mcp import MCPError, types
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import Server

from askfirst.bot.admin.log_format import iso
from askfirst.bot.api import bodies
from askfirst.bot.api.bodies import CallId, NewCall, NewPlan, Proposed
from askfirst.bot.api.calls import CallService, Sent
from askfirst.bot.api.clients import Client
from askfirst.bot.api.errors import as_api_error, bad_request
from askfirst.bot.api.routes import client_of
from askfirst.bot.approvals.reason_argument import REASON
from askfirst.storage.records import Call, CallState, Json
from askfirst.tools.schemas import inline_refs
from askfirst.tools.tool import Kind, Tool
from askfirst.tools.values import compact

PROGRESS_SECONDS = 15.0
RUN_AT = "askfirst_run_at"
WAIT, PLAN, WITHDRAW, REPEAT = (f"askfirst_{v}" for v in ("wait", "plan", "withdraw", "repeat"))
INSTRUCTIONS = (
    "These tools act on a company's own systems. A write is only proposed: people approve it in "
    f'Slack, and it then runs once. If its answer is "pending", call {WAIT} with its id. '
    "Do not call the tool again, and say that it was done only when its state is done."
)
_OWN_TOOLS: dict[str, tuple[str, type[bodies.Body]]] = {
    WAIT: ("Wait for the outcome of a call or a plan that is still pending.", CallId),
    PLAN: (
        "Propose several writes on one card. They run in order once all are approved, and stop at "
        "the first that fails.",
        NewPlan,
    ),
    WITHDRAW: ("Withdraw a call or a plan that has not started.", CallId),
    REPEAT: ("Ask for an ended call or plan a second time, on purpose.", CallId),
}
_REASON_SCHEMA = {"type": "string", "description": "Why. Whoever approves it reads this."}
_RUN_AT_SCHEMA = {"type": "string", "description": bodies.RUN_AT_HELP}
RequestContext = ServerRequestContext[Any, Any]


@dataclass(frozen=True)
class McpTools:
    calls: CallService

    def server(self) -> Server[Any]:
        return Server(
            "askfirst",
            version=version("askfirst"),
            instructions=INSTRUCTIONS,
            get_tool_input_schema=lambda name: None,  # or else each call would list the tools
            on_list_tools=self._list,
            on_call_tool=self._call,
        )

    async def _list(self, context: RequestContext, _: object) -> types.ListToolsResult:
        try:
            offered = await self.calls.tools(_client(context))
        except Exception as error:
            raise MCPError(types.INTERNAL_ERROR, str(as_api_error(error))) from None
        tools = [
            _described(tool, asks_reason=self.calls.asks_reason(tool))
            for tool in offered
            if tool.name not in _OWN_TOOLS
        ]
        for name, (description, body) in _OWN_TOOLS.items():
            schema = inline_refs(body.model_json_schema())
            hints = types.ToolAnnotations(read_only_hint=name == WAIT)
            tools.append(
                types.Tool(
                    name=name, description=description, input_schema=schema, annotations=hints
                )
            )
        return types.ListToolsResult(tools=tools)

    async def _call(
        self, context: RequestContext, params: types.CallToolRequestParams
    ) -> types.CallToolResult:
        client = _client(context)
        try:
            sent = await self._send(client, params.name, dict(params.arguments or {}))
            is_settled = params.name == WITHDRAW or (
                params.name != WAIT and bodies.is_approved_for_later(sent.calls)
            )
            seconds = 0 if is_settled else client.settings.mcp_wait
            calls = await self._wait(context, sent.calls, seconds)
        except Exception as error:
            return _result(as_api_error(error).body, is_error=True)
        is_plan = params.name == PLAN or len(calls) > 1
        body = bodies.describe_plan(calls) if is_plan else bodies.describe_call(calls[0])
        state = CallState(body["state"])
        if note := _note(body["id"], state, replace(sent, calls=calls)):
            body["note"] = note
        is_as_wanted = state.is_open or state is CallState.DONE or params.name == WITHDRAW
        return _result(body, is_error=not is_as_wanted)

    async def _send(self, client: Client, name: str, arguments: Json) -> Sent:
        # A model that has seen these two on writes adds them anywhere.
        reason, run_at = _take_reason(arguments, REASON), _take_time(arguments, RUN_AT)
        if name == PLAN:
            return await self.calls.send(client, _plan(arguments, reason, run_at), None)
        if name not in _OWN_TOOLS:
            call = {"tool": name, "args": arguments, "reason": reason, "run_at": run_at}
            return await self.calls.send(client, bodies.parse(NewCall, call), None)
        call_id = bodies.parse(CallId, arguments).id
        if name == WITHDRAW:
            return Sent(await self.calls.withdraw(client, call_id))
        if name == REPEAT and run_at:
            raise bad_request(f"{REPEAT} takes no time. Call the tool itself, with {RUN_AT}.")
        calls = await self.calls.sent_with(client, call_id)
        return Sent(calls) if name == WAIT else await self._repeat(client, calls, reason)

    async def _repeat(self, client: Client, calls: Sequence[Call], reason: str) -> Sent:
        """Its key names the earlier call, so that a retry of this makes no third one."""
        for call in calls:
            if call.is_erased:
                raise bad_request("Its arguments have been erased. Call the tool itself.")
            if call.state.is_open or call.state is CallState.UNKNOWN:
                raise bad_request(f"It cannot be repeated now. {call.status()}")
        first, run_at = calls[0], calls[0].origin.run_at
        again = {
            "calls": [Proposed(tool=call.tool, args=call.proposed) for call in calls],
            "reason": reason or first.origin.justification[: bodies.MAX_REASON_CHARS],
        }
        if run_at and run_at > (first.ended_at or 0):  # It ended before its time, which it keeps.
            again["run_at"] = iso(run_at)
        key = f"\n{REPEAT} {first.id}"  # No header can hold this.
        return await self.calls.send(client, bodies.parse(NewPlan, again), key)

    async def _wait(
        self, context: RequestContext, calls: Sequence[Call], seconds: float
    ) -> Sequence[Call]:
        """The calls are read again only at the end, so that a waiting client costs little."""
        loop, waiters = asyncio.get_running_loop(), self.calls.waiters
        start, open_calls = loop.time(), [call for call in calls if call.state.is_open]
        if not open_calls or not seconds:
            return calls
        message = f"Request #{calls[0].id} has not ended yet."
        waiting = asyncio.ensure_future(self.calls.wait(calls, seconds))
        try:
            while not (waiting.done() or waiters.is_closed):
                await context.session.report_progress(loop.time() - start, seconds, message)
                await asyncio.wait([waiting], timeout=PROGRESS_SECONDS)
            return await waiting
        finally:
            waiting.cancel()


def _client(context: RequestContext) -> Client:
    assert context.request
    return client_of(context.request)


def _take_reason(arguments: Json, name: str) -> str:
    reason = arguments.pop(name, None)
    if not isinstance(reason, str | None) or len(reason or "") > bodies.MAX_REASON_CHARS:
        raise bad_request(f"{name} is text of up to {bodies.MAX_REASON_CHARS:,} characters.")
    return reason or ""


def _take_time(arguments: Json, name: str) -> str | None:
    """Some models fill in every argument, and give an empty text for one that they do not want."""
    given: str | None = arguments.pop(name, None)
    try:
        return given if given != "" and bodies.moment(given) else None
    except ValueError as error:
        raise bad_request(f"{name}: {error}.") from None


def _plan(arguments: Json, reason: str, run_at: str | None) -> NewPlan:
    """A plan has one reason and one time, under whichever names they came."""
    reasons = [_take_reason(arguments, "reason"), reason]
    run_at = _take_time(arguments, "run_at") or run_at
    plan = bodies.parse(NewPlan, arguments | {"run_at": run_at})
    reasons += [_take_reason(call.args, REASON) for call in plan.calls]
    plan.reason = "\n".join(dict.fromkeys(filter(None, reasons)))
    if len(plan.reason) > bodies.MAX_REASON_CHARS:
        raise bad_request(f"A plan's reasons have up to {bodies.MAX_REASON_CHARS:,} characters.")
    return plan


def _described(tool: Tool, *, asks_reason: bool) -> types.Tool:
    schema: Json = tool.schema | {"type": "object"}
    is_read = tool.kind is Kind.READ
    if asks_reason or not is_read:
        schema["properties"] = schema.get("properties", {}) | {REASON: _REASON_SCHEMA}
    if not is_read:
        schema["properties"] |= {RUN_AT: _RUN_AT_SCHEMA}
    return types.Tool(
        name=tool.name,
        title=tool.title or None,
        description=tool.description,
        input_schema=schema,
        annotations=types.ToolAnnotations(read_only_hint=is_read, open_world_hint=tool.open_world),
    )


def _note(id_: int, state: CallState, sent: Sent) -> str:
    notes = [f"It has not ended yet. Call {WAIT} with id {id_}."] if state.is_open else []
    if bodies.is_approved_for_later(sent.calls):
        notes = [f"It is approved, and runs at its time. After that, {WAIT} gives its outcome."]
    if sent.is_repeat:
        how = f"call {REPEAT} with id {id_}"
        notes.append(bodies.repeat_note(id_, state, how, is_undone=sent.is_undone))
    return " ".join(notes)


def _result(body: Json, *, is_error: bool) -> types.CallToolResult:
    content = types.TextContent(text=compact(body))
    return types.CallToolResult(content=[content], structured_content=body, is_error=is_error)
