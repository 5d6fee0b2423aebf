"""Getting a token, and keeping it fresh."""

import asyncio
import socket

import httpx2
import pytest
from aiohttp import web
from oauth_servers import SECRET

from askfirst.bot.runtime.redaction import Redactor
from askfirst.sources import OAuthClient, OAuthSettings, SourceUnavailable
from askfirst.tools.tool import ToolError
from world import until

URL = "http://127.0.0.1:1"  # only for a mock transport


def client_of(issuer, timeout=60, **changes):
    return OAuthClient(OAuthSettings(**issuer.table(**changes)), Redactor(), timeout)


async def failure_of(client):
    with pytest.raises(ToolError) as error:
        await client.token()
    return str(error.value)


def http_with(client, status, seen):
    def answer(request):
        seen.append(request.headers.get("Authorization"))
        return httpx2.Response(status)

    auth = client.auth(URL, may_resend=lambda request: request.method == "GET")
    return httpx2.AsyncClient(auth=auth, transport=httpx2.MockTransport(answer))


@pytest.mark.parametrize("place", ["body", "basic"])
async def test_a_secret_with_awkward_characters_arrives_whole(issuer, place):
    issuer.client_auth = place
    assert issuer.accepts(await client_of(issuer, client_auth=place).token())


async def test_audience_and_resource_are_sent_only_if_set(issuer):
    await client_of(issuer, audience="https://a.example").token()
    await client_of(issuer, resource="urn:b").token()
    sent = [(form.get("audience"), form.get("resource")) for form in issuer.forms]
    assert sent == [("https://a.example", None), (None, "urn:b")]


async def test_many_callers_share_one_request_even_if_the_first_is_cancelled(issuer):
    client = client_of(issuer)
    first, *others = [asyncio.create_task(client.token()) for _ in range(50)]
    await asyncio.sleep(0)
    first.cancel()
    assert set(await asyncio.gather(*others)) == {issuer.tokens[0]}
    assert len(issuer.forms) == 1


async def test_many_callers_share_one_failure(issuer):
    issuer.goes_down()
    client = client_of(issuer)
    await asyncio.gather(*(failure_of(client) for _ in range(50)))
    assert len(issuer.forms) == 1


async def test_a_token_is_refreshed_before_it_expires_and_nobody_waits(issuer):
    client = client_of(issuer)
    old = await client.token()
    issuer.now = 3400
    assert await client.token() == old
    await until(lambda: len(issuer.tokens) == 2)


async def test_an_idle_source_refreshes_by_itself(issuer):
    issuer.lifetime = 1
    client = client_of(issuer)
    await client.token()
    task = asyncio.create_task(client.keep_fresh())
    issuer.now = 0.8
    await until(lambda: len(issuer.tokens) == 2)
    task.cancel()


async def test_the_old_token_serves_through_an_outage_until_it_expires(issuer):
    client = client_of(issuer)
    old = await client.token()
    task = asyncio.create_task(client.keep_fresh())
    issuer.goes_down()
    issuer.now = 3400
    await client.token()
    await until(lambda: client._failure)
    assert [await client.token() for _ in range(3)] == [old] * 3
    assert len(issuer.forms) == 2
    assert not task.done()

    issuer.now = 3590
    assert "503" in await failure_of(client)
    with pytest.raises(SourceUnavailable):
        await task


@pytest.mark.parametrize(
    ("expires_in", "seconds"),
    [("3599", 3599), (None, 300), (0, 300), ("soon", 300), ("nan", 300), (10**12, 86_400)],
)
async def test_any_lifetime_is_understood(issuer, expires_in, seconds):
    issuer.answers({"access_token": "abcdefgh", "expires_in": expires_in})
    client = client_of(issuer)
    await client.token()
    issuer.now = seconds - 31
    assert client.has_token
    issuer.now = seconds - 29
    assert not client.has_token


async def test_a_late_refusal_of_an_old_token_leaves_the_new_one(issuer):
    client = client_of(issuer)
    client.discard(old := await client.token())
    new = await client.token()
    client.discard(old)
    assert await client.token() == new


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"client_secret": "another"}, "invalid_client. Check `client_id`, `client_secret`"),
        ({"client_auth": "basic"}, "`client_auth`"),
        ({"scope": "everything"}, "invalid_scope. Check `scope`."),
        ({"ca_file": "missing.pem"}, "cannot load `ca_file`"),
    ],
)
async def test_a_wrong_setting_is_named(issuer, changes, cause):
    assert cause in await failure_of(client_of(issuer, **changes))


@pytest.mark.parametrize(
    ("body", "status", "cause"),
    [
        ("access_token=hidden-one", 200, "not JSON"),
        ("<html>", 404, "404, but not JSON"),
        ("[" * 50_000, 200, "not JSON"),
        ("x" * 200_000, 200, "over 100 kB"),
        ("Slow down", 429, "down or busy"),
        ({"token": "hidden-one"}, 200, "no `access_token`"),
        ({"access_token": "hidden-one"}, 400, "answered 400"),
        ({"access_token": "hidden-one\r\nX: y"}, 200, "does not fit a header"),
        ({"access_token": ["hidden-one"]}, 200, "does not fit a header"),
        ({"access_token": "hidden-one", "token_type": "DPoP"}, 200, "Only bearer"),
        ({"error": "odd", "error_description": "AADSTS1: No.\r\nTrace ID: 7"}, 200, "AADSTS1: No."),
    ],
    ids=lambda value: str(value)[:20],
)
async def test_a_bad_reply_is_named_and_not_quoted(issuer, body, status, cause):
    issuer.answers(body, status)
    message = await failure_of(client_of(issuer))
    assert cause in message
    assert "hidden-one" not in message


@pytest.mark.parametrize("place", ["body", "basic"])
async def test_an_echo_of_the_secret_as_it_was_sent_is_removed(issuer, place):
    async def echo(request):
        sent = request.headers.get("Authorization") or (await request.text()).rpartition("&")[2]
        return web.json_response({"error": "no", "error_description": sent}, status=400)

    issuer.answer = echo
    assert (await failure_of(client_of(issuer, client_auth=place))).endswith("[secret].")


async def test_a_redirect_is_not_followed(issuer):
    issuer.answers("", 307, Location=issuer.url)
    assert "redirect (307)" in await failure_of(client_of(issuer))
    assert len(issuer.forms) == 1


async def test_an_endpoint_that_is_closed_or_silent_is_named(issuer):
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{silent.getsockname()[1]}/token"
        assert "cannot reach 127.0.0.1" in await failure_of(client_of(issuer, token_url=url))
        silent.listen()
        assert "did not answer" in await failure_of(client_of(issuer, 0.3, token_url=url))


async def test_the_endpoints_certificate_is_checked(issuer, tls, tmp_path):
    runner = web.ServerRunner(web.Server(issuer.handle))
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", 0, ssl_context=tls).start()
    issuer.url = f"https://127.0.0.1:{runner.addresses[0][1]}/token"
    assert "CERTIFICATE_VERIFY_FAILED" in await failure_of(client_of(issuer))
    assert issuer.accepts(await client_of(issuer, ca_file=tmp_path / "ca.pem").token())
    await runner.cleanup()


async def test_another_origin_gets_no_token(issuer):
    async with http_with(client_of(issuer), 200, seen := []) as http:
        for url in ("http://127.0.0.1:2", "http://localhost:1", URL):
            await http.get(url)
    assert seen == [None, None, f"Bearer {issuer.tokens[0]}"]


async def test_a_server_that_refuses_every_token_costs_one_token_a_call(issuer):
    async with http_with(client_of(issuer), 401, []) as http:
        for _ in range(3):
            await http.get(URL)
    assert len(issuer.tokens) == 3


async def test_a_token_that_meets_a_403_is_replaced_once_it_is_a_minute_old(issuer):
    client = client_of(issuer)
    async with http_with(client, 403, seen := []) as http:
        await http.get(URL)
    assert len(seen) == 1
    issuer.now = 61
    await client.token()
    await until(lambda: len(issuer.tokens) == 2)


async def test_a_scope_that_was_silently_left_out_is_a_warning(issuer):
    issuer.answers({"access_token": "abcdefgh", "scope": "read"})
    client = client_of(issuer, scope=["read", "write", "https://a.example/.default"])
    await client.token()
    assert client.warnings() == ["its OAuth token was granted without the scope write."]


def test_the_settings_do_not_print_their_secret():
    settings = OAuthSettings(token_url=URL, client_id="bot", client_secret=SECRET)
    assert SECRET not in f"{settings!r} {settings.model_dump_json()}"
