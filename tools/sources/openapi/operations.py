"""One operation as a tool."""

import json
import re
from collections.abc import Callable

from askfirst.tools.foreign import ForeignTool
from askfirst.tools.functions import in_thread
from askfirst.tools.sources.openapi import fixed, paging
from askfirst.tools.sources.openapi.preview import Preview
from askfirst.tools.sources.openapi.replies import NOTHING, Reply, missing_words, selected
from askfirst.tools.sources.openapi.requests import Shape
from askfirst.tools.sources.openapi.service import Service
from askfirst.tools.sources.openapi.settings import Picked
from askfirst.tools.tool import Arguments, Change, Context, InvalidArguments, Json, Kind

_SUMMARY_CHARS = 300  # what a card shows of a description
_FALSE = re.compile(r"^False schema does not allow (.*)", re.S)  # jsonschema's words
_READ_ONLY = r"Leave out the field with the value \1, which is read-only or fixed"


class OperationTool(ForeignTool):
    def __init__(
        self,
        name: str,
        shape: Shape,
        picked: Picked,
        service: Service,
        preview: Preview | None,
        scrub: Callable[[str], str],
    ) -> None:
        operation = shape.operation
        description = picked.description or operation.description
        if shape.fixed:
            description = _with_note(description, scrub(f"Fixed: {fixed.in_words(shape.fixed)}."))
        super().__init__(name, picked.kind_of(operation.method), description, shape.schema)
        self.timeout = service.timeout * 2 + 1  # the request's own limit comes first
        self._shape, self._service = shape, service
        self._preview, self._picked = preview, picked

    @property
    def has_preview(self) -> bool:
        return self._preview is not None

    def behaviour(self) -> str:
        shapes = [self._shape, *([self._preview.shape] if self._preview else [])]
        routes = [shape.operation.route for shape in shapes]
        # Only where there is any, so that a plain tool keeps the fingerprint that its cards have.
        more = filter(None, [*(shape.unusual for shape in shapes), self._picked.preview_args])
        return json.dumps([self._service.base_url, routes, self._picked.show, self.original, *more])

    def validate(self, proposed: object) -> Arguments:
        if isinstance(proposed, dict):
            fixed.completed(proposed, self._shape.fixed)  # says why, unlike the schema
        try:
            arguments = super().validate(proposed)
        except InvalidArguments as error:
            raise InvalidArguments(
                [(path, _FALSE.sub(_READ_ONLY, what)) for path, what in error.problems]
            ) from None
        self._shape.request(arguments.exact)
        if self._preview:
            self._preview.request(arguments.exact)
        return arguments

    async def execute(self, arguments: Json, context: Context) -> object:
        is_write = self.kind is Kind.WRITE
        reply = await self._service.send(
            self._shape.request(arguments),
            is_write=is_write,
            key=context.idempotency_key if is_write else "",
        )
        return await in_thread(lambda: self._result(reply, arguments))

    async def describe_change(self, arguments: Json, context: Context) -> Change | None:
        if (preview := self._preview) is None:
            return None
        looking, writing = preview.request(arguments), self._shape.request(arguments)
        reply = await self._service.send(looking, is_write=False)
        change: Change = await in_thread(lambda: preview.change(reply, looking, writing))
        return change

    def _result(self, reply: Reply, arguments: Json) -> object:
        value = whole = reply.value
        if not reply.data:
            value = f"The API answered {reply.status}."
        elif fields := self._picked.fields:
            if selected(whole, fields) is NOTHING:
                value = f"The API answered {reply.status}, with {missing_words(whole, fields)}"
            else:
                value = selected(whole, [*fields, *paging.markers(whole)])
        if self.kind is Kind.WRITE or reply.next_link is None:
            return value
        base_url = self._service.base_url
        page = paging.next_page(reply, self._shape, base_url, arguments, self.validate)
        return paging.with_next_page(value, page)


def _with_note(description: str, note: str) -> str:
    """The note goes where a card shows it, as well as the model."""
    summary, gap, rest = description.strip().partition("\n\n")
    if len(summary) + len(note) + 2 > _SUMMARY_CHARS:
        return f"{note} {description}"
    return f"{summary.removesuffix('.')}. {note}{gap}{rest}"
