"""An API on loopback that records exactly what it is sent, and answers what a test tells it to."""

import json
import tomllib
from functools import partial
from types import SimpleNamespace

import pytest
from aiohttp import web

from askfirst.tools.registry import Registry
from askfirst.tools.sources.openapi.settings import OpenApiSettings
from askfirst.tools.sources.openapi.source import OpenApiSource
from askfirst.tools.tool import Context

CONTEXT = Context("URITA", "CGENERAL")


class Api:
    def __init__(self, folder):
        self.spec, self.url = folder / "api.json", ""
        self.requests = []
        self.answers({})

    def answers(self, body, status=200, **headers):
        data = body if isinstance(body, bytes) else json.dumps(body).encode()
        named = {name.replace("_", "-"): value for name, value in headers.items()}
        self._reply = {
            "body": data,
            "status": status,
            "headers": {"Content-Type": "application/json"} | named,
        }

    async def handle(self, request):
        sent = {"method": request.method, "target": request.raw_path, "headers": request.headers}
        self.requests.append(SimpleNamespace(**sent, body=(await request.read()).decode()))
        return web.Response(**self._reply)

    @property
    def last(self):
        return self.requests[-1]

    def describes(self, paths, **schemas):
        description = {"openapi": "3.0.3", "paths": paths, "components": {"schemas": schemas}}
        self.spec.write_text(json.dumps(description))

    def settings(self, rest):
        source = f'type = "openapi"\nspec = "{self.spec}"\nbase_url = "{self.url}"'
        return f"[sources.api]\n{source}\n{rest}"

    async def tool(self, rest='operations = "*"'):
        """The first tool of a source with these settings."""
        settings = OpenApiSettings(**tomllib.loads(self.settings(rest))["sources"]["api"])
        registry = Registry({"api": ()})
        await OpenApiSource("api", settings, str).run(partial(registry.put, "api"))
        assert not registry.skipped["api"]
        return registry.sources["api"][0]

    async def call(self, tool, /, **arguments):
        return await tool.execute(tool.validate(arguments).exact, CONTEXT)

    async def preview(self, tool, /, **arguments):
        return await tool.describe_change(tool.validate(arguments).exact, CONTEXT)

    @staticmethod
    def operation(*parameters, body=None, media_type="application/json", reply=None, **encoding):
        """A parameter is given in full, or as "PLACE NAME" or "PLACE NAME TYPE"."""

        def parameter(words):
            place, name, kind, *_ = *words.split(), "string"
            return {"in": place, "name": name, "schema": {"type": kind}}

        details = {"parameters": [parameter(p) if isinstance(p, str) else p for p in parameters]}
        if body is not None:
            content = {media_type: {"schema": body, "encoding": encoding}}
            details["requestBody"] = {"content": content}
        if reply is not None:
            details["responses"] = {"200": {"content": {"application/json": {"schema": reply}}}}
        return details

    @staticmethod
    def record(*names, **schemas):
        return {"type": "object", "properties": {name: {} for name in names} | schemas}


@pytest.fixture
async def api(tmp_path):
    api = Api(tmp_path)
    runner = web.ServerRunner(web.Server(api.handle))
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", 0).start()
    api.url = f"http://127.0.0.1:{runner.addresses[0][1]}"
    yield api
    await runner.cleanup()
