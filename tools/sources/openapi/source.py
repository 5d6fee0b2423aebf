"""The `openapi` source: reads the description, and makes a tool of each selected operation."""

import re
import threading
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any
from urllib.parse import urljoin

from askfirst.tools.foreign import tool_name
from askfirst.tools.functions import in_thread
from askfirst.tools.registry import suggestion
from askfirst.tools.sources.base import Publish, SourceUnavailable
from askfirst.tools.sources.oauth.client import UsesOAuth
from askfirst.tools.sources.openapi.client import HttpClient, same_origin
from askfirst.tools.sources.openapi.description import MAX_BYTES, Description, Operation
from askfirst.tools.sources.openapi.fixed import SettingError, merge_patch
from askfirst.tools.sources.openapi.requests import Request, RequestBuilder
from askfirst.tools.sources.openapi.settings import OpenApiSettings, ToolSettings
from askfirst.tools.sources.openapi.tool import OperationTool, Preview
from askfirst.tools.tool import DefinitionError, Kind, OutcomeUnknown, Tool, ToolError

_RESERVED_HEADERS = ("Accept", "Authorization", "Content-Type", "Idempotency-Key")
_MALFORMED = (AttributeError, KeyError, TypeError, RecursionError)
# A description is freed before the next is parsed. Threads would only take turns anyway.
_ONE_AT_A_TIME = threading.Lock()


class OpenApiSource(UsesOAuth[OpenApiSettings]):
    settings_class = OpenApiSettings

    async def run(self, publish: Publish) -> None:
        if self.oauth:
            await self.oauth.token()
        fetched = await _fetch_spec(self) if "://" in self.settings.spec else None
        try:
            tools, skipped = await in_thread(self._make_tools, fetched)
        except _MALFORMED as error:
            raise DefinitionError(f"`spec` does not follow OpenAPI ({error!r}).") from None
        publish(tools, skipped)
        if self.oauth:
            await self.oauth.keep_fresh()

    def _make_tools(self, fetched: bytes | None) -> tuple[list[Tool], list[str]]:
        data = _read_spec(self.settings.spec) if fetched is None else fetched
        with _ONE_AT_A_TIME:
            return _ToolFactory(self, Description(data)).build()


def _read_spec(path: str) -> bytes:
    try:
        size = Path(path).stat().st_size or MAX_BYTES  # A pipe has no size.
        with Path(path).open("rb") as file:
            return file.read(min(size, MAX_BYTES) + 1)
    except OSError as error:
        raise DefinitionError(f"Cannot read {path}: {error.strerror}.") from None


async def _fetch_spec(source: OpenApiSource) -> bytes:
    settings = source.settings
    if same_origin(settings.spec, settings.base_url or settings.spec):
        client = _authorised_client(settings.spec, source, None)
    else:
        client = HttpClient(settings.spec, settings.timeout)
    try:
        data = (await client.send(Request("GET", ""), is_write=False)).data
    except (ToolError, OutcomeUnknown) as error:
        raise SourceUnavailable(f"Cannot fetch `spec`. {source.scrub(str(error))[:300]}") from None
    if client.oauth:  # The description reaches the model, and may quote the token that fetched it.
        text = await in_thread(client.oauth.issued.remove_from, data.decode("latin-1"))
        return text.encode("latin-1")
    return data


class _ToolFactory:
    def __init__(self, source: OpenApiSource, api: Description) -> None:
        self._source, self._settings, self._api = source, source.settings, api
        base_url = _base_url(source.settings, api)
        self._client = _authorised_client(base_url, source, api)
        self._supplied = _supplied_parameters(self._client)
        self._builders: list[RequestBuilder] = []
        self._reply_schemas: list[Any] = []
        self._finder = _Finder(api.operations)

    def build(self) -> tuple[list[Tool], list[str]]:
        """The tools, and why each of the other selected operations was skipped."""
        tools, skipped, selected = [], [], list(self._selected())
        name_counts = Counter(tool_name(self._source.name, key) for key, _, _ in selected)
        for key, operation, options in selected:
            name = tool_name(self._source.name, key)
            if name_counts[name] > 1 and self._settings.tools.get(key) is not options:
                why = (
                    f"Another operation would also be called {name}. Give it a name under `tools`."
                )
                skipped.append(f"{operation.route}: {why}")
                continue
            read = self._finder.one(options.preview) if options.preview else None
            self._api.budget.require_some_left()
            try:
                with self._api.budget.one_operation():
                    tools.append(self._tool(name, operation, read, options))
            except SettingError as error:
                where = f"tools.{key}" if key in self._settings.tools else operation.route
                raise DefinitionError(f"{where}: {error}") from None
            except DefinitionError as error:
                skipped.append(f"{operation.route}: {error}")
            except _MALFORMED:
                skipped.append(f"{operation.route}: It does not follow OpenAPI.")
        if self._builders:
            _require_used(self._settings, self._builders)
        in_use = [builder.schemas_in_use for builder in self._builders]
        self._api.keep_only([in_use, self._reply_schemas])
        return tools, skipped

    def _selected(self) -> Iterator[tuple[str, Operation, ToolSettings]]:
        routes = set()
        for key, options in self._settings.tools.items():
            operation = self._finder.one(options.operation or key)
            routes.add(operation.route)
            yield key, operation, options
        for pattern in self._settings.operations:
            for operation in self._finder.all(pattern):
                if operation.route not in routes:
                    routes.add(operation.route)
                    yield operation.id, operation, ToolSettings()

    def _tool(
        self, name: str, operation: Operation, read: Operation | None, options: ToolSettings
    ) -> Tool:
        """`read` is the GET for its preview."""
        api, settings, supplied = self._api, self._settings, self._supplied
        if not settings.base_url and (operation.has_own_server or (read and read.has_own_server)):
            raise DefinitionError(
                "It has a server of its own. Give it a source with that `base_url`."
            )
        if read and (read.method != "GET" or options.kind_of(operation.method) is Kind.READ):
            raise SettingError("`preview` must name a GET, and only a write can have one.")
        slashes = settings.slashes | options.slashes
        values = merge_patch(settings.fixed, options.fixed)
        builder = RequestBuilder(api, operation, supplied, values, slashes, options.writable)
        readers = []
        if read:
            # The write's own fixed arguments reach its preview as its other arguments do.
            values = {k: v for k, v in settings.fixed.items() if k not in builder.names}
            slashes |= {k: slashes[v] for k, v in options.preview_args.items() if v in slashes}
            readers = [RequestBuilder(api, read, supplied, values | builder.fixed_headers, slashes)]
        _require_used(options, [builder], readers)
        preview = Preview(readers[0], builder, options.preview_args, options.show) if read else None
        tool = OperationTool(name, builder, options, self._client, preview, self._source.scrub)
        self._builders += [builder, *readers]
        if preview:
            self._reply_schemas.append(preview.reply_schema)
        return tool


def _supplied_parameters(client: HttpClient) -> set[tuple[str, str]]:
    """The location and lower-case name of each parameter that the client sends by itself."""
    headers = {name.lower(): value for name, value in client.headers.items()}
    cookies = re.findall(r"([^=;\s]+)=", headers.get("cookie", "").lower())
    return {
        *(("header", name.lower()) for name in (*headers, *_RESERVED_HEADERS)),
        *(("query", name.lower()) for name in client.query),
        *(("cookie", name) for name in cookies),
    }


def _require_used(
    settings: OpenApiSettings | ToolSettings,
    builders: Sequence[RequestBuilder],
    previews: Sequence[RequestBuilder] = (),
) -> None:
    """A misspelt name under `fixed` would leave the real argument to the model."""
    arguments = {name for builder in builders for name in (*builder.names, *builder.fixed_headers)}
    in_paths = {
        name
        for builder in (*builders, *previews)
        for name, parameter in builder.parameters.items()
        if parameter.location == "path"
    }
    for name in sorted(settings.fixed.keys() - arguments):
        close = suggestion(name, arguments)
        raise SettingError(f"`fixed` has {name}, which is not an argument.{close}")
    for name in sorted(settings.slashes.keys() - in_paths):
        close = suggestion(name, in_paths)
        raise SettingError(f"`slashes` has {name}, which is not in any path.{close}")


class _Finder:
    """Operations by id or by route, with `*` for any text."""

    def __init__(self, operations: Sequence[Operation]) -> None:
        self._operations = operations
        self._by_name: dict[str, list[Operation]] = defaultdict(list)
        for operation in operations:
            for name in dict.fromkeys((operation.id, operation.route)):
                self._by_name[name].append(operation)

    def all(self, pattern: str) -> list[Operation]:
        normalised = re.sub(r"^(\w+)\s+(?=/)", lambda method: f"{method[1].upper()} ", pattern)
        if re.search(r"[*?\[]", normalised):
            found = [
                operation
                for operation in self._operations
                if fnmatchcase(operation.id, normalised) or fnmatchcase(operation.route, normalised)
            ]
        else:
            found = self._by_name.get(normalised, [])
        if not found:
            known = list(self._by_name)
            example = f" It has, for example: {', '.join(known[:10])}."
            close = suggestion(normalised, known) or example
            raise DefinitionError(f'The API has no operation "{pattern}".{close}')
        return found

    def one(self, name: str) -> Operation:
        first, *others = self.all(name)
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
        # Otherwise whoever serves the description would choose where the credentials go.
        raise DefinitionError(f"The description points to {url}. If that is right, set `base_url`.")
    return url


def _authorised_client(url: str, source: OpenApiSource, api: Description | None) -> HttpClient:
    settings = source.settings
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
    return HttpClient(url, settings.timeout, headers, query, source.oauth)
