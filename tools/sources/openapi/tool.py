"""One operation as a tool, and a write's preview: a GET, and the state that is predicted."""

import json
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any
from urllib.parse import quote

from askfirst.tools.foreign import ForeignTool
from askfirst.tools.functions import in_thread
from askfirst.tools.registry import suggestion
from askfirst.tools.schemas import type_checker
from askfirst.tools.sources.openapi import fixed, pagination
from askfirst.tools.sources.openapi.client import HttpClient
from askfirst.tools.sources.openapi.fixed import SettingError
from askfirst.tools.sources.openapi.json_schema import to_json_schema
from askfirst.tools.sources.openapi.replies import Reply
from askfirst.tools.sources.openapi.requests import Request, RequestBuilder
from askfirst.tools.sources.openapi.settings import ToolSettings, without_credentials
from askfirst.tools.tool import (
    FIRST_PAGE,
    UNFORESEEN,
    Arguments,
    Change,
    Context,
    InvalidArguments,
    Json,
    Kind,
    ToolError,
    as_title,
)
from askfirst.tools.values import NOTHING, REDACTED, describe_missing, keep_fields, to_json

_SUMMARY_CHARS = 300  # what a card shows of a description
_FALSE_SCHEMA = re.compile(r"^False schema does not allow (.*)", re.S)  # jsonschema's message
_READ_ONLY = r"Leave out the field with the value \1, which is read-only or fixed"


class Preview:
    def __init__(
        self,
        read: RequestBuilder,
        write: RequestBuilder,
        renamed: Mapping[str, str],
        show: Sequence[str] | None,
    ) -> None:
        """`renamed` gives, for a parameter of the GET, the write's argument that has its value."""
        self.builder, self._write, self._show = read, write, show
        for name, source in renamed.items():
            for wanted, known in ((name, list(read.parameters)), (source, write.names)):
                if wanted not in known:
                    close = suggestion(wanted, known)
                    raise SettingError(
                        f"`preview_args` has {wanted}, which is not described.{close}"
                    )
        self.reply_schema = read.api.reply_schema(read.operation)
        self._is_one_record = read.operation.template.rstrip("/").endswith("}")
        self._shared = {name: name for name in read.parameters if name in write.names}
        self._shared |= renamed
        self._checks = {
            name: type_checker(to_json_schema(read.api, read.parameters[name].schema))
            for name in self._shared
            if name not in renamed and not read.parameters[name].is_required
        }
        always = {*write.schema["required"], *write.fixed}
        for name in read.schema["required"]:
            if self._shared.get(name) not in always:
                raise SettingError(
                    f"its preview needs `{name}`, which the write does not. If the write has "
                    "another name for it, set `preview_args`."
                )

    def request(self, arguments: Json) -> Request:
        given = fixed.apply(arguments, self._write.fixed)
        return self.builder.build(
            {
                name: given[source]
                for name, source in self._shared.items()
                if source in given and self._can_pass(name, given[source])
            }
        )

    def change(self, reply: Reply, read: Request, write: Request) -> Change:
        before = whole = reply.value
        if self._show:
            if keep_fields(whole, self._show) is NOTHING:
                raise ToolError(f"Its preview has {describe_missing(whole, self._show)}")
            before = keep_fields(whole, [*self._show, *_fields_set(write.body, self._show)])
        if reply.next_link is not None:
            return Change(before, FIRST_PAGE)
        # The GET may give {"data": {...}} while the write takes the bare record, or the reverse.
        layouts_differ = _is_wrapped(whole, write.body) or _is_wrapped(write.body, whole)
        if layouts_differ or read.path != write.path:
            return Change(before, UNFORESEEN)
        return Change(before, self._predict_after(before, read, write))

    def _can_pass(self, name: str, value: Any) -> bool:
        """Whether the write's argument can be passed to the GET's parameter of the same name.

        A scalar may select the record, as a locale does, and in a URL 5 and "5" are alike.
        """
        items = value if isinstance(value, list) else [value]
        if name not in self._checks or all(isinstance(item, str | int | float) for item in items):
            return True
        # Where the path names one record, an object in the body holds its new values.
        if self._is_one_record and name not in self._write.parameters:
            return False
        try:
            self._checks[name](value)
        except InvalidArguments:
            return False
        return True

    def _predict_after(self, before: Any, read: Request, write: Request) -> Any:
        """Predict only what HTTP defines for the method. A POST could do anything."""
        if write.method == "DELETE":
            # A body, or a query that the GET lacks, may pick out just a part of what is there.
            extra_query = set(write.query.split("&")) - {"", *read.query.split("&")}
            return UNFORESEEN if write.body or extra_query else None
        body = write.body
        if write.method == "POST" or not (isinstance(before, dict) and isinstance(body, dict)):
            return UNFORESEEN
        if write.method == "PATCH" and "merge-patch" in (write.media_type or "").lower():
            return fixed.merge_patch(before, body)
        is_patch = write.method == "PATCH"
        schema = self.reply_schema
        sent = self._record_fields(before, body, schema, is_patch)
        if body and not sent:
            return UNFORESEEN
        after = self._overlay(before, body, schema, is_patch)
        # A field that the record does not have is an instruction, which could change anything.
        if is_patch and len(sent) == len(body):
            return after | {name: value for name, value in before.items() if name not in body}
        return after

    def _overlay(self, old: Any, new: Any, schema: Any, is_patch: bool) -> Any:
        """Fields that are sent replace the old ones. Some APIs keep the rest, and some clear it."""
        parts = self.builder.api.parts(schema, alternatives=True)
        if isinstance(old, list) and isinstance(new, list):
            items = next((part["items"] for part in parts if "items" in part), None)
            both = zip(old, new, strict=False)
            return [self._overlay(*pair, items, is_patch) for pair in both] + new[len(old) :]
        if not (isinstance(old, dict) and isinstance(new, dict)):
            return new
        fields = self.builder.api.fields(schema)
        return dict.fromkeys(old, UNFORESEEN) | {
            name: self._overlay(old.get(name), new[name], fields.get(name), is_patch)
            for name in self._record_fields(old, new, schema, is_patch)
        }

    def _record_fields(self, old: Json, new: Json, schema: Any, is_patch: bool) -> list[str]:
        """The fields sent that belong to the record, unlike a commit message or a password."""
        fields = self.builder.api.fields(schema)
        takes_any = not fields and (is_patch or self.builder.api.allows_other_fields(schema))
        return [name for name in new if name in old or name in fields or takes_any]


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
        self.title = as_title(operation.summary)
        self.keywords = operation.keywords
        options.apply_to(self)
        self._builder, self._client, self._scrub = builder, client, scrub
        self._preview, self._options = preview, options
        self.has_preview = preview is not None

    @cached_property
    def implementation(self) -> str:  # type: ignore[override]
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

    def _statement(self, arguments: Json) -> str:
        # Secrets are taken out first: once encoded, they would not be recognised.
        given = fixed.apply(arguments, without_credentials(self._builder.fixed))
        text = self._client.describe(self._builder.encode(to_json(given, scrub=self._scrub)))
        return self._scrub(text).replace(quote(REDACTED), REDACTED)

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


def _is_wrapped(outer: Any, record: Any) -> bool:
    """Whether none of the record's fields is at the top of `outer`, but some are one level down."""
    if not (isinstance(outer, dict) and isinstance(record, dict)):
        return False
    inside = {name for item in outer.values() if isinstance(item, dict) for name in item}
    return not record.keys() & outer.keys() and bool(record.keys() & inside)


def _fields_set(body: Any, show: Sequence[str]) -> Iterator[str]:
    """The fields that the write sets, which are always shown. They are nested as in `show`."""
    for name, value in body.items() if isinstance(body, dict) else ():
        inner = [field.removeprefix(f"{name}.") for field in show if field.startswith(f"{name}.")]
        if inner and value and isinstance(value, dict):
            yield from (f"{name}.{field}" for field in _fields_set(value, inner))
        else:
            yield name
