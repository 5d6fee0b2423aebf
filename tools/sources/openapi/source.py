"""From an `openapi` source's settings to its tools."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from pathlib import Path
from urllib.parse import urljoin

from askfirst.tools.foreign import tool_name
from askfirst.tools.functions import in_thread
from askfirst.tools.registry import suggestion
from askfirst.tools.sources.base import Publish, Source, SourceUnavailable
from askfirst.tools.sources.openapi.description import Description, Operation
from askfirst.tools.sources.openapi.fixed import WrongSetting, overlaid
from askfirst.tools.sources.openapi.operations import OperationTool
from askfirst.tools.sources.openapi.preview import Preview
from askfirst.tools.sources.openapi.requests import Request, Shape
from askfirst.tools.sources.openapi.service import Service, same_origin
from askfirst.tools.sources.openapi.settings import OpenApiSettings, Picked
from askfirst.tools.tool import DefinitionError, Kind, Tool, ToolError, Unsure

_OURS = ("Accept", "Authorization", "Content-Type", "Idempotency-Key")
_MALFORMED = (AttributeError, KeyError, TypeError, RecursionError)


class OpenApiSource(Source[OpenApiSettings]):
    settings_class = OpenApiSettings

    async def run(self, publish: Publish) -> None:
        data = await _spec(self.settings)
        try:
            publish(
                *await in_thread(
                    lambda: _tools(self.settings, self.name, self.scrub, Description(data))
                )
            )
        except _MALFORMED as error:
            raise DefinitionError(f"`spec` does not follow OpenAPI ({error!r}).") from None


async def _spec(settings: OpenApiSettings) -> bytes:
    if "://" not in settings.spec:
        try:
            return Path(settings.spec).read_bytes()
        except OSError as error:
            raise DefinitionError(f"Cannot read {settings.spec}: {error.strerror}.") from None
    service = Service(settings.spec, settings.timeout)
    if same_origin(settings.spec, settings.base_url or settings.spec):
        service = _authenticated(service, settings, None)
    try:
        return (await service.send(Request("GET", ""), is_write=False)).data
    except (ToolError, Unsure) as error:
        raise SourceUnavailable(f"Cannot fetch `spec`. {str(error)[:300]}") from None


def _tools(
    settings: OpenApiSettings, source_name: str, scrub: Callable[[str], str], api: Description
) -> tuple[list[Tool], list[str]]:
    service = _authenticated(Service(_base_url(settings, api), settings.timeout), settings, api)
    picks = [(key, _one(api, p.operation or key), p) for key, p in settings.tools.items()]
    taken = {operation.route for _, operation, _ in picks}
    for pattern in settings.operations:
        for operation in _matching(api, pattern):
            if operation.route not in taken:
                taken.add(operation.route)
                picks.append((operation.id, operation, Picked()))
    tools: list[Tool] = []
    skipped = []
    shapes = []
    uses = Counter(tool_name(source_name, key) for key, _, _ in picks)
    for key, operation, picked in picks:
        name = tool_name(source_name, key)
        if uses[name] > 1 and settings.tools.get(key) is not picked:
            skipped.append(
                f"{operation.route}: Another operation would also be called {name}. Give it a "
                "name under `tools`."
            )
            continue
        looking = _one(api, picked.preview) if picked.preview else None
        if not settings.base_url and any(
            one and one.has_own_server for one in (operation, looking)
        ):
            skipped.append(
                f"{operation.route}: It has a server of its own. Give it a source with that "
                f"`base_url`."
            )
            continue
        if looking and (looking.method != "GET" or picked.kind_of(operation.method) is Kind.READ):
            raise DefinitionError(f"tools.{key}: `preview` names a GET, and is for a write.")
        try:
            shape, preview = _shape_and_preview(api, settings, service, operation, looking, picked)
            tools.append(OperationTool(name, shape, picked, service, preview, scrub))
            shapes += [shape, preview.shape] if preview else [shape]
        except WrongSetting as error:
            where = f"tools.{key}" if key in settings.tools else operation.route
            raise DefinitionError(f"{where}: {error}") from None
        except (DefinitionError, *_MALFORMED) as error:
            why = error if isinstance(error, DefinitionError) else "It does not follow OpenAPI."
            skipped.append(f"{operation.route}: {why}")
    if shapes:
        _require_used(settings, shapes)
    return tools, skipped


def _shape_and_preview(
    api: Description,
    settings: OpenApiSettings,
    service: Service,
    operation: Operation,
    looking: Operation | None,
    picked: Picked,
) -> tuple[Shape, Preview | None]:
    headers = {name.lower(): value for name, value in service.headers.items()}
    supplied = {
        *(("header", name.lower()) for name in (*headers, *_OURS)),
        *(("query", name.lower()) for name in service.query),
        *(
            ("cookie", name)
            for name in re.findall(r"([^=;\s]+)=", headers.get("cookie", "").lower())
        ),
    }
    slashes = settings.slashes | picked.slashes
    values = overlaid(settings.fixed, picked.fixed)
    shape = Shape(api, operation, supplied, values, slashes, picked.writable)
    if looking is None:
        _require_used(picked, [shape])
        return shape, None
    # The write's own fixed arguments reach its preview as its other arguments do.
    values = {k: v for k, v in settings.fixed.items() if k not in shape.names} | shape.fixed_headers
    slashes |= {k: slashes[v] for k, v in picked.preview_args.items() if v in slashes}
    read = Shape(api, looking, supplied, values, slashes)
    _require_used(picked, [shape], [read])
    return shape, Preview(read, shape, picked.preview_args, picked.show)


def _require_used(
    settings: OpenApiSettings | Picked, shapes: Sequence[Shape], previews: Sequence[Shape] = ()
) -> None:
    """A misspelt name under `fixed` would leave the real argument to the model."""
    arguments = {name for shape in shapes for name in (*shape.names, *shape.fixed_headers)}
    in_paths = {
        name
        for shape in (*shapes, *previews)
        for name, parameter in shape.parameters.items()
        if parameter.place == "path"
    }
    for name in sorted(settings.fixed.keys() - arguments):
        raise WrongSetting(
            f"`fixed` has {name}, which is no argument.{suggestion(name, arguments)}"
        )
    for name in sorted(settings.slashes.keys() - in_paths):
        raise WrongSetting(
            f"`slashes` has {name}, which is in no path.{suggestion(name, in_paths)}"
        )


def _matching(api: Description, pattern: str) -> list[Operation]:
    spelt = re.sub(r"^(\w+)\s+(?=/)", lambda method: f"{method[1].upper()} ", pattern)
    found = [
        operation
        for operation in api.operations
        if fnmatchcase(operation.id, spelt) or fnmatchcase(operation.route, spelt)
    ]
    if not found:
        known = [name for operation in api.operations for name in (operation.id, operation.route)]
        close = suggestion(spelt, known) or f" It has, for example: {', '.join(known[:10])}."
        raise DefinitionError(f'The API has no operation "{pattern}".{close}')
    return found


def _one(api: Description, name: str) -> Operation:
    first, *others = _matching(api, name)
    if others:
        raise DefinitionError(f'"{name}" matches both {first.route} and {others[0].route}.')
    return first


def _base_url(settings: OpenApiSettings, api: Description) -> str:
    if settings.base_url:
        return settings.base_url
    is_fetched = "://" in settings.spec
    url = urljoin(settings.spec, api.server) if is_fetched else api.server
    if not url.startswith(("http://", "https://")):
        raise DefinitionError("The description gives no address for the API. Set `base_url`.")
    if is_fetched and not same_origin(url, settings.spec):
        # Or else whoever serves the description would choose where the credentials go.
        raise DefinitionError(f"The description points to {url}. If that is right, set `base_url`.")
    return url


def _authenticated(service: Service, settings: OpenApiSettings, api: Description | None) -> Service:
    headers, query, auth = dict(settings.headers), {}, settings.auth
    if auth and auth.authorization:
        headers["Authorization"] = auth.authorization
    elif auth and auth.key:
        key, scheme = auth.key.get_secret_value(), api.key_scheme if api else None
        if auth.header or auth.query:
            scheme = {"in": "header" if auth.header else "query", "name": auth.header or auth.query}
        if scheme is None and api:
            raise DefinitionError("Say where `auth.key` goes, with `header` or `query`.")
        if scheme and scheme["in"] == "query":
            query[scheme["name"]] = key
        elif scheme and scheme["in"] == "cookie":
            headers["Cookie"] = f"{scheme['name']}={key}"
        elif scheme:
            headers[scheme["name"]] = key
    return replace(service, headers=headers, query=query)
