"""One operation as a tool."""

import json
import re
from collections.abc import Callable

from askfirst.tools.foreign import ForeignTool
from askfirst.tools.functions import in_thread
from askfirst.tools.sources.openapi import fixed, pagination
from askfirst.tools.sources.openapi.client import HttpClient
from askfirst.tools.sources.openapi.preview import Preview
from askfirst.tools.sources.openapi.replies import NOTHING, Reply, describe_missing, keep_fields
from askfirst.tools.sources.openapi.requests import RequestBuilder
from askfirst.tools.sources.openapi.settings import ToolSettings
from askfirst.tools.tool import Arguments, Change, Context, InvalidArguments, Json, Kind

_SUMMARY_CHARS = 300  # what a card shows of a description
_FALSE_SCHEMA = re.compile(r"^False schema does not allow (.*)", re.S)  # jsonschema's message
_READ_ONLY = r"Leave out the field with the value \1, which is read-only or fixed"


class OperationTool(ForeignTool):
    def __init__(
        self,
        name: str,
        builder: RequestBuilder,
        options: ToolSettings,
        client: HttpClient,
        preview: Preview | None,
        scrub: Callable[[str], str],
    ) -> None:
        operation = builder.operation
        description = options.description or operation.description
        if builder.fixed:
            description = _with_note(description, scrub(f"Fixed: {fixed.describe(builder.fixed)}."))
        super().__init__(name, options.kind_of(operation.method), description, builder.schema)
        self.timeout = client.timeout * 2 + 1  # The request's own timeout fires first.
        self._builder, self._client = builder, client
        self._preview, self._options = preview, options
        self.has_preview = preview is not None

    def implementation(self) -> str:
        builders = [self._builder, *([self._preview.builder] if self._preview else [])]
        routes = [builder.operation.route for builder in builders]
        # Empty values are left out, so that a simple tool keeps the fingerprint of its open cards.
        extras = [*(builder.non_defaults for builder in builders), self._options.preview_args]
        more = filter(None, extras)
        return json.dumps([self._client.base_url, routes, self._options.show, self.original, *more])

    def validate(self, proposed: object) -> Arguments:
        if isinstance(proposed, dict):
            fixed.apply(proposed, self._builder.fixed)  # Its error is clearer than the schema's.
        try:
            arguments = super().validate(proposed)
        except InvalidArguments as error:
            raise InvalidArguments(
                [(path, _FALSE_SCHEMA.sub(_READ_ONLY, what)) for path, what in error.problems]
            ) from None
        self._builder.build(arguments.exact)
        if self._preview:
            self._preview.request(arguments.exact)
        return arguments

    async def execute(self, arguments: Json, context: Context) -> object:
        is_write = self.kind is Kind.WRITE
        reply = await self._client.send(
            self._builder.build(arguments),
            is_write=is_write,
            idempotency_key=context.idempotency_key if is_write else "",
        )
        return await in_thread(self._result, reply, arguments)

    async def describe_change(self, arguments: Json, context: Context) -> Change | None:
        if (preview := self._preview) is None:
            return None
        read_request, write_request = preview.request(arguments), self._builder.build(arguments)
        reply = await self._client.send(read_request, is_write=False)
        return await in_thread(preview.change, reply, read_request, write_request)

    def _result(self, reply: Reply, arguments: Json) -> object:
        value = whole = reply.value
        if not reply.data:
            value = f"The API answered {reply.status}."
        elif fields := self._options.fields:
            if keep_fields(whole, fields) is NOTHING:
                value = f"The API answered {reply.status}, with {describe_missing(whole, fields)}"
            else:
                value = keep_fields(whole, [*fields, *pagination.marker_fields(whole)])
        if self.kind is Kind.WRITE or reply.next_link is None:
            return value
        base_url = self._client.base_url
        page = pagination.next_page(reply, self._builder, base_url, arguments, self.validate)
        return pagination.with_next_page(value, page)


def _with_note(description: str, note: str) -> str:
    """Put the note in the part of the description that a card shows."""
    summary, gap, rest = description.strip().partition("\n\n")
    if len(summary) + len(note) + 2 > _SUMMARY_CHARS:
        return f"{note} {description}"
    return f"{summary.removesuffix('.')}. {note}{gap}{rest}"
