"""Finding the right tool among many, by the words that people use."""

import asyncio
import threading
from types import SimpleNamespace

import pytest

from askfirst.bot.agent.builtin_tools.search import Toolbox
from askfirst.tools.registry import Registry
from askfirst.tools.search import MAX_REQUEST_CHARS, Index
from askfirst.tools.sources.openapi.description import Operation
from providers.tools import Echo, object_of


def tool(name, description, **arguments):
    made = Echo(name, object_of(arguments))
    made.description = description
    return made


SOURCES = {
    "GitForge": [
        tool("GitForge_createIssueComment", "Create an issue comment"),
        tool("GitForge_createIssue", "Create an issue"),
        tool("GitForge_getIssue", "Get an issue"),
        tool("GitForge_updateIssue", "Update an issue", state={"enum": ["open", "closed"]}),
        tool("GitForge_listPulls", "List pull requests"),
        tool("GitForge_deleteSite", "Delete a GitForge Pages site"),
        tool("GitForge_deleteMember", "Delete a member"),
    ],
    "desk": [
        tool("desk_createIssue", "Create an issue"),
        tool("desk_listCafes", "List the cafés\n\nWith their opening hours."),
        tool("desk_opsReport", "The report of ops"),
        tool("desk_paint", "Paint a wall", shade={"enum": ["teal", 5]}),
    ],
}


def found(text, sources=SOURCES):
    return [each.name for each in Index(sources).search(text)]


@pytest.mark.parametrize(
    ("request_text", "best"),
    [
        ("close a GitForge issue", "GitForge_updateIssue"),
        ("raise a desk ticket", "desk_createIssue"),
        ("raise a gitforge ticket", "GitForge_createIssue"),
        ("which PRs are waiting?", "GitForge_listPulls"),
        ("get rid of that member in GitForge", "GitForge_deleteMember"),
        ("commenting", "GitForge_createIssueComment"),
        ("cafe", "desk_listCafes"),
        ("hours", "desk_listCafes"),
        ("teal", "desk_paint"),
        ("create an issue with desk_paint", "desk_paint"),
    ],
)
def test_the_right_tool_comes_first(request_text, best):
    assert found(request_text)[0] == best


@pytest.mark.parametrize(
    "text",
    ["", "the of", '"* OR (', "OPS-142", "ops@desk.example", "https://x.example/ops", "注文"],
)
def test_values_and_words_that_no_tool_has_find_nothing(text):
    assert found(text) == []


def test_a_tool_is_found_once():
    assert found("desk_paint a wall").count("desk_paint") == 1


def test_no_tools_can_be_searched():
    assert found("anything", {"empty": []}) == []


def test_only_the_start_of_a_long_request_is_read():
    assert found("x" * MAX_REQUEST_CHARS + " teal") == []


@pytest.mark.parametrize(
    ("request_text", "best"),
    [("remove a pet", "DELETE"), ("add a pet", "POST"), ("rename a pet", "PUT")],
)
def test_an_operation_is_found_by_its_method_and_path(request_text, best):
    routes = {"GET": "/pets", "POST": "/pets", "PUT": "/pets/{id}", "DELETE": "/pets/{id}"}
    tools = [tool(f"op{number}", "") for number in range(len(routes))]
    for each, (method, path) in zip(tools, routes.items(), strict=True):
        each.keywords = Operation(method, path, {}, [], has_own_server=False).keywords
    assert found(request_text, {"api": tools})[0] == f"op{list(routes).index(best)}"


async def test_many_tools_are_searched_off_the_event_loop():
    toolbox, threads = Toolbox(SimpleNamespace(tools=Registry(SOURCES))), set()

    def may_use(_):
        threads.add(threading.current_thread())
        return True

    await asyncio.gather(toolbox.found(may_use, "issue"), toolbox.shown(may_use, "issue", [], 8))
    assert threads
    assert threading.current_thread() not in threads


async def test_a_search_follows_a_change_of_tools():
    tools = Registry(SOURCES)
    toolbox = Toolbox(SimpleNamespace(tools=tools))
    assert await toolbox.found(bool, "teal")
    tools.put("desk", [])
    assert await toolbox.found(bool, "teal") == []
