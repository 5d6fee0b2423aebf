"""A write's preview: which GET to send, and the predicted state after the write. No I/O."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from askfirst.tools.registry import suggestion
from askfirst.tools.schemas import type_checker
from askfirst.tools.sources.openapi import fixed
from askfirst.tools.sources.openapi.fixed import SettingError
from askfirst.tools.sources.openapi.json_schema import to_json_schema
from askfirst.tools.sources.openapi.replies import NOTHING, Reply, describe_missing, keep_fields
from askfirst.tools.sources.openapi.requests import Request, RequestBuilder
from askfirst.tools.tool import FIRST_PAGE, UNFORESEEN, Change, InvalidArguments, Json, ToolError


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
            return _merge_patch(before, body)
        is_patch = write.method == "PATCH"
        schema = self.builder.api.reply_schema(self.builder.operation)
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


def _merge_patch(old: Any, patch: Any) -> Any:
    """As in RFC 7396."""
    if not isinstance(patch, dict):
        return patch
    old = old if isinstance(old, dict) else {}
    merged = old | {name: _merge_patch(old.get(name), value) for name, value in patch.items()}
    return {name: value for name, value in merged.items() if patch.get(name, ...) is not None}
