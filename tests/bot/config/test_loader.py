import asyncio

import pytest

from askfirst.bot.config.errors import SettingsError
from askfirst.bot.config.loader import load

SETTINGS = """admins = ["U0123"]

[model]
instructions = \"""Größe
matters\"""

[roles]
finance = ["U0456", "S0789"]

[sources.mine]
type = "python"
path = "tools.py"

[[rules]]
tools = ["ping"]
approvers = ["finance"]

[[rules]]
tools = ["p*"]
expires = "90m"
"""
ENV = "SLACK_BOT_TOKEN=xoxb-1\nSLACK_APP_TOKEN=xapp-2\nGEMINI_API_KEY=key-three\n"
TOOLS = 'from askfirst import read_tool\n\n@read_tool\ndef ping() -> str:\n    """Größe."""\n'


def tools_of(config):
    async def opened():
        async with config.open_tools() as tools:
            return list(tools)

    return asyncio.run(opened())


@pytest.fixture
def read(tmp_path):
    def read(settings=SETTINGS, env=ENV, tools=TOOLS, saved=str.encode, process=None):
        for name, text in (("askfirst.toml", settings), (".env", env), ("tools.py", tools)):
            (tmp_path / name).write_bytes(saved(text))
        config = load(tmp_path / "askfirst.toml", process or {})
        return (
            config.settings.model_dump(),
            config.environment.slack(config.settings),
            config.environment.model_key(config.settings.model),
            [(tool.description, tool.fingerprint) for tool in tools_of(config)],
        )

    return read


def test_a_clean_file(read, tmp_path):
    settings, slack, key, _ = read()
    assert settings["database"] == tmp_path / "askfirst.db"
    assert settings["rules"][1]["expires"] == 5_400
    assert (slack.bot_token, slack.app_token, key) == ("xoxb-1", "xapp-2", "key-three")


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: text.replace("\n", "\r").encode(),
        lambda text: text.replace("\n", "\r\n").encode("utf-16"),
        lambda text: text.encode("utf-16-be"),
        lambda text: text.encode("utf-16-le"),
    ],
)
def test_however_the_files_were_saved_they_read_the_same(read, saved):
    assert read(saved=saved) == read()


@pytest.mark.parametrize(
    "env",
    [
        "export SLACK_BOT_TOKEN=\"xoxb-1\"\nexport SLACK_APP_TOKEN='xapp-2'\n"
        "GEMINI_API_KEY=key-three",
        '  SLACK_BOT_TOKEN = xoxb-1  \n\n# note\nSLACK_APP_TOKEN=" xapp-2 "\n'
        "GEMINI_API_KEY=key-three # x",
    ],
)
def test_however_env_was_typed_it_reads_the_same(read, env):
    assert read(env=env) == read()


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ('["U0123"]', '"U0123"'),
        ('["U0123"]', '[" U0123 "]'),
        ('["U0123"]', '["${ADMIN}"]'),
        ('["U0456", "S0789"]', '"U0456, S0789"'),
        ('["ping"]', '"ping"'),
        ('"python"', '"python "'),
        ('"90m"', '"1h 30min"'),
    ],
)
def test_forgivable_spellings_read_the_same(read, old, new):
    assert read(SETTINGS.replace(old, new), ENV + "ADMIN=U0123") == read()


def test_the_environment_wins_over_the_file_and_http_needs_no_app_token(read):
    assert read(process={"SLACK_BOT_TOKEN": '"xoxb-9"'})[1].bot_token == "xoxb-9"
    slack = read(env=ENV.replace("SLACK_APP_TOKEN=xapp-2", "SLACK_SIGNING_SECRET=abc"))[1]
    assert (slack.app_token, slack.signing_secret) == (None, "abc")


@pytest.mark.parametrize(
    ("old", "new", "place", "fix"),
    [
        ("admins", "admin", "line 1: admin:", "Did you mean `admins`?"),
        ("path =", "paht =", "line 12: sources.mine.paht:", "Did you mean `path`?"),
        ("expires", "expiers", "line 20: rules[2].expiers:", "Did you mean `expires`?"),
        ("[model]", "[modle]", "line 3: modle:", "Did you mean `model`?"),
        ('"python"', '"pyton"', "line 10: sources.mine:", "Did you mean `python`?"),
        ('type = "python"', "", "line 10: sources.mine:", "needs a `type`"),
        ('"U0123"', '"@dana"', "line 1: admins[1]:", "Copy member ID"),
        ('"U0456"', '"dana"', "line 8: roles.finance[1]:", "Copy member ID"),
        ('["finance"]', '["@dana"]', "line 16: rules[1].approvers:", "Copy member ID"),
        ('["finance"]', '["finanse"]', "line 16: rules[1].approvers:", "Did you mean `finance`?"),
        ('"tools.py"', '"${NOPE}"', "line 12: sources.mine.path:", "NOPE is not set"),
        ('"tools.py"', '"tool.py"', "line 10: sources.mine:", "Did you mean `tools.py`?"),
        ('"tools.py"', "tools.py", "line 12:", "Text needs quotes"),
        ('"tools.py"', "“tools.py”", "line 12:", "curly quotes"),
        ('"tools.py"', '"C:\\Users\\tools.py"', "line 12:", "Windows path"),
        ('"90m"', '"soon"', "line 20: rules[2].expires:", 'like "90s"'),
        ('["U0123"]', "[]", "line 1: admins:", "cannot be empty"),
        ('admins = ["U0123"]', "", "askfirst.toml: admins:", "Add admins ="),
        ('admins = ["U0123"]\n\n[model]', '\n[model]\nadmins = "U0123"', "line 3:", "at the top"),
        ("[model]", '[model]\nsecret_key = "abc"', "line 4: model.secret_key:", "Put them in .env"),
        ("[model]", '[model]\ntool_choice = "pong"', "line 4: model.tool_choice:", "`ping`"),
        (
            'expires = "90m"',
            'when = "args.a > 1 and true"',
            "line 20: rules[2].when:",
            "&& for and",
        ),
        ('expires = "90m"', 'when = "amount > 1"', "line 20: rules[2].when:", "`args.amount`"),
        ('expires = "90m"', "when = \"args.a.endswith('x')\"", "rules[2].when:", "`endsWith`"),
        ('expires = "90m"', 'channels = ["#ops"]', "line 20: rules[2].channels[1]:", "C0123ABCD"),
        ('expires = "90m"', "quorum = 0", "line 20: rules[2].quorum:", "a number from 1"),
        ('expires = "90m"', "quorum = true", "line 20: rules[2].quorum:", "a number from 1"),
        ('expires = "90m"', "quorum = { leeds = 1 }", "line 20: rules[2].quorum:", "[roles]"),
        ('expires = "90m"', 'cap = { max = 1, perod = "1h" }', "line 20: rules[2].cap", "`period`"),
        ('tools = ["p*"]', 'action = "allow"', "line 18: rules[2]:", "`expires` has no effect"),
    ],
)
def test_a_mistake_gets_one_message_with_the_file_the_place_and_the_fix(read, old, new, place, fix):
    with pytest.raises(SettingsError) as raised:
        read(SETTINGS.replace(old, new, 1))
    (message,) = str(raised.value).splitlines()
    assert "askfirst.toml" in message
    assert place in message
    assert fix in message


@pytest.mark.parametrize(
    ("env", "expected"),
    [
        ("SLACK_BOT_TOKEN=xapp-secret\nSLACK_APP_TOKEN=xoxb-secret", r"\.env, line 1: .* swapped"),
        ("\nSLACK_BOT_TOKEN=xoxp-secret", r"\.env, line 2: .* should start with xoxb-"),
        ("SLACK_BOT_TOKEN=“xoxb-secret”", r"\.env, line 1: .* curly quote"),
        ("A=1\n\nSLACK_BOT_TOKEN: xoxb-secret", r"\.env, line 3: write NAME=value"),
        ('SLACK_BOT_TOKEN="xoxb-secret', r"\.env, line 1: .* close any quotes"),
        ("SLACK_BOT_TOKN=xoxb-secret", "not set.* misspelt there as `SLACK_BOT_TOKN`"),
        (ENV.replace("key-three", ""), "GEMINI_API_KEY is not set"),
    ],
)
def test_a_mistake_in_env_is_placed_and_its_value_is_not_shown(read, env, expected):
    with pytest.raises(SettingsError, match=expected) as raised:
        read(env=env)
    assert "-secret" not in str(raised.value)


@pytest.mark.parametrize(
    ("tools", "expected"),
    [
        ("\nimport not_installed", r"tools\.py, line 2: ModuleNotFoundError.*pip install"),
        ("def broken(:", r"tools\.py, line 1: "),
        ("import os\nos.environ['NOT_THERE']", r"tools\.py, line 2: KeyError.* in \.env"),
        ("from askfirst import tool", "It offers: .*read_tool"),
        ("raise SystemExit('key-three')", r"line 1: SystemExit: \[secret\]"),
        ("x = 1", "has no tools"),
        (TOOLS.replace('"""Größe."""', "pass"), r"tools\.py, line 3: ping needs a docstring"),
        (TOOLS + "def ping(): ...", r"line 6: a tool called `ping` is defined above"),
    ],
)
def test_a_tool_file_that_fails_to_import_is_explained(read, tools, expected):
    with pytest.raises(SettingsError, match=expected):
        read(tools=tools)


def test_a_file_in_a_windows_code_page_is_not_guessed_at(read):
    with pytest.raises(SettingsError, match="line 4 is not UTF-8 text"):
        read(saved=lambda text: text.encode("cp1252"))


def test_a_utf_16_file_that_is_cut_short_says_so(read):
    with pytest.raises(SettingsError, match="is not UTF-16 text"):
        read(saved=lambda text: text.encode("utf-16")[:-1])


def test_a_tool_file_can_import_its_neighbours_and_postpone_its_annotations(read, tmp_path):
    (tmp_path / "neighbour_of_tools.py").write_text("from decimal import Decimal as Money")
    head = "from __future__ import annotations\nfrom neighbour_of_tools import Money\n"
    assert read(tools=head + TOOLS.replace("ping()", "ping(cost: Money)"))[3][0][0] == "Größe."


def test_a_port_that_cannot_exist_is_refused(read):
    with pytest.raises(SettingsError, match=r"line 4: model\.base_url: Port numbers go up to"):
        read(SETTINGS.replace("[model]", '[model]\nbase_url = "http://127.0.0.1:114344/v1"'))


def test_a_mistyped_count_of_tokens_is_not_taken_for_a_secret(read):
    with pytest.raises(SettingsError, match="Did you mean `max_output_tokens`"):
        read(SETTINGS.replace("[model]", "[model]\nmax_tokens = 500"))


def test_of_thousands_of_mistakes_the_first_are_named_and_the_rest_counted(read):
    table = '[schedules.s{}]\ncron = "0 99 * * *"\nuser = "U0123"\ntool = "ping"\n'
    with pytest.raises(SettingsError) as refusal:
        read(SETTINGS + "".join(map(table.format, range(2_000))))
    *_, last_named, rest = str(refusal.value).splitlines()
    assert "line 218: schedules.s49.cron" in last_named
    assert rest == "And 1,950 more."
