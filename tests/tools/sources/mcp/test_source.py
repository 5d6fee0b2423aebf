import subprocess
import sys

from askfirst.bot.demo.gemini.server import call
from manual import ROOT, examples
from servers import reserved_port, script
from world import until, words

SERVER = ROOT / "tests/support/mcp_server.py"
STDIO = f'[sources.m]\ntype = "mcp"\ncommand = ["{sys.executable}", "{SERVER}"]\n'


def over_http(port, token="mcp-token-0123"):
    return (
        f'[sources.m]\ntype = "mcp"\nurl = "http://127.0.0.1:{port}/mcp"\nrefresh = 0.1\n'
        f'headers = {{ Authorization = "Bearer {token}" }}\ntrust_annotations = true\n'
    )


async def approved(world, proposal):
    card = await world.rita.proposes(proposal)
    await world.admin.clicks(card, "Approve")
    return card


async def test_the_docs_example_reads_and_branches_a_real_git_repository(world):
    def git(*arguments):
        who = ("-c", "user.name=Test", "-c", "user.email=test@example.com")
        return subprocess.check_output(["git", *who, *arguments], cwd=world.folder, text=True)

    git("init", "-q", "handbook")
    git("-C", "handbook", "commit", "-q", "--allow-empty", "-m", "First words")
    await world.start(examples("docs/mcp.md", "toml")[0])
    await world.rita.proposes(call("repo_git_log", repo_path="handbook"))
    assert "First words" in str(world.result)
    assert "repo_git_reset" not in world.offered
    card = await world.rita.proposes(
        call("repo_git_create_branch", repo_path="handbook", branch_name="fix")
    )
    assert "fix" not in git("-C", "handbook", "branch")
    await world.admin.clicks(card, "Approve")
    assert "fix" in git("-C", "handbook", "branch")


async def test_every_tool_is_a_write_unless_listed_and_the_child_gets_none_of_our_secrets(
    world, monkeypatch
):
    monkeypatch.setenv("PAYROLL_SECRET", "not for children")
    await world.start(STDIO + 'reads = ["environment"]\nexclude = "h*"\nenv = { COLOUR = "teal" }')
    kinds = {tool.name: tool.kind for tool in world.tools.sources["m"]}
    assert kinds.pop("m_environment") == "read"
    assert set(kinds.values()) == {"write"}
    assert sorted(kinds) == ["m_complain", "m_die", "m_learn", "m_notes_add", "m_notes_list"]
    assert "broken: Its schema refers to other.json" in world.tools.skipped["m"][0]
    await world.rita.proposes(call("m_environment"))
    assert world.result["output"]["COLOUR"] == "teal"
    assert "PAYROLL_SECRET" not in world.result["output"]

    for wrong in ({"text": "x" * 21}, {"text": "x", "rank": True}, {"text": "x", "more": 1}, {}):
        assert await world.rita.proposes(call("m_notes_add", **wrong)) is None
    await approved(world, call("m_notes_add", text="hello", rank=2.0))
    assert world.result == {"output": {"text": "1 notes", "notes": ["hello"]}}


async def test_a_death_a_hang_or_an_error_in_a_write_is_unknown_and_the_server_comes_back(world):
    await world.start(STDIO + "timeout = 8")
    assert "0 notes" in words(await approved(world, call("m_complain")))
    old = world.tools.get("m_hang")
    await approved(world, call("m_die"))
    await until(lambda: world.tools.get("m_hang") not in (None, old))
    world.tools.get("m_hang").timeout = 0.3
    await approved(world, call("m_hang"))
    await approved(world, call("m_notes_add", text="back"))
    assert world.states == ["unknown", "unknown", "unknown", "done"]


async def test_a_changed_tool_list_is_followed_and_voids_what_was_shown(world):
    await world.start(STDIO + "trust_errors = true")
    waiting = await world.rita.proposes(call("m_notes_add", text="early"))
    await approved(world, call("m_learn"))
    await world.admin.clicks(waiting, "Approve")
    assert "The tool has changed" in words(waiting)
    assert world.tools.get("m_learnt")
    await approved(world, call("m_complain"))
    assert world.states == ["pending", "done", "failed"]


async def test_an_http_server_that_is_down_takes_only_its_own_tools_and_cards_wait_for_it(world):
    port = reserved_port()
    with script("mcp_server.py", port):
        await world.start(over_http(port))
        await world.rita.proposes(call("m_notes_list"))
        card = await world.rita.proposes(call("m_notes_add", text="later"))
    await until(lambda: world.tools.down)
    await world.admin.clicks(card, "Approve")
    assert "The source m is down" in world.admin.whispers[-1]
    assert "Source m is down" in await world.admin.runs("status")
    await world.rita.asks("hello", "Hello.")
    assert "check_stock" in world.offered
    assert "m_notes_list" not in world.offered
    with script("mcp_server.py", port):
        await until(lambda: not world.tools.down, 60)
        await world.admin.clicks(card, "Approve")
        assert world.states == ["done", "done"]
        assert "mcp-token" not in str(world.gemini.requests)

        await world.start(over_http(port, "wrong-token"))
        assert "HTTP 401" in world.tools.down["m"]


async def test_a_server_that_cannot_start_says_why(world):
    failing = f"""command = ["{sys.executable}", "-c", "exit('no licence file')"]"""
    await world.start(
        f'[sources.a]\ntype = "mcp"\ncommand = "no-such-server --x"\n'
        f'[sources.b]\ntype = "mcp"\n{failing}'
    )
    assert "no program called no-such-server" in world.tools.down["a"]
    await until(lambda: "no licence file" in world.tools.down["b"])
