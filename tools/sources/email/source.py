"""The `email` source: one write tool, `<source>_send`."""

import re
import ssl
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from email.message import EmailMessage
from email.policy import SMTP
from email.utils import formatdate, parseaddr
from typing import Annotated

import aiosmtplib
from pydantic import AfterValidator, Field

from askfirst.language import N_, Text
from askfirst.tools.functions import FunctionTool
from askfirst.tools.sources.base import Publish
from askfirst.tools.sources.email import xoauth2
from askfirst.tools.sources.email.settings import ADDRESS, EmailSettings, require_one_line
from askfirst.tools.sources.oauth.client import UsesOAuth
from askfirst.tools.tool import Context, DefinitionError, Json, Kind, Tool, ToolError

_PORTS = {"starttls": 587, "tls": 465, "none": 25}


class EmailSource(UsesOAuth[EmailSettings]):
    settings_class = EmailSettings

    async def run(self, publish: Publish) -> None:
        if self.oauth:
            await self.oauth.token()
        publish([self.send_tool()])
        if self.oauth:
            await self.oauth.keep_fresh()

    def send_tool(self) -> Tool:
        # The text of `send` is in the tool's fingerprint. Editing it voids the cards that wait.
        async def send(
            to: str, subject: str, body: str, ctx: Context, cc: tuple[str, ...] = ()
        ) -> str:
            """Send a plain-text email.

            Args:
                to: One bare address, such as ana@example.com.
                subject: One line.
                body: The whole text, ready to send.
                cc: Further addresses.
            """
            await self._send(to, cc, subject, body, ctx.idempotency_key)
            return f"The mail server accepted the message for {', '.join((to, *cc))}."

        address = Annotated[str, Field(max_length=254), AfterValidator(self._check_recipient)]
        send.__annotations__ |= {
            "to": address,
            "cc": Annotated[tuple[address, ...], Field(max_length=20)],
            "subject": Annotated[
                str, Field(min_length=1, max_length=250), AfterValidator(_check_subject)
            ],
            "body": Annotated[str, Field(min_length=1, max_length=50_000)],
        }
        tool = _SendTool(
            send,
            Kind.WRITE,
            name=f"{self.name}_send",
            title=N_("Send an email"),
            timeout=self.settings.timeout * 3,  # SMTP's fires first, with a better message
            settings=f"{self.settings.host} {self.settings.sender}",
        )
        tool.labels = self.settings.labels
        return tool

    async def check(self) -> None:
        try:
            async with self._session():
                pass
        except ToolError as error:
            raise DefinitionError(str(error)) from None

    def _check_recipient(self, address: str) -> str:
        if not ADDRESS.fullmatch(address):
            raise ValueError("Give one bare address, such as ana@example.com")
        domain = address.rpartition("@")[2].lower()
        if self.settings.allowed_domains and domain not in self.settings.allowed_domains:
            raise ValueError(f"Mail may go only to {', '.join(self.settings.allowed_domains)}")
        return address

    async def _send(self, to: str, cc: tuple[str, ...], subject: str, body: str, key: str) -> None:
        sender = parseaddr(self.settings.sender)[1]
        message = EmailMessage(policy=SMTP.clone(cte_type="7bit"))
        message["From"] = self.settings.sender
        message["To"], message["Subject"] = to, subject
        if cc:
            message["Cc"] = ", ".join(cc)
        message["Date"] = formatdate(usegmt=True)
        message["Message-ID"] = f"<{key}@{sender.rpartition('@')[2]}>"
        message.set_content(body)
        async with self._session() as smtp:
            try:
                # One at a time, so that a refused recipient stops the mail for everyone.
                await smtp.mail(sender)
                for recipient in dict.fromkeys((to, *cc)):
                    await smtp.rcpt(recipient)
            except (aiosmtplib.SMTPException, OSError) as error:
                raise ToolError(f"Nothing was sent. The mail server said: {error}") from None
            try:
                await smtp.data(message.as_bytes())
            except aiosmtplib.SMTPDataError as error:
                # Only a refusal proves that nothing was sent. After other errors it is unknown.
                if 400 <= error.code < 600:
                    raise ToolError(f"Nothing was sent. The mail server said: {error}") from None
                raise

    @asynccontextmanager
    async def _session(self) -> AsyncIterator[aiosmtplib.SMTP]:
        try:
            smtp = await self._connect()
        except aiosmtplib.SMTPAuthenticationError as error:
            why = "refused the login. Check the source's `username` and `password`."
            if self.oauth:
                why = (
                    f"refused the OAuth token for {self._mailbox} ({error.code} {error.message}). "
                    "Check `oauth.scope`, and that the client may send from this mailbox."
                )
            raise ToolError(f"Nothing was sent: {self.settings.host} {why}") from None
        except (aiosmtplib.SMTPException, OSError) as error:
            is_untrusted = "CERTIFICATE_VERIFY_FAILED" in str(error)
            keys = "`host` and `ca_file`" if is_untrusted else "`host`, `port` and `security`"
            raise ToolError(
                f"Nothing was sent: cannot use the mail server {self.settings.host}:{self._port} "
                f"({error}). Check the source's {keys}."
            ) from None
        try:
            yield smtp
        finally:
            with suppress(aiosmtplib.SMTPException, OSError):
                await smtp.quit(timeout=2)
            smtp.close()

    @property
    def _port(self) -> int:
        return self.settings.port or _PORTS[self.settings.security]

    @property
    def _mailbox(self) -> str:
        return self.settings.username or parseaddr(self.settings.sender)[1]

    async def _connect(self) -> aiosmtplib.SMTP:
        if self.oauth and self.oauth.has_token:
            # It may have been revoked. The login comes first, so no mail can be sent twice.
            with suppress(aiosmtplib.SMTPAuthenticationError):
                return await self._connect_once()
        return await self._connect_once()

    async def _connect_once(self) -> aiosmtplib.SMTP:
        settings, oauth = self.settings, self.oauth
        token = await oauth.token() if oauth else ""
        smtp = aiosmtplib.SMTP(
            hostname=settings.host,
            port=self._port,
            username=None if oauth else settings.username,
            password=settings.password.get_secret_value() if settings.password else None,
            use_tls=settings.security == "tls",
            start_tls=settings.security == "starttls",
            timeout=settings.timeout,
        )
        secure = settings.security != "none"
        await smtp.connect(
            tls_context=ssl.create_default_context(cafile=settings.ca_file) if secure else None
        )
        if oauth:
            try:
                await xoauth2.log_in(smtp, self._mailbox, token, oauth)
            except BaseException:
                smtp.close()
                raise
        return smtp


def _check_subject(text: str) -> str:
    if re.search(r"=\?.*\?.*\?.*\?=", text):
        raise ValueError("Write the subject as plain text: =?…?= would be decoded into other text")
    return require_one_line(text)


class _SendTool(FunctionTool):
    async def execute(self, arguments: Json, context: Context) -> str:
        """The same result as `send` gives, in a form that its receipt can translate."""
        await super().execute(arguments, context)
        recipients = [arguments["to"], *arguments.get("cc", ())]
        return Text("The mail server accepted the message for {to:list}.", to=recipients)
