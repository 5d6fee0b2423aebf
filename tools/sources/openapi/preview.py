"""A write's preview: which GET to send, and what can be said of the state after it. Pure."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from askfirst.tools.registry import suggestion
from askfirst.tools.schemas import TypeCheck
from askfirst.tools.sources.openapi import fixed
from askfirst.tools.sources.openapi.fixed import WrongSetting
from askfirst.tools.sources.openapi.json_schema import standalone
from askfirst.tools.sources.openapi.replies import NOTHING, Reply, missing_words, selected
from askfirst.tools.sources.openapi.requests import Request, Shape
from askfirst.tools.tool import FIRST_PAGE, UNFORESEEN, Change, InvalidArguments, Json, ToolError


class Preview:
    def __init__(
        self, read: Shape, write: Shape, renamed: Mapping[str, str], show: Sequence[str] | None
    ) -> None:
        """`renamed` gives, for a parameter of the GET, the write's argument that has its value."""
        self.shape, self._write, self._show = read, write, show
        for name, source in renamed.items():
            for wanted, known in ((name, list(read.parameters)), (source, write.names)):
                if wanted not in known:
                    close = suggestion(wanted, known)
                    raise WrongSetting(
                        f"`preview_args` has {wanted}, which is not described.{close}"
                    )
        self._is_one_record = read.operation.template.rstrip("/").endswith("}")
        self._shared = {name: name for name in read.parameters if name in write.names}
        self._shared |= renamed
        self._checks = {
            name: TypeCheck(standalone(read.api, read.parameters[name].schema))
            for name in self._shared
            if name not in renamed and not read.parameters[name].is_required
        }
        always = {*write.schema["required"], *write.fixed}
        for name in read.schema["required"]:
            if self._shared.get(name) not in always:
                raise WrongSetting(
                    f"its preview needs `{name}`, which the write does not. If the write has "
                    "another name for it, set `preview_args`."
                )

    def request(self, arguments: Json) -> Request:
        given = fixed.completed(arguments, self._write.fixed)
        return self.shape.request(
            {
                name: given[source]
                for name, source in self._shared.items()
                if source in given and self._fits(name, given[source])
            }
        )

    def change(self, reply: Reply, looking: Request, writing: Request) -> Change:
        before = whole = reply.value
        if self._show:
            if selected(whole, self._show) is NOTHING:
                raise ToolError(f"Its preview has {missing_words(whole, self._show)}")
            before = selected(whole, [*self._show, *_fields_set(writing.body, self._show)])
        if reply.next_link is not None:
            return Change(before, FIRST_PAGE)
        # The GET may give {"data": {...}} while the write takes the bare record, or the reverse.
        is_unlike = _is_wrapped(whole, writing.body) or _is_wrapped(writing.body, whole)
        if is_unlike or looking.path != writing.path:
            return Change(before, UNFORESEEN)
        return Change(before, self._after(before, looking, writing))

    def _fits(self, name: str, value: Any) -> bool:
        """Whether an argument of the same name is the same kind of thing.

        A plain value may pick the record, as a locale does, and in a URL 5 and "5" are alike.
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

    def _after(self, before: Any, looking: Request, writing: Request) -> Any:
        """Only what HTTP itself says of a method. What a POST does is the API's own affair."""
        if writing.method == "DELETE":
            # A body, or a query that the GET lacks, may pick out just a part of what is there.
            is_whole = not writing.body and {*writing.query.split("&")} <= {
                "",
                *looking.query.split("&"),
            }
            return None if is_whole else UNFORESEEN
        body = writing.body
        if writing.method == "POST" or not (isinstance(before, dict) and isinstance(body, dict)):
            return UNFORESEEN
        if writing.method == "PATCH" and "merge-patch" in (writing.media_type or "").lower():
            return _merge_patched(before, body)
        is_patch = writing.method == "PATCH"
        schema = self.shape.api.reply_schema(self.shape.operation)
        sent = self._recognised(before, body, schema, is_patch)
        if body and not sent:
            return UNFORESEEN
        after = self._overlaid(before, body, schema, is_patch)
        # A field that the record does not have is an instruction, which could change anything.
        if is_patch and len(sent) == len(body):
            return after | {name: value for name, value in before.items() if name not in body}
        return after

    def _overlaid(self, old: Any, new: Any, schema: Any, is_patch: bool) -> Any:
        """What is sent takes its place. Some APIs keep the rest, and some clear it."""
        parts = self.shape.api.parts(schema, alternatives=True)
        if isinstance(old, list) and isinstance(new, list):
            items = next((part["items"] for part in parts if "items" in part), None)
            both = zip(old, new, strict=False)
            return [self._overlaid(*pair, items, is_patch) for pair in both] + new[len(old) :]
        if not (isinstance(old, dict) and isinstance(new, dict)):
            return new
        fields = self.shape.api.fields(schema)
        return dict.fromkeys(old, UNFORESEEN) | {
            name: self._overlaid(old.get(name), new[name], fields.get(name), is_patch)
            for name in self._recognised(old, new, schema, is_patch)
        }

    def _recognised(self, old: Json, new: Json, schema: Any, is_patch: bool) -> list[str]:
        """The fields sent that belong to the record, unlike a commit message or a password."""
        fields = self.shape.api.fields(schema)
        takes_any = not fields and (is_patch or self.shape.api.takes_others(schema))
        return [name for name in new if name in old or name in fields or takes_any]


def _is_wrapped(outer: Any, record: Any) -> bool:
    """Whether none of the record's fields is at the top of `outer`, but some are one level down."""
    if not (isinstance(outer, dict) and isinstance(record, dict)):
        return False
    inside = {name for item in outer.values() if isinstance(item, dict) for name in item}
    return not record.keys() & outer.keys() and bool(record.keys() & inside)


def _fields_set(body: Any, show: Sequence[str]) -> Iterator[str]:
    """What the write sets is always shown. Where `show` goes into an object, so does this."""
    for name, value in body.items() if isinstance(body, dict) else ():
        inner = [field.removeprefix(f"{name}.") for field in show if field.startswith(f"{name}.")]
        if inner and value and isinstance(value, dict):
            yield from (f"{name}.{field}" for field in _fields_set(value, inner))
        else:
            yield name


def _merge_patched(old: Any, patch: Any) -> Any:
    """As in RFC 7396."""
    if not isinstance(patch, dict):
        return patch
    old = old if isinstance(old, dict) else {}
    merged = old | {name: _merge_patched(old.get(name), value) for name, value in patch.items()}
    return {name: value for name, value in merged.items() if patch.get(name, ...) is not None}
