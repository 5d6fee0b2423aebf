import json
import re
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

import yaml

from askfirst.bot.demo.slack.web_api import WebApi
from askfirst.bot.demo.slack.workspace import Workspace
from askfirst.bot.slack import api, files, listeners
from askfirst.bot.slack.manifest import creation_link, manifest

SHIPPED = yaml.safe_load((Path(__file__).parents[3] / "app_manifest.yml").read_text())
EVENT_SCOPES = {"app_mention": "app_mentions:read", "message.im": "im:history"}


def test_the_shipped_manifest_is_the_one_that_init_links_to():
    (linked,) = parse_qs(urlsplit(creation_link()).query)["manifest_json"]
    assert json.loads(linked) == SHIPPED


def test_it_has_exactly_the_scopes_that_the_code_uses():
    source = Path(api.__file__).read_text() + Path(files.__file__).read_text()
    called = set(re.findall(r'\.(?:call|_pages)\(\s*"([\w.]+)"', source))
    methods = WebApi(Workspace(), set()).methods
    needed = {
        scope.format(kind)
        for method in called - {"apps.connections.open"}
        if (scope := methods[method][0])
        for kind in ("channels", "groups", "im", "mpim")
    }
    needed -= {"im:read"}  # a direct message's members are never looked up
    needed |= {"commands", "users:read.email", *EVENT_SCOPES.values()}
    assert set(SHIPPED["oauth_config"]["scopes"]["bot"]) == needed


def test_it_subscribes_to_exactly_the_events_that_the_code_listens_for():
    heard = re.findall(r'(?:case|\|) "(\w+)"', Path(listeners.__file__).read_text())
    subscribed = manifest(agent=True)["settings"]["event_subscriptions"]["bot_events"]
    assert {name.split(".")[0] for name in subscribed} == set(heard)


def test_it_turns_on_what_clicks_and_direct_messages_need():
    home = SHIPPED["features"]["app_home"]
    assert home["messages_tab_enabled"]
    assert not home["messages_tab_read_only_enabled"]
    assert SHIPPED["settings"]["interactivity"]["is_enabled"]
    assert SHIPPED["settings"]["socket_mode_enabled"]
    assert len(SHIPPED["display_information"]["description"]) <= 140


def test_for_http_events_clicks_and_the_command_all_get_the_address():
    made = manifest("https://bot.example.com/slack/events")
    assert json.dumps(made).count("https://bot.example.com/slack/events") == 3
    assert not made["settings"]["socket_mode_enabled"]
