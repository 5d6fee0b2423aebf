"""Source types from other packages: the example in CONTRIBUTING.md, and broken ones."""

import asyncio
import subprocess
import sys
from dataclasses import dataclass
from importlib.metadata import EntryPoints

import pytest
from aiohttp import web
from pydantic import SecretStr

from askfirst.bot.config.errors import SettingsError
from askfirst.bot.config.loader import load
from askfirst.bot.demo.gemini.server import call
from askfirst.sources import Source, SourceSettings
from askfirst.tools.sources import plugins, supervisor
from manual import examples
from world import until, words

PROJECT, SETTINGS = examples("CONTRIBUTING.md", "toml", "A source type")
(MODULE,) = examples("CONTRIBUTING.md", "python", "A source type")
TOKEN = "open-sesame"


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """A folder into which pip has installed the example."""
    package, site = tmp_path_factory.mktemp("package"), tmp_path_factory.mktemp("site")
    (package / "pyproject.toml").write_text(PROJECT)
    (package / "askfirst_helpdesk.py").write_text(MODULE)
    offline = ["--no-index", "--no-deps", "--no-build-isolation", "--disable-pip-version-check"]
    pip = [sys.executable, "-m", "pip", "install", "--quiet", *offline]
    subprocess.run([*pip, "--target", site, package], check=True)
    return site


class Desk:
    """The help desk that the example talks to."""

    def __init__(self):
        self.ticket = {"subject": "Printer", "status": "open"}
        self.token, self.is_up, self.url = TOKEN, True, ""

    async def handle(self, request):
        if request.path == "/health":
            return web.json_response({}, status=200 if self.is_up else 503)
        if (given := request.headers["Authorization"]) != f"Bearer {self.token}":
            return web.Response(status=401, text=f"{given} has expired")
        if (request.method, request.path) == ("POST", "/tickets/7/close"):
            self.ticket["status"] = "closed"
        return web.json_response(self.ticket)

    @property
    def settings(self):
        return SETTINGS.replace("https://desk.example.com", self.url)


@pytest.fixture
async def desk(site, monkeypatch, tmp_path):
    monkeypatch.syspath_prepend(site)
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    monkeypatch.setenv("DESK_LOGIN", TOKEN)  # so that it is unset again after a reload exports it
    (tmp_path / ".env").write_text(f"DESK_LOGIN={TOKEN}")
    desk = Desk()
    runner = web.ServerRunner(web.Server(desk.handle))
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", 0).start()
    desk.url = f"http://127.0.0.1:{runner.addresses[0][1]}"
    yield desk
    await runner.cleanup()


async def test_the_example_reads_at_once_and_writes_after_a_click(desk, world):
    await world.start(desk.settings)
    await world.rita.asks("ticket 7?", call("desk_get_ticket", number=7))
    assert world.result == {"output": {"subject": "Printer", "status": "open"}}
    card = await world.rita.proposes(call("desk_close_ticket", number=7))
    assert "status: open → closed" in words(card)
    assert desk.ticket["status"] == "open"
    await world.admin.clicks(card, "Approve")
    assert desk.ticket["status"] == "closed"
    assert world.states == ["done", "done"]


async def test_its_secret_does_not_reach_the_model(desk, world):
    desk.token = "another"
    await world.start(desk.settings)
    await world.rita.asks("ticket 7?", call("desk_get_ticket", number=7))
    assert "Bearer [secret] has expired" in world.result["error"]


async def test_it_is_down_until_its_system_answers(desk, world):
    desk.is_up = False
    await world.start(desk.settings)
    assert "Cannot reach the help desk" in await world.admin.runs("status")
    desk.is_up = True
    await until(lambda: world.tools.get("desk_get_ticket"))
    assert "is down" not in await world.admin.runs("status")


async def test_a_reload_adds_it(desk, world):
    await world.start()
    world.configure(desk.settings)
    await world.admin.runs("reload")
    await world.rita.asks("ticket 7?", call("desk_get_ticket", number=7))
    assert world.result["output"]["subject"] == "Printer"


async def test_an_approval_does_not_outlive_a_change_of_address(desk, world):
    await world.start(desk.settings)
    card = await world.rita.proposes(call("desk_close_ticket", number=7))
    await world.start(desk.settings.replace("127.0.0.1", "localhost"))
    await world.admin.clicks(card, "Approve")
    assert desk.ticket["status"] == "open"


async def test_doctor_runs_its_check(desk, world, site):
    desk.token = "another"
    world.configure(desk.settings)
    _, output = await world.command("doctor", PYTHONPATH=str(site))
    assert "FAIL Source desk: The help desk answered 401: Bearer [secret] has expired" in output


def error_in(folder, sources):
    (folder / "askfirst.toml").write_text(f'admins = ["U0123"]\n{sources}')

    async def start():
        async with load(folder / "askfirst.toml", {}).open_tools():
            pass

    with pytest.raises(SettingsError) as raised:
        asyncio.run(start())
    return str(raised.value)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("https://", "", "line 4: sources.desk.url: Write a whole address"),
        ("token =", "tokens =", "line 5: sources.desk.tokens: There is no such key. Did you mean"),
        ("token =", "# token =", "line 2: sources.desk.token: This is required"),
        ('"helpdesk"', '"helpdsk"', "mcp, openapi, python, shop, sql. Did you mean `helpdesk`?"),
        ('"helpdesk"', '"jira"', "Install the package that provides it."),
    ],
)
def test_a_mistake_in_its_settings_is_placed(site, monkeypatch, tmp_path, old, new, message):
    monkeypatch.syspath_prepend(site)
    (tmp_path / ".env").write_text(f"DESK_LOGIN={TOKEN}")
    assert message in error_in(tmp_path, SETTINGS.replace(old, new))


def install(folder, monkeypatch, type_name, code=""):
    """Write a package's files as pip would leave them."""
    metadata = folder / "acme-1.dist-info"
    metadata.mkdir()
    (metadata / "METADATA").write_text("Name: acme\nVersion: 1")
    (metadata / "entry_points.txt").write_text(f"[askfirst.sources]\n{type_name} = acme:Acme")
    (folder / "acme.py").write_text(f"from askfirst.sources import *\n{code}")
    monkeypatch.syspath_prepend(folder)
    monkeypatch.delitem(sys.modules, "acme", raising=False)


ACME = "class Acme(Source):\n settings_class = SourceSettings\n "
RUNS = ACME + "async def run(self, publish): "


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("import nowhere", "(acme:Acme, from acme) failed to import. ModuleNotFoundError"),
        ("", "has no attribute 'Acme'"),
        ("class Acme: ...", "must be a subclass of askfirst.sources.Source"),
        ("class Acme(Source): ...", "must set `settings_class`"),
        (ACME, "must define `async def run"),
        (ACME + "def run(self, publish): ...", "must define `async def run"),
        (RUNS + "return []", "without calling `publish`"),
        (RUNS + "publish([len])", "not a tool"),
        (RUNS + "...\n def __init__(self): ...", "raised TypeError"),
        (RUNS + "publish([])\n def __init__(self, *_): ...", "must call `super().__init__"),
        (RUNS + "publish([])\n def check(self): ...", "must define `check` with `async def`"),
        (RUNS + "publish([])\n def warnings(self): ...", "must define `warnings` with `async def`"),
        (RUNS + "publish(len)", "takes a list of tools"),
        (RUNS + "self.read_tool(timout=3)", "no option `timout`. It has: title, labels, "),
        (RUNS + "self.write_tool(open_world=True)", "@write_tool has no option `open_world`"),
        (RUNS + "self.read_tool('name')", "goes directly above a function"),
    ],
)
def test_a_broken_plugin_is_explained(tmp_path, monkeypatch, code, message):
    install(tmp_path, monkeypatch, "acme", code)
    error = error_in(tmp_path, '[sources.a]\ntype = "acme"')
    assert "line 2: sources.a: " in error
    assert message in error


def test_two_packages_cannot_provide_one_type(tmp_path, monkeypatch):
    install(tmp_path, monkeypatch, "shop")
    error = error_in(tmp_path, '[sources.a]\ntype = "shop"')
    assert 'acme and askfirst each provide the type "shop"' in error


def test_an_installation_without_entry_points_says_to_reinstall(tmp_path, monkeypatch):
    monkeypatch.setattr(plugins, "entry_points", lambda group: EntryPoints())
    assert "pip install -e ." in error_in(tmp_path, '[sources.a]\ntype = "shop"')


def test_a_type_that_is_not_configured_is_not_imported(tmp_path):
    (tmp_path / "a.toml").write_text('admins = ["U0123"]\n[sources.a]\ntype = "shop"')
    code = (
        "import sys, pathlib; from askfirst.bot.config.loader import load;"
        "load(pathlib.Path('a.toml'));"
        "print(sys.modules.keys() & {'sqlalchemy', 'sqlglot', 'mcp', 'aiosmtplib'})"
    )
    assert subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path) == b"set()\n"


def test_secrets_are_found_at_any_depth():
    @dataclass
    class Login:
        password: SecretStr

    class Nested(SourceSettings):
        keys: dict[str, list[Login]]

    settings = Nested(type="nested", keys={"eu": [{"password": "one"}, {"password": "two"}]})
    assert list(settings.secrets()) == ["one", "two"]


def test_the_order_of_a_set_in_the_settings_does_not_change_a_fingerprint():
    class Queues(SourceSettings):
        ids: set[int]

    class Desk(Source):
        async def run(self, publish): ...

    def close() -> None:
        """Close a ticket."""

    one, other = (Queues(type="desk", ids=ids) for ids in ([0, 8], [8, 0]))
    assert list(one.ids) != list(other.ids)  # as with strings, from one process to the next
    first, second = (Desk("desk", settings, str).write_tool(close) for settings in (one, other))
    assert first.fingerprint == second.fingerprint


async def test_a_slow_source_counts_as_down_until_it_publishes(monkeypatch):
    monkeypatch.setattr(supervisor, "STARTUP_SECONDS", 0.01)
    ready = asyncio.Event()

    class Slow(Source):
        async def run(self, publish):
            await ready.wait()
            publish([])

    async with supervisor.run_sources([Slow("slow", None, str)]) as (registry, _):
        assert "has not loaded its tools" in registry.down["slow"]
        ready.set()
        await until(lambda: not registry.down)


@pytest.mark.parametrize(
    ("given", "read"), [("Too open.", ["Too open."]), (["A.", "B."], ["A.", "B."]), (None, [])]
)
async def test_one_sentence_in_place_of_a_list_stays_whole(given, read):
    class Terse(Source):
        async def run(self, publish):
            publish([], given)

        async def warnings(self):
            return given

    source = Terse("terse", None, str)
    async with supervisor.run_sources([source]) as (registry, _):
        assert registry.skipped["terse"] == read
    assert await source.warnings() == read
