"""What an operation gives its card: a title, labels, and its request."""

import pytest

from askfirst.tools.sources.openapi.description import FORM
from askfirst.tools.tool import LabelRead

TOOL = '[sources.api.tools.open]\noperation = "POST /*"\n'


def describe(api, summary="Open\nan issue", **more):
    body = api.record("name", "routing_key", "hook")
    operation = api.operation("path owner", "query notify", "query api_key", body=body, **more)
    api.describes({"/{owner}/issues": {"post": operation | {"summary": summary}}})


async def test_the_title_is_the_summary_on_one_line(api):
    describe(api)
    assert (await api.tool()).title == "Open an issue"


async def test_a_title_and_labels_are_set_outside_the_fingerprint(api):
    describe(api)
    tool = await api.tool(f'{TOOL}title = "Report a bug"\nlabels.owner = "who"')
    assert tool.title == "Report a bug"
    assert tool.labels == {"owner": LabelRead("who")}
    assert tool.fingerprint == (await api.tool(TOOL)).fingerprint


async def test_the_statement_is_the_method_the_url_and_the_body(api):
    describe(api)
    text = (await api.tool()).statement({"owner": "a b", "notify": "yes", "name": "Zoë"})
    assert text == f'POST {api.url}/a%20b/issues?notify=yes\n\n{{\n  "name": "Zoë"\n}}'


@pytest.mark.parametrize("media_type", ["application/json", FORM])
@pytest.mark.parametrize("auth", ['bearer = "hush"', 'key = "hush", query = "k"'])
async def test_the_statement_holds_no_credential(api, media_type, auth):
    describe(api, media_type=media_type)
    api.url = api.url.replace("://", "://me:hush@") + "?sig=hush"
    fixed = 'api_key = "hush/1", routing_key = "hush 2", hook = "https://me:hush@example.com"'
    tool = await api.tool(
        f'auth = {{ {auth} }}\nheaders.X-Own = "hush"\n{TOOL}fixed = {{ {fixed} }}'
    )
    text = tool.statement({"owner": "acme"})
    assert "/acme/issues?api_key=[secret]" in text
    assert "hush" not in text


async def test_arguments_that_cannot_be_sent_give_no_statement(api):
    describe(api)
    assert (await api.tool()).statement({"owner": ".."}) == ""
