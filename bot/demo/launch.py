"""Starts the demo: the real bot, local stand-ins for Slack and Gemini, and the web page."""

import json
import logging
import os
import secrets
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from pydantic import SecretStr

from askfirst.bot import app
from askfirst.bot.api.settings import ApiSettings, ClientSettings
from askfirst.bot.config.errors import SettingsError
from askfirst.bot.config.loader import Config, load
from askfirst.bot.demo import personas, script, shop
from askfirst.bot.demo.gemini.server import LocalGemini
from askfirst.bot.demo.inbox import Inbox
from askfirst.bot.demo.loopback import serve
from askfirst.bot.demo.page_server import page_app
from askfirst.bot.demo.page_state import PageState, SkippingClock
from askfirst.bot.demo.slack.server import LocalSlack
from askfirst.bot.demo.slack.workspace import Workspace
from askfirst.bot.demo.words import demo_language
from askfirst.bot.models.settings import NO_PROVIDER, ModelSettings
from askfirst.bot.runtime import logs
from askfirst.bot.runtime.settings import Monitoring
from askfirst.bot.slack.settings import SlackSettings
from askfirst.language import speaking
from askfirst.language.catalogs import Languages, check_code
from askfirst.storage.records import Json
from askfirst.storage.store import Store
from askfirst.tools.registry import Registry

DATABASE = "askfirst.db"
DEFAULT_PORT = 8765
MAX_SUGGESTIONS = 12


@dataclass(frozen=True)
class RunningDemo:
    url: str
    model_note: str
    api_url: str
    api_token: str  # It acts for the requester.
    log_settings: Path  # for `askfirst log --config`, while the demo runs


@asynccontextmanager
async def running_demo(
    path: Path | None, port: int | None, language: str | None = None
) -> AsyncIterator[RunningDemo]:
    """The shop, or an operator's own tools and rules. What the bot stores is temporary."""
    async with AsyncExitStack() as stack:
        folder = Path(stack.enter_context(TemporaryDirectory(prefix="askfirst-demo-")))
        inbox = await stack.enter_async_context(Inbox().serving())
        code = None if language is None else _language_code(language)
        config = _in_language(load(path) if path else _shop_config(folder, inbox, code), code)
        spoken = demo_language(config.settings.language)  # The page keeps it across a reload.
        config.export_variables()
        logs.configure(config.scrub, logging.WARNING)
        workspace, cast = Workspace(), personas.OWN_CAST if path else personas.SHOP_CAST

        def populate() -> None:
            with speaking(spoken):
                personas.populate(workspace, cast, config.settings)

        populate()
        slack = await stack.enter_async_context(LocalSlack(workspace).serving())

        gemini, configured = None, config.settings.model
        if not _has_a_model(config):
            gemini = LocalGemini(partial(script.reply, knows_shop=path is None, language=spoken))
            await stack.enter_async_context(gemini.serving())
        token, channel = secrets.token_hex(24), next(iter(cast.channels))
        config = _with_api(_with_stand_ins(config, folder, slack, gemini), token, channel)
        clock = SkippingClock()

        def reread() -> Config:
            nonlocal config
            read = _in_language(config.reread(), code)
            config = _with_api(_with_stand_ins(read, folder, slack, gemini), token, channel)
            return config

        bot = await stack.enter_async_context(app.running(config, reread=reread, clock=clock))
        _after_reload(bot.store, populate)

        scripted = f"scripted. Set {configured.key_variable} for a real one."
        page_state = PageState(
            slack,
            bot,
            clock,
            inbox=None if path else inbox,
            shop=None if path else folder / shop.FILE,
            model=None if gemini else config.settings.model.name,
            suggestions=lambda: (
                _suggestions(bot.gate.tools) if path else personas.shop_suggestions()
            ),
            language=spoken,
        )
        url = await _serve_page(stack, page_state, port)
        model_note = scripted if gemini else configured.name
        model_note = "none" if configured.provider == NO_PROVIDER else model_note
        assert bot.api_address
        yield RunningDemo(url, model_note, bot.api_address, token, _log_settings(folder, config))


def _after_reload(store: Store, follow: Callable[[], None]) -> None:
    """Settings that were read can still be refused, so this waits for the audit event."""
    usual = store.on_event

    def on_event(event: str) -> None:
        usual(event)
        if event == "reloaded":
            follow()

    store.on_event = on_event


def _log_settings(folder: Path, config: Config) -> Path:
    """Settings that name the demo's database, and none of the operator's sources or secrets."""
    path = folder / "log.toml"
    admins = json.dumps(list(config.settings.admins))
    source = '[sources.shop]\ntype = "shop"'  # settings need one, but `askfirst log` opens none
    path.write_text(f'admins = {admins}\ndatabase = "{DATABASE}"\n\n{source}\n', "utf-8")
    return path


def _has_a_model(config: Config) -> bool:
    model = config.settings.model
    is_keyless = not (model.needs_key or model.vertex)
    return bool(is_keyless or model.api_key or config.environment.get(model.key_variable))


def _shop_config(folder: Path, inbox: Inbox, code: str | None) -> Config:
    with speaking(demo_language(code or "en")):
        path = shop.set_up(folder)
    return load(path, {**os.environ, "DEMO_SMTP_PORT": str(inbox.port)})


def _language_code(typed: str) -> str:
    try:
        return check_code(typed)
    except ValueError as error:
        raise SettingsError(f"--language: {error}.") from None


def _in_language(config: Config, code: str | None) -> Config:
    if code is None:
        return config
    languages = Languages(code, config.languages.own)
    if not languages.find(code):
        raise SettingsError(
            f'--language: There are no messages in "{code}", only in '
            f"{', '.join(languages.codes)}. `askfirst messages {code}` prints a file to translate. "
            "Name its folder as `translations` in your settings, and give those with --config."
        )
    settings = config.settings.model_copy(update={"language": code})
    return replace(config, settings=settings, languages=languages)


def _with_stand_ins(
    config: Config, folder: Path, slack: LocalSlack, gemini: LocalGemini | None
) -> Config:
    """The same settings, but touching neither a real workspace nor the real bot's database."""
    tokens = {"SLACK_BOT_TOKEN": slack.bot_token, "SLACK_APP_TOKEN": slack.app_token}
    changes: Json = {
        "database": folder / DATABASE,
        "monitoring": Monitoring(port=0),
        "slack": SlackSettings(api_url=slack.api_url, mode="socket"),
    }
    if gemini:
        tokens["GEMINI_API_KEY"] = gemini.api_key
        changes["model"] = ModelSettings(base_url=gemini.url)
    config.scrub.add(tokens.values())
    environment = replace(config.environment, values={**config.environment.values, **tokens})
    settings = config.settings.model_copy(update=changes)
    return replace(config, settings=settings, environment=environment)


def _with_api(config: Config, token: str, channel: str) -> Config:
    """On a free port of this machine, with one client. The operator's own tokens do not work."""
    where = {"host": "127.0.0.1", "port": 0, "url": None, "personal_tokens": True}
    api = (config.settings.api or ApiSettings()).model_copy(update=where)
    client = ClientSettings(token=SecretStr(token), user=personas.REQUESTER.id, channel=channel)
    config.scrub.add([token])
    changes = {"api": api, "clients": {"your-agent": client}}
    return replace(config, settings=config.settings.model_copy(update=changes))


async def _serve_page(stack: AsyncExitStack, page_state: PageState, port: int | None) -> str:
    first_choice = DEFAULT_PORT if port is None else port
    try:
        return await stack.enter_async_context(serve(page_app(page_state), first_choice))
    except OSError as error:
        if port is None:
            return await stack.enter_async_context(serve(page_app(page_state)))
        reason = os.strerror(error.errno) if error.errno else error
        raise SettingsError(f"Cannot use port {port}: {reason}. Try another --port.") from None


def _suggestions(tools: Registry) -> list[personas.Suggestion]:
    def example(field: Json) -> Any:
        blanks = {"string": "", "boolean": False, "array": [], "object": {}}
        return field["enum"][0] if "enum" in field else blanks.get(str(field.get("type")), 1)

    suggestions = []
    for tool in [tool for tool in tools if not tool.undoes][:MAX_SUGGESTIONS]:
        fields = tool.schema["properties"]
        arguments = {
            name: example(fields.get(name, {})) for name in tool.schema.get("required", ())
        }
        suggestions.append(personas.Suggestion(tool.name, f"{tool.name} {json.dumps(arguments)}"))
    return suggestions
