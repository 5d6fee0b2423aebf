"""The routes under /v1."""

import asyncio
import math
import re
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, replace

from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from askfirst.bot.api import bodies, openapi
from askfirst.bot.api.bodies import describe_call, describe_plan
from askfirst.bot.api.calls import CallService, Sent
from askfirst.bot.api.clients import Client
from askfirst.bot.api.errors import ApiError, bad_request
from askfirst.storage.records import Call, CallState, Json

MAX_WAIT_SECONDS = 600.0
FREE_WAIT_SECONDS = 30.0  # for a call that needs no person, unless `wait` is given


@dataclass(frozen=True)
class Routes:
    calls: CallService

    def table(self) -> list[Route]:
        routes: list[tuple[str, list[str], Callable[[Request], Awaitable[Response]]]] = [
            ("/v1/tools", ["GET"], self._tools),
            ("/v1/calls", ["POST"], self._new_call),
            ("/v1/calls/{id}", ["GET", "DELETE"], self._call),
            ("/v1/plans", ["POST"], self._new_plan),
            ("/v1/plans/{id}", ["GET", "DELETE"], self._plan),
            ("/v1/openapi.json", ["GET"], self._description),
        ]
        return [Route(path, handler, methods=methods) for path, methods, handler in routes]

    async def _tools(self, request: Request) -> Response:
        tools = [
            {"name": t.name, "kind": t.kind, "description": t.description, "parameters": t.schema}
            for t in await self.calls.tools(client_of(request))
        ]
        return JSONResponse({"tools": tools})

    async def _new_call(self, request: Request) -> Response:
        body = bodies.parse(bodies.NewCall, await request.body())
        sent = await self._send(request, body)
        return _answer(request, sent, describe_call(sent.calls[0]), "calls")

    async def _new_plan(self, request: Request) -> Response:
        body = bodies.parse(bodies.NewPlan, await request.body())
        sent = await self._send(request, body)
        return _answer(request, sent, describe_plan(sent.calls), "plans")

    async def _call(self, request: Request) -> Response:
        seconds = _wait(request) or 0  # A bad request must withdraw nothing.
        client, id_ = client_of(request), _id(request)
        if request.method == "DELETE":
            await self.calls.withdraw(client, id_)
        [call] = await self._waited(request, [await self.calls.find(client, id_)], seconds)
        return JSONResponse(describe_call(call))

    async def _plan(self, request: Request) -> Response:
        seconds = _wait(request) or 0
        act = self.calls.withdraw if request.method == "DELETE" else self.calls.sent_with
        calls = await self._waited(request, await act(client_of(request), _id(request)), seconds)
        return JSONResponse(describe_plan(calls))

    async def _description(self, request: Request) -> Response:
        return JSONResponse(openapi.description(MAX_WAIT_SECONDS))

    async def _send(self, request: Request, body: bodies.NewCall | bodies.NewPlan) -> Sent:
        wait = _wait(request)
        sent = await self.calls.send(client_of(request), body, _key(request))
        if wait is None:
            wait = FREE_WAIT_SECONDS if await self.calls.starts_at_once(sent.calls) else 0
        return replace(sent, calls=await self._waited(request, sent.calls, wait))

    async def _waited(
        self, request: Request, calls: Sequence[Call], seconds: float
    ) -> Sequence[Call]:
        """A client that hangs up stops counting against its limit of requests in progress."""
        if not seconds or not any(call.state.is_open for call in calls):
            return calls
        waiting = asyncio.ensure_future(self.calls.wait(calls, seconds))
        hanging_up = asyncio.ensure_future(_until_disconnected(request))
        try:
            await asyncio.wait([waiting, hanging_up], return_when=asyncio.FIRST_COMPLETED)
            if not waiting.done():
                raise ClientDisconnect
            return waiting.result()
        finally:
            waiting.cancel()
            hanging_up.cancel()


async def _until_disconnected(request: Request) -> None:
    while (await request.receive())["type"] != "http.disconnect":
        pass


def client_of(request: Request) -> Client:
    client: Client = request.scope["askfirst.client"]
    return client


def _answer(request: Request, sent: Sent, body: Json, kind: str) -> Response:
    is_open = any(call.state.is_open for call in sent.calls)
    if sent.is_repeat and _key(request) is None:
        how, state = "send it with a new Idempotency-Key", CallState(body["state"])
        body["note"] = bodies.repeat_note(body["id"], state, how, is_undone=sent.is_undone)
    # A relative address stays right behind a proxy that adds a prefix.
    headers = {"Location": f"{kind}/{body['id']}"} if is_open else {}
    headers |= {"Idempotent-Replayed": "true"} if sent.is_repeat else {}
    return JSONResponse(body, 202 if is_open else 200, headers)


def _id(request: Request) -> int:
    text = request.path_params["id"]
    if not re.fullmatch(r"[0-9]{1,18}", text):
        raise ApiError(404, "not_found", "A call's id is a number.")
    return int(text)


def _key(request: Request) -> str | None:
    key = request.headers.get("idempotency-key")
    if key is not None and not 0 < len(key) <= 255:
        raise bad_request("An Idempotency-Key has 1 to 255 characters.")
    return key


def _wait(request: Request) -> float | None:
    if (text := request.query_params.get("wait")) is None:
        return None
    try:
        seconds = float(text)
    except ValueError:
        seconds = math.nan
    if not 0 <= seconds <= MAX_WAIT_SECONDS:
        raise bad_request(f"`wait` is a number of seconds, from 0 to {MAX_WAIT_SECONDS:g}.")
    return seconds
