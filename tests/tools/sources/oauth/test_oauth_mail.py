"""XOAUTH2, with aiosmtpd over STARTTLS."""

import pytest
from oauth_servers import MAILBOX, MailServer, source

from askfirst.bot.demo.gemini.server import call
from world import until, words

pytestmark = pytest.mark.filterwarnings("ignore:Session.login_data")


@pytest.fixture
async def mail(issuer, tls):
    async with MailServer(issuer).serving(tls) as server:
        yield server


def settings(mail, more="", **changes):
    table = f'type = "email"\nhost = "127.0.0.1"\nport = {mail.port}\nca_file = "ca.pem"\n'
    return source(
        "mail", f'{table}sender = "Bot <{MAILBOX}>"\n{more}', mail.issuer.table(**changes)
    )


async def propose(world, subject="Hello"):
    send = call("mail_send", to="ada@example.com", subject=subject, body="Hi")
    return await world.rita.proposes(send)


async def send(world, subject="Hello"):
    await world.admin.clicks(card := await propose(world, subject), "Approve")
    return card


async def test_mails_share_a_token_until_it_expires(mail, issuer, world):
    await world.start(settings(mail))
    await send(world, "one")
    await send(world, "two")
    issuer.now += 3600
    await send(world, "three")
    assert [each["Subject"] for each in mail.mails] == ["one", "two", "three"]
    assert len(issuer.tokens) == 2
    assert len(mail.logins) == 3


@pytest.mark.parametrize(("token_bytes", "challenges"), [(20, True), (400, False)])
async def test_a_revoked_token_is_replaced_and_the_mail_goes_once(
    mail, issuer, world, token_bytes, challenges
):
    issuer.token_bytes, mail.challenges = token_bytes, challenges
    await world.start(settings(mail))
    issuer.revoke_all()
    await send(world)
    assert world.states == ["done"]
    assert len(mail.mails) == 1


async def test_a_refused_login_fails_and_its_echo_is_removed(mail, world):
    await world.start(settings(mail, 'username = "other@example.com"'))
    card = await send(world)
    assert world.states == ["failed"]
    assert "refused the OAuth token for other@example.com (535 5.7.3" in words(card)
    assert "unsuccessful: [secret]" in world.result["error"]


async def test_a_server_without_xoauth2_is_named(mail, world):
    mail.port = world.smtp.port
    await world.start(settings(mail, 'security = "none"'))
    assert "(it does not offer XOAUTH2)" in words(await send(world))


async def test_with_no_token_one_mail_fails_and_the_others_wait(mail, issuer, world):
    await world.start(settings(mail))
    first, second = await propose(world, "one"), await propose(world, "two")
    issuer.goes_down()
    issuer.now += 3600
    await world.admin.clicks(first, "Approve")
    await world.admin.clicks(second, "Approve")
    assert world.states == ["failed", "pending"]
    assert mail.logins == []

    issuer.comes_back()
    await until(lambda: world.tools.get("mail_send"))
    await world.admin.clicks(second, "Approve")
    assert [each["Subject"] for each in mail.mails] == ["two"]


async def test_a_card_outlives_the_change_from_a_password_to_oauth(mail, world):
    await world.start(
        settings(mail, 'username = "a"\npassword = "b"').partition("[sources.mail.")[0]
    )
    card = await propose(world)
    world.configure(settings(mail))
    await world.admin.runs("reload")
    await world.admin.clicks(card, "Approve")
    assert len(mail.mails) == 1


async def test_doctor_names_the_cause(mail, world):
    wrong_secret = settings(mail, client_secret="another").replace("sources.mail", "sources.a")
    wrong_user = settings(mail, 'username = "x@example.com"').replace("sources.mail", "sources.b")
    world.configure(settings(mail) + wrong_secret + wrong_user)
    _, output = await world.command("doctor")
    lines = {line.partition(":")[0]: line for line in output.splitlines()}
    assert "mail_send" in lines["ok   Source mail"]
    assert "invalid_client" in lines["FAIL Source a"]
    assert "unsuccessful: [secret]" in lines["FAIL Source b"]


async def test_a_certificate_that_is_not_trusted_points_to_ca_file(mail, world):
    await world.start(settings(mail).replace('ca_file = "ca.pem"', ""))
    await send(world)
    assert "`ca_file`" in world.result["error"]
