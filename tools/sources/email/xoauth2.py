"""Logging in to a mail server with an OAuth token."""

import aiosmtplib
from aiosmtplib import SMTPStatus
from aiosmtplib.auth import auth_xoauth2_encode

from askfirst.tools.sources.oauth.client import OAuthClient

MAX_COMMAND_BYTES = 512


async def log_in(smtp: aiosmtplib.SMTP, mailbox: str, token: str, oauth: OAuthClient) -> None:
    """Raises SMTPAuthenticationError if the token is refused, and then it is not used again."""
    await smtp.ehlo()
    if "xoauth2" not in smtp.server_auth_methods:
        raise aiosmtplib.SMTPNotSupported("it does not offer XOAUTH2")
    login = auth_xoauth2_encode(mailbox, token)
    oauth.issued.add(login.decode())  # The server may quote it.
    # RFC 4954 puts a long login on a line of its own. aiosmtplib's method never does.
    line = b"AUTH XOAUTH2 " + login
    if len(line) + len(b"\r\n") > MAX_COMMAND_BYTES:
        invitation = await smtp.execute_command(b"AUTH XOAUTH2")
        if invitation.code == SMTPStatus.auth_continue:
            line = login
    reply = await smtp.execute_command(line)
    if reply.code == SMTPStatus.auth_continue:  # The refusal follows an empty line.
        reply = await smtp.execute_command(b"")
    if reply.code != SMTPStatus.auth_successful:
        oauth.discard(token)
        raise aiosmtplib.SMTPAuthenticationError(reply.code, reply.message)
