import json

import pytest
from oauth_servers import source

from askfirst.bot.config.errors import SettingsError
from askfirst.bot.config.loader import load

OAUTH = {"token_url": "https://login.example/token", "client_id": "a", "client_secret": "sesame-1"}
MCP = 'type = "mcp"\nurl = "https://mcp.example"\n'
API = 'type = "openapi"\nspec = "api.json"\noperations = "*"\n'
MAIL = 'type = "email"\nhost = "smtp.example"\nsender = "bot@example.com"\n'


def loaded(folder, settings, **changes):
    path = folder / "askfirst.toml"
    path.write_text(f'admins = ["UADMIN"]\n{source("it", settings, OAUTH | changes)}')
    return load(path, {})


@pytest.mark.parametrize("settings", [MCP, API, MAIL])
def test_each_type_takes_the_same_table_and_hides_its_secret(tmp_path, settings):
    assert loaded(tmp_path, settings).scrub("sesame-1") == "[secret]"


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"token_url": "http://login.example/token"}, "token_url: OAuth .* in the clear"),
        ({"token_url": "http://localhost.example/token"}, "in the clear"),
        ({"token_url": "http://login.example@127.0.0.1/"}, "a login in it"),
        ({"token_url": "https://login.example:x/"}, "token_url: Port"),
        ({"client_secret": ""}, "client_secret: This cannot be empty"),
        ({"scopes": "a"}, "Did you mean `scope`"),
    ],
)
def test_a_wrong_table_is_explained(tmp_path, changes, message):
    with pytest.raises(SettingsError, match=message):
        loaded(tmp_path, MCP, **changes)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        (MCP.replace("https", "http"), "in the clear"),
        (MCP + 'headers = { authorization = "x" }', "out of `headers`"),
        ('type = "mcp"\ncommand = "server"', "`oauth` has no effect with `command`"),
        (API + 'base_url = "http://api.example"', "in the clear"),
        (API + 'auth = { bearer = "x" }', "Keep one"),
        (API + 'headers = { Authorization = "x" }', "out of `headers`"),
        (MAIL + 'security = "none"', "token would travel in the clear"),
        (MAIL + 'username = "a"\npassword = "b"', "either `password` or `oauth`"),
    ],
)
def test_what_does_not_go_with_oauth_is_refused(tmp_path, settings, message):
    with pytest.raises(SettingsError, match=message):
        loaded(tmp_path, settings)


async def test_a_description_cannot_send_the_token_over_plain_http(tmp_path, issuer):
    description = {"openapi": "3.0.3", "servers": [{"url": "http://api.example"}], "paths": {}}
    (tmp_path / "api.json").write_text(json.dumps(description))
    with pytest.raises(SettingsError, match="in the clear"):
        async with loaded(tmp_path, API, **issuer.table()).open_tools():
            pass


@pytest.mark.parametrize("key", ["token_url", "client_secret", "scope"])
def test_a_key_outside_the_oauth_table_is_sent_there(tmp_path, key):
    with pytest.raises(SettingsError, match=rf"{key}: .* under \[sources\.it\.oauth\]"):
        loaded(tmp_path, f'{API}{key} = "x"')
