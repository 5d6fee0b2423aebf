"""One operation as a tool."""

import json
from typing import Any

from askfirst.tools.foreign import ForeignTool
from askfirst.tools.sources.openapi.requests import Request, Shape
from askfirst.tools.sources.openapi.service import Service
from askfirst.tools.sources.openapi.settings import Picked
from askfirst.tools.tool import UNFORESEEN, Arguments, Change, Context, Json, Kind, ToolError


class OperationTool(ForeignTool):
    def __init__(
        self, name: str, shape: Shape, picked: Picked, service: Service, preview: Shape | None
    ) -> None:
        operation = shape.operation
        kind = picked.kind or (Kind.READ if operation.method == "GET" else Kind.WRITE)
        super().__init__(name, kind, picked.description or operation.description, shape.schema)
        self.timeout = service.timeout * 2 + 1  # the request's own limit comes first
        self._shape, self._service = shape, service
        self._preview, self._show = preview, picked.show

    @property
    def has_preview(self) -> bool:
        return self._preview is not None

    def behaviour(self) -> str:
        routes = [shape.operation.route for shape in (self._shape, self._preview) if shape]
        return json.dumps([self._service.base_url, routes, self._show, self.original])

    def validate(self, proposed: object) -> Arguments:
        arguments = super().validate(proposed)
        self._shape.request(arguments.exact)
        return arguments

    async def execute(self, arguments: Json, context: Context) -> object:
        is_write = self.kind is Kind.WRITE
        reply = await self._service.send(
            self._shape.request(arguments),
            is_write=is_write,
            key=context.idempotency_key if is_write else "",
        )
        return reply.value if reply.data else f"The API answered {reply.status}."

    async def describe_change(self, arguments: Json, context: Context) -> Change | None:
        if self._preview is None:
            return None
        wanted = self._preview.schema["properties"]
        shared = {name: value for name, value in arguments.items() if name in wanted}
        looking, writing = self._preview.request(shared), self._shape.request(arguments)
        before = (await self._service.send(looking, is_write=False)).value
        if self._show:
            if not isinstance(before, dict) or not before.keys() & set(self._show):
                raise ToolError(f"Its preview has none of the fields {', '.join(self._show)}.")
            set_here = writing.body if isinstance(writing.body, dict) else ()
            before = {k: v for k, v in before.items() if k in self._show or k in set_here}
        return Change(before, _after(before, writing, is_same_thing=looking.path == writing.path))


def _after(before: Any, request: Request, *, is_same_thing: bool) -> Any:
    """Only what HTTP itself says of a method. What a POST does is the API's own affair."""
    if is_same_thing and request.method == "DELETE":
        return None
    if is_same_thing and isinstance(before, dict) and isinstance(request.body, dict):
        if request.method == "PATCH":
            is_deep = "merge-patch" in (request.media_type or "")
            return _merge_patched(before, request.body) if is_deep else before | request.body
        if request.method == "PUT":
            return dict.fromkeys(before, UNFORESEEN) | request.body
    return UNFORESEEN


def _merge_patched(old: Any, patch: Any) -> Any:
    """As in RFC 7396."""
    if not isinstance(patch, dict):
        return patch
    old = old if isinstance(old, dict) else {}
    merged = old | {name: _merge_patched(old.get(name), value) for name, value in patch.items()}
    return {name: value for name, value in merged.items() if patch.get(name, ...) is not None}
