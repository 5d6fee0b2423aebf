"""Sending one tool call, and deciding whether a failed one may have changed anything.

No JSON-RPC code proves that a handler never ran: the SDKs pass on whatever code a handler raises,
and answer -32602 when a handler that has finished returns a malformed result.
"""

import asyncio
import json
from collections.abc import Awaitable, Callable
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

import httpx2
from mcp import Client, InputRequiredRoundsExceededError
from mcp.shared.exceptions import ConnectionClosedError, MCPError
from mcp_types import HEADER_MISMATCH, INVALID_PARAMS, INVALID_REQUEST, METHOD_NOT_FOUND
from pydantic import ValidationError

from askfirst.tools.sources.mcp import results
from askfirst.tools.sources.oauth.endpoint import TokenError
from askfirst.tools.tool import Json, NoAnswerInTime, OutcomeUnknown, ToolError
from askfirst.tools.values import as_text, compact

_NOT_CONNECTED = (httpx2.ConnectError, httpx2.ConnectTimeout, httpx2.PoolTimeout, httpx2.ProxyError)
# Statuses that are given before a request is dispatched. The SDKs also give 400 and 404 after it.
_REFUSING_STATUSES = (401, 413, 429)
# With `trust_errors`, these count as proof that nothing changed, as `isError` does.
_REFUSING_CODES = (INVALID_PARAMS, INVALID_REQUEST, METHOD_NOT_FOUND)
# The Python and TypeScript SDKs use these messages when a finished handler's result is invalid.
_INVALID_RESULT_MESSAGES = (
    "Output validation error",
    "Invalid tools/call result",
    "Invalid structured content",
    "Unexpected return type from tool",
)


@dataclass
class _Exchange:
    """What came back for one call, before the SDK interpreted it."""

    is_read: bool
    result: Json | None = None
    response: httpx2.Response | None = None  # the first one, not counting those that led to another
    http_error: str = ""  # the status and body, if that response is no ordinary MCP reply


# The SDK runs its middleware, and each HTTP request, in the context of the task that is calling.
_exchange: ContextVar[_Exchange | None] = ContextVar("mcp_exchange", default=None)


async def call_tool(
    client: Client, name: str, arguments: Json, *, timeout: float, is_read: bool, trust_errors: bool
) -> Any:
    """The result. Raises ToolError if nothing was changed, or else OutcomeUnknown."""
    exchange = _Exchange(is_read)
    token = _exchange.set(exchange)
    try:
        async with asyncio.timeout(timeout):
            await client.call_tool(name, arguments)
    except TimeoutError:
        raise NoAnswerInTime(f"The MCP server did not answer in {timeout:g} seconds.") from None
    except (InputRequiredRoundsExceededError, ValidationError):
        raise _needs_input_error(exchange) from None
    except MCPError as error:
        raise _classify(error, exchange, trust_errors) from None
    finally:
        _exchange.reset(token)
    return _result_value(exchange.result or {}, trust_errors)


async def capture_result(message: Any, send: Callable[[Any], Awaitable[Json]]) -> Json:
    """Middleware. The SDK would refuse a whole result for one part of a type it does not know."""
    exchange = _exchange.get()
    if exchange is None or message.method != "tools/call":
        return await send(message)
    try:
        result = await send(message)
    except MCPError as error:
        if error.code == HEADER_MISMATCH:  # the SDK would send the call a second time
            raise OutcomeUnknown(_describe(error, exchange)) from None
        raise
    exchange.result = result
    if result.get("resultType") == "input_required":
        return result
    return {"content": [], "resultType": "complete"}


async def capture_response(response: httpx2.Response) -> None:
    """A hook for the HTTP client. The SDK hides a status and a body behind codes of its own."""
    exchange = _exchange.get()
    if exchange is None:
        return
    if (first := exchange.response) and not (first.is_redirect or first.status_code == 401):
        return
    exchange.response, exchange.http_error = response, ""
    media_type = response.headers.get("content-type", "").lower()
    is_stream = media_type.startswith("text/event-stream")
    if response.status_code != 200 or not (is_stream or media_type.startswith("application/json")):
        exchange.http_error = f"HTTP {response.status_code} {response.reason_phrase}."
        if not is_stream:
            await response.aread()
            exchange.http_error += f" {response.text}".rstrip()


def may_resend(request: httpx2.Request) -> bool:
    """Whether a request that met a 401 may be sent again with a new token: any but a write."""
    if request.method != "POST" or json.loads(request.content).get("method") != "tools/call":
        return True
    exchange = _exchange.get()
    return exchange is not None and exchange.is_read


def _result_value(result: Json, trust_errors: bool) -> Any:
    if not results.is_tool_result(result):
        answer = compact(results.without_binary(result))
        raise OutcomeUnknown(f"The server's answer is not a tool result: {answer}")
    value = results.for_model(result)
    if not result.get("isError"):
        return value
    message = as_text(value)
    kind = ToolError if trust_errors and not _is_result_error(message) else OutcomeUnknown
    raise kind(f"The server reported an error: {message or '(no message)'}")


def _classify(error: MCPError, exchange: _Exchange, trust_errors: bool) -> Exception:
    if exchange.result is not None:
        return _needs_input_error(exchange, f" {_describe(error, exchange)}")
    # After a response, a failure to connect comes from an attempt to resume its stream.
    if exchange.response is None and isinstance(error.__cause__, _NOT_CONNECTED):
        return ToolError("The MCP server could not be reached. Nothing was sent.")
    if isinstance(error.__cause__, TokenError) and (exchange.is_read or not exchange.response):
        return error.__cause__
    if exchange.response is not None and _is_refusal(exchange.response):
        return ToolError(_describe(error, exchange))
    if isinstance(error, ConnectionClosedError):
        return OutcomeUnknown(
            f"The connection to the MCP server was lost before it answered ({error})."
        )
    # The SDK makes up the other two codes for HTTP replies that it does not understand.
    codes = (INVALID_PARAMS,) if exchange.http_error else _REFUSING_CODES
    is_trusted = trust_errors and error.code in codes and not _is_result_error(error.message)
    return (ToolError if is_trusted else OutcomeUnknown)(_describe(error, exchange))


def _needs_input_error(exchange: _Exchange, cause: str = "") -> OutcomeUnknown:
    """The handler started and then asked for input, which askfirst cannot give."""
    asked = compact((exchange.result or {}).get("inputRequests") or {})
    return OutcomeUnknown(
        f"The tool began, asked for more input, and did not finish: {asked}{cause}"
    )


def _is_refusal(response: httpx2.Response) -> bool:
    # A firewall also gives 403 when it blocks a reply. A missing scope comes with a challenge.
    lacks_scope = response.status_code == 403 and "www-authenticate" in response.headers
    return lacks_scope or response.status_code in _REFUSING_STATUSES


def _is_result_error(message: str) -> bool:
    return any(known in message for known in _INVALID_RESULT_MESSAGES)


def _describe(error: MCPError, exchange: _Exchange) -> str:
    if exchange.http_error:
        return f"The MCP server answered {exchange.http_error}"
    data = "" if error.data in (None, "") else f" Data: {compact(error.data)}"
    return f"The call ended in MCP error {error.code}: {error.message}{data}"
