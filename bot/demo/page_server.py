"""The demo's web server: it serves the page and its state, and performs a persona's actions."""

import asyncio
import base64
import json
import re
from contextlib import suppress
from pathlib import Path

from aiohttp import web
from aiohttp.typedefs import Handler

from askfirst.bot.demo.page_state import PageState
from askfirst.bot.demo.slack.actor import Actor
from askfirst.bot.demo.slack.mentions import encode
from askfirst.bot.demo.slack.server import Unacknowledged
from askfirst.bot.demo.slack.workspace import SlackRefusal, Workspace
from askfirst.bot.demo.words import page_words
from askfirst.bot.slack.manifest import COMMAND
from askfirst.language import Text, local, speaking
from askfirst.storage.records import Json

PAGE = Path(__file__).with_name("page")
POLL_SECONDS = 1.0
MAX_MESSAGE_CHARS = 40_000  # as in Slack
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; "
        "img-src data:; frame-ancestors 'none'; form-action 'none'; base-uri 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


def page_app(page_state: PageState) -> web.Application:
    workspace, language = page_state.slack.workspace, page_state.language

    async def index(request: web.Request) -> web.FileResponse:
        return web.FileResponse(PAGE / "index.html")

    async def catalog(request: web.Request) -> web.Response:
        values = {"language": language.code, "words": page_words(language)}
        module = f"export const {{ language, words }} = {json.dumps(values)};"
        return web.Response(text=module, content_type="text/javascript")

    def problem(words: str, status: int) -> web.Response:
        said = words.in_language(language) if isinstance(words, Text) else words
        return web.json_response({"problem": said}, status=status)

    async def state(request: web.Request) -> web.Response:
        if request.query.get("after") == str(workspace.version):
            with suppress(TimeoutError):
                await asyncio.wait_for(workspace.change(), POLL_SECONDS)
        user_id = request.query.get("as", "")
        user_id = user_id if user_id in workspace.users else next(iter(workspace.users))
        return web.json_response(await page_state.seen_by(user_id))

    async def act(request: web.Request) -> web.Response:
        try:
            body = await request.json()
            actor = Actor(page_state.slack, workspace.users[body["as"]].id)
            return web.json_response(await _act(page_state, actor, body))
        except SlackRefusal as refusal:
            return problem(str(refusal), 400)
        except Unacknowledged:
            return problem(Text("The bot did not answer in time."), 504)
        except (KeyError, TypeError, ValueError, AttributeError):
            return problem(Text("That is out of date. Reload the page."), 400)

    async def download(request: web.Request) -> web.Response:
        if (file := workspace.files.get(request.match_info["id"])) is None:
            raise web.HTTPNotFound
        return web.Response(body=file.data, headers={"Content-Disposition": "attachment"})

    app = web.Application(middlewares=[_own_page_only], client_max_size=80 * 2**20)
    app.router.add_get("/file/{id}", download)
    app.router.add_get("/catalog.js", catalog)
    app.router.add_get("/state", state)
    app.router.add_post("/act", act)
    app.router.add_get("/", index)
    app.router.add_static("/", PAGE)
    return app


@web.middleware
async def _own_page_only(request: web.Request, handler: Handler) -> web.StreamResponse:
    """Another site can make a browser send requests here, even by DNS rebinding."""
    is_local = re.fullmatch(r"(127\.0\.0\.1|localhost)(:\d+)?", request.host)
    is_ours = request.headers.get("Origin") in (None, f"http://{request.host}")
    # A form on another site cannot send JSON, and a script there would need a CORS preflight.
    is_simple_post = request.method != "GET" and request.content_type != "application/json"
    if not is_local or not is_ours or is_simple_post:
        raise web.HTTPForbidden(text="Only the demo's own page can use this server.")
    response = await handler(request)
    response.headers.update(_HEADERS)
    return response


async def _act(page_state: PageState, actor: Actor, body: Json) -> Json:
    workspace = page_state.slack.workspace
    match body["do"]:
        case "say":
            await _say(workspace, actor, body)
        case "click" if "ts" in body:
            await actor.send_action(workspace.find(body["channel"], body["ts"]), body["action"])
        case "click":
            await actor.send_action(body["view"], body["action"])
        case "submit":
            errors = await actor.send_view(body["view"], body["values"])
            with speaking(page_state.language):
                return {"errors": {id_: local(words) for id_, words in errors.items()}}
        case "close":
            actor.close_form(body["view_id"])
        case "home":
            await actor.open_home()
        case "skip":
            page_state.clock.skipped += 13 * 3600
            await page_state.bot.sweep()
            workspace.touch()
        case other:
            raise KeyError(other)
    return {}


async def _say(workspace: Workspace, actor: Actor, body: Json) -> None:
    channel_id = workspace.channels[body["channel"]].id
    typed, thread_ts = body["text"], body.get("thread")
    if len(typed) > MAX_MESSAGE_CHARS:
        raise SlackRefusal(
            Text("A message can be at most {limit:,} characters.", limit=MAX_MESSAGE_CHARS)
        )
    encoded = encode(typed.strip(), workspace)
    if not encoded.startswith("/"):
        files = {name: base64.b64decode(data) for name, data in body.get("files", {}).items()}
        await actor.say(channel_id, encoded, thread_ts, files)
    elif thread_ts:
        raise SlackRefusal(Text("As in Slack, slash commands do not work in threads."))
    elif encoded.split()[0] != COMMAND:
        raise SlackRefusal(Text("There is no such command. Try {command} help.", command=COMMAND))
    else:
        await actor.command(channel_id, encoded)
