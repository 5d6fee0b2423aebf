import socket
import ssl

import pytest
import trustme
from aiosmtpd.smtp import AuthResult

from askfirst import Context
from askfirst.bot.demo.inbox import Inbox
from askfirst.tools.runner import Runner, RunStatus
from askfirst.tools.sources.email.settings import EmailSettings
from askfirst.tools.sources.email.source import EmailSource
from askfirst.tools.tool import InvalidArguments

MAIL = {"to": "ada@example.com", "subject": "Grüße", "body": "Line one\n.\nFrom here: ☕"}


def tool(port=25, **settings):
    defaults = {"type": "email", "host": "127.0.0.1", "sender": "Shop <shop@example.com>"}
    validated = EmailSettings(port=port, **defaults | {"security": "none"} | settings)
    return EmailSource("mail", validated, str).send_tool()


async def sent(send, **changes):
    context = Context("U1", "C1", idempotency_key="key-1")
    return await Runner(20, 1_000, str).execute(send, send.validate(MAIL | changes).exact, context)


@pytest.fixture(scope="module")
def certificates(tmp_path_factory):
    authority, file = trustme.CA(), tmp_path_factory.mktemp("ca") / "ca.pem"
    authority.cert_pem.write_to_path(file)
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    return context, file


async def test_a_mail_arrives_as_it_was_shown():
    async with Inbox().serving() as inbox:
        assert tool().name == "mail_send"
        await sent(tool(inbox.port), cc=["budi@example.org"])
    (mail,) = inbox.mails
    assert (mail["Subject"], mail["Message-ID"]) == ("Grüße", "<key-1@example.com>")
    assert mail.get_content().replace("\r\n", "\n").strip() == MAIL["body"]
    assert inbox.recipients == [["ada@example.com", "budi@example.org"]]


@pytest.mark.parametrize(
    "change",
    [
        {"subject": "Hi\r\nBcc: eve@example.com"},
        {"subject": "Hi\u2028Bcc: eve@example.com"},
        {"subject": "=?utf-8?q?Hi=0D=0ABcc:_eve?="},
        {"to": "ada@example.com\nBcc: eve@example.com"},
        {"to": "ada@example.com\n"},
        {"to": "ada@example.com, eve@evil.test"},
        {"to": "ada@example.com <eve@evil.test>"},
        {"to": "eve%evil.test@example.com"},
        {"to": "eve@example.com.evil.test"},
        {"to": "eve@notexample.com"},
        {"to": "ada@exаmple.com"},
        {"cc": ["eve@evil.test"]},
    ],
)
def test_injected_headers_and_other_domains_are_invalid_before_any_card(change):
    send = tool(allowed_domains="@Example.com")
    assert send.validate(MAIL | {"to": "o'neil+x@EXAMPLE.com"})
    with pytest.raises(InvalidArguments):
        send.validate(MAIL | change)


@pytest.mark.filterwarnings("ignore:Session.login_data")
async def test_starttls_and_login(certificates):
    context, ca_file = certificates

    def check(server, session, envelope, mechanism, login):
        return AuthResult(success=login.password == b"right-one", handled=False)

    options = {"tls_context": context, "auth_required": True, "authenticator": check}
    async with Inbox().serving(require_starttls=True, **options) as inbox:
        login = {"security": "starttls", "username": "bot", "password": "right-one"}
        good = await sent(tool(inbox.port, **login, ca_file=ca_file))
        wrong = await sent(tool(inbox.port, **login | {"password": "wrong"}, ca_file=ca_file))
        untrusted = await sent(tool(inbox.port, **login))
    assert good.status is RunStatus.RETURNED
    assert len(inbox.mails) == 1
    assert wrong.status is RunStatus.DECLINED
    assert "refused the login" in wrong.problem
    assert untrusted.status is RunStatus.DECLINED
    assert "CERTIFICATE_VERIFY_FAILED" in untrusted.problem


async def test_implicit_tls(certificates):
    context, ca_file = certificates
    async with Inbox().serving(implicit_tls=context) as inbox:
        await sent(tool(inbox.port, security="tls", ca_file=ca_file))
    assert len(inbox.mails) == 1


async def test_a_server_without_tls_gets_nothing_unless_that_was_asked_for():
    async with Inbox().serving() as inbox:
        assert (await sent(tool(inbox.port, security="starttls"))).status is RunStatus.DECLINED
    assert inbox.mails == []


async def test_a_server_that_is_down_is_proof_that_nothing_was_sent():
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        assert (await sent(tool(unused.getsockname()[1]))).status is RunStatus.DECLINED


async def test_one_refused_recipient_stops_the_mail_for_all():
    class Picky(Inbox):
        async def handle_RCPT(self, server, session, envelope, address, options):
            return "550 No such user" if address.startswith("budi") else "250 OK"

    async with Picky().serving() as inbox:
        outcome = await sent(tool(inbox.port), cc=["budi@example.com"])
    assert outcome.status is RunStatus.DECLINED
    assert inbox.mails == []


async def test_a_refusal_of_the_data_is_failure_but_a_dropped_line_is_unknown():
    class Refusing(Inbox):
        async def handle_DATA(self, server, session, envelope):
            return "554 Looks like spam"

    class Dropping(Inbox):
        async def handle_DATA(self, server, session, envelope):
            server.transport.abort()
            return await super().handle_DATA(server, session, envelope)

    async with Refusing().serving() as refusing, Dropping().serving() as dropping:
        assert (await sent(tool(refusing.port))).status is RunStatus.DECLINED
        assert (await sent(tool(dropping.port))).status is RunStatus.CRASHED
    assert len(dropping.mails) == 1


def test_the_fingerprint_is_the_released_one_so_that_open_cards_survive_an_upgrade():
    released = "f83ff167c2b3c3142c04e8d45b2de0c8d4d32219ab5df82a460884de2cadf76a"
    assert tool(sender="a@example.com").fingerprint == released
