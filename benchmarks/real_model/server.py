"""The model's server, and a recorder between it and the bot."""

import asyncio
import hashlib
import json
import os
import shutil
import socket
import sys
from contextlib import asynccontextmanager
from pathlib import Path

import httpx2
from aiohttp import web

from askfirst.bot.demo.loopback import serve
from askfirst.tools.settings import is_loopback


@asynccontextmanager
async def llama_server(gguf: Path, template: Path | None, log: Path):
    """Start llama.cpp's server. Its own LLAMA_ARG_* variables apply, such as LLAMA_ARG_THREADS."""
    if not gguf.is_file():
        sys.exit(f"{gguf} is neither a GGUF file nor an address that starts with http.")
    if not shutil.which("llama-server"):
        sys.exit("llama-server is not on the PATH. Install llama.cpp, or give a server's address.")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = ["llama-server", "-m", gguf, "--host", "127.0.0.1", "--port", str(port), "--jinja"]
    command += ["--parallel", "1", "--ctx-size", "8192", "--alias", gguf.stem]
    if template:
        command += ["--chat-template-file", template]
    with log.open("w") as output:
        process = await asyncio.create_subprocess_exec(*command, stdout=output, stderr=output)
    try:
        async with httpx2.AsyncClient(trust_env=False, timeout=None) as client:
            while not await _is_ready(client, f"http://127.0.0.1:{port}/health"):
                if process.returncode is not None:
                    sys.exit(f"llama-server stopped. See {log}.")
                await asyncio.sleep(1)
        yield f"http://127.0.0.1:{port}/v1"
    finally:
        if process.returncode is None:
            process.terminate()
            await process.wait()


async def _is_ready(client, url):
    try:
        return (await client.get(url)).is_success
    except httpx2.TransportError:
        return False


class Recorder:
    """Passes requests on, and keeps each reply. A run resumes by replaying those that it has."""

    def __init__(self, upstream, folder):
        self._upstream, self._folder = upstream.rstrip("/"), folder
        self.idle = asyncio.Event()
        self.idle.set()
        self.on_request = lambda: None
        self.replies, self.offered = [], []
        self.failure = None  # why the server could not be reached

    @asynccontextmanager
    async def serving(self):
        self._folder.mkdir(parents=True, exist_ok=True)
        app = web.Application(client_max_size=2**24)
        app.router.add_post("/chat/completions", self._handle)
        key = os.environ.get("BENCH_MODEL_KEY")
        self._client = httpx2.AsyncClient(
            base_url=self._upstream,
            headers={"Authorization": f"Bearer {key}"} if key else {},
            timeout=None,
            trust_env=not is_loopback(self._upstream),
        )
        async with self._client, serve(app) as self.url:
            yield self

    async def first_model(self):
        try:
            return (await self._client.get("/models")).raise_for_status().json()["data"][0]["id"]
        except (httpx2.HTTPError, ValueError, LookupError) as error:
            sys.exit(f"Cannot list the models at {self._upstream}: {error}")

    async def _handle(self, request):
        self.on_request()
        body = await request.json()
        self.offered = [tool["function"]["name"] for tool in body.get("tools", ())] or self.offered
        path = self._folder / hashlib.sha256(await request.read()).hexdigest()
        if not path.exists():
            self.idle.clear()
            try:
                response = await self._client.post("/chat/completions", json=body)
                if response.status_code not in (200, 400, 500):  # not about this one request
                    response.raise_for_status()
                part = path.with_suffix(".part")
                part.write_text(json.dumps([response.status_code, response.json()]))
                part.rename(path)
            except (httpx2.HTTPError, ValueError) as error:
                self.failure = repr(error)
                return web.Response(status=404)
            finally:
                self.idle.set()
        status, reply = json.loads(path.read_text())
        choice = (reply.get("choices") or [{}])[0]
        self.replies.append(choice.get("message") or reply)
        return web.json_response(reply, status=status)
