"""A real SMTP server on loopback, which keeps what it is sent."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing
from email import message_from_bytes
from email.message import EmailMessage
from email.policy import default
from typing import Any

from aiosmtpd.smtp import SMTP

from askfirst.bot.demo.loopback import HOST


class Inbox:
    def __init__(self) -> None:
        self.mails: list[EmailMessage] = []
        self.recipients: list[list[str]] = []  # of each mail's envelope
        self.port = 0

    @asynccontextmanager
    async def serving(self, implicit_tls: Any = None, **options: Any) -> AsyncIterator["Inbox"]:
        server = await asyncio.get_running_loop().create_server(
            lambda: SMTP(self, hostname="localhost", **options), HOST, 0, ssl=implicit_tls
        )
        self.port = server.sockets[0].getsockname()[1]
        with closing(server):
            yield self

    async def handle_DATA(self, server: SMTP, session: Any, envelope: Any) -> str:
        self.mails.append(message_from_bytes(envelope.content, EmailMessage, policy=default))
        self.recipients.append(envelope.rcpt_tos)
        return "250 OK"
