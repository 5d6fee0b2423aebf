"""Sending mail over SMTP: one write, `<source>_send`."""

import re
import ssl
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from email.message import EmailMessage
from email.policy import SMTP
from email.utils import formatdate, parseaddr
from typing import TYPE_CHECKING, Annotated, Literal, Self

from pydantic import AfterValidator, Field, SecretStr, field_validator, model_validator

from askfirst.tools.functions import FunctionTool
from askfirst.tools.settings import Duration, Many, Place, is_loopback
from askfirst.tools.sources.source import LocalSource
from askfirst.tools.tool import Context, DefinitionError, Kind, Tool, ToolError

if TYPE_CHECKING:
    import aiosmtplib

# Narrower than the standard allows: no quoting, comments, or `%` and `!` routing, any of which
# could make a mail go somewhere other than where the card seems to say.
_ADDRESS = re.compile(
    r"[\w'+-]+(\.[\w'+-]+)*@([a-z0-9]([a-z0-9-]*[a-z0-9])?\.)+[a-z][a-z0-9-]+", re.A | re.I
)
_PORTS = {"starttls": 587, "tls": 465, "none": 25}


class EmailSource(LocalSource):
    type: Literal["email"]
    host: str = Field(min_length=1)
    """The SMTP server."""
    port: int | None = Field(default=None, ge=1, le=65535)
    """587, 465 or 25, by `security`, unless set."""
    security: Literal["starttls", "tls", "none"] = "starttls"
    """`"starttls"`, `"tls"` or `"none"`."""
    ca_file: Place | None = None
    """A private certificate authority."""
    username: str | None = None
    """For the login."""
    password: SecretStr | None = None
    """Write `"${SMTP_PASSWORD}"`, and keep it in `.env`."""
    sender: str
    """The From address."""
    allowed_domains: Many[str] | None = None
    """The only domains that mail may go to. Any, unless set."""
    timeout: Duration = 20
    """For each reply of the server."""

    @field_validator("sender")
    @classmethod
    def _is_an_address(cls, sender: str) -> str:
        if not _ADDRESS.fullmatch(parseaddr(_one_line(sender))[1]):
            raise ValueError('Write an address, such as "Shop <shop@example.com>"')
        return sender

    @field_validator("allowed_domains")
    @classmethod
    def _bare_domains(cls, domains: tuple[str, ...]) -> tuple[str, ...]:
        bare = tuple(domain.lower().lstrip("@") for domain in domains)
        if not bare or not all(_ADDRESS.fullmatch(f"a@{domain}") for domain in bare):
            raise ValueError('List whole domains, such as ["example.com"], or leave this key out')
        return bare

    @model_validator(mode="after")
    def _login_is_whole_and_safe(self) -> Self:
        if (self.username is None) != (self.password is None):
            raise ValueError("Give both `username` and `password`, or neither")
        if self.password and self.security == "none" and not is_loopback(self.host):
            raise ValueError('The password would travel in the clear. Set security = "starttls"')
        return self

    def load(self, name: str) -> list[Tool]:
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

        address = Annotated[str, Field(max_length=254), AfterValidator(self._allowed)]
        send.__annotations__ |= {
            "to": address,
            "cc": Annotated[tuple[address, ...], Field(max_length=20)],
            "subject": Annotated[
                str, Field(min_length=1, max_length=250), AfterValidator(_subject)
            ],
            "body": Annotated[str, Field(min_length=1, max_length=50_000)],
        }
        route = f"{self.host} {self.sender}"
        timeout = self.timeout * 3  # longer than one silent reply, which tells us more
        return [
            FunctionTool(send, Kind.WRITE, name=f"{name}_send", timeout=timeout, settings=route)
        ]

    async def check(self) -> None:
        try:
            async with self._session():
                pass
        except ToolError as error:
            raise DefinitionError(str(error)) from None

    def _allowed(self, address: str) -> str:
        if not _ADDRESS.fullmatch(address):
            raise ValueError("Give one bare address, such as ana@example.com")
        domain = address.rpartition("@")[2].lower()
        if self.allowed_domains and domain not in self.allowed_domains:
            raise ValueError(f"Mail may go only to {', '.join(self.allowed_domains)}")
        return address

    async def _send(self, to: str, cc: tuple[str, ...], subject: str, body: str, key: str) -> None:
        import aiosmtplib

        sender = parseaddr(self.sender)[1]
        message = EmailMessage(policy=SMTP.clone(cte_type="7bit"))
        message["From"], message["To"], message["Subject"] = self.sender, to, subject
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
                # Only a refusal proves that nothing was sent. Any other trouble here is unknown.
                if 400 <= error.code < 600:
                    raise ToolError(f"Nothing was sent. The mail server said: {error}") from None
                raise

    @asynccontextmanager
    async def _session(self) -> AsyncIterator["aiosmtplib.SMTP"]:
        import aiosmtplib

        port = self.port or _PORTS[self.security]
        smtp = aiosmtplib.SMTP(
            hostname=self.host,
            port=port,
            username=self.username,
            password=self.password.get_secret_value() if self.password else None,
            use_tls=self.security == "tls",
            start_tls=self.security == "starttls",
            timeout=self.timeout,
        )
        try:
            secure = self.security != "none"
            await smtp.connect(
                tls_context=ssl.create_default_context(cafile=self.ca_file) if secure else None
            )
        except aiosmtplib.SMTPAuthenticationError:
            raise ToolError(
                f"Nothing was sent: {self.host} refused the login. Check the source's `username` "
                "and `password`."
            ) from None
        except (aiosmtplib.SMTPException, OSError) as error:
            raise ToolError(
                f"Nothing was sent: cannot use the mail server {self.host}:{port} ({error}). "
                "Check the source's `host`, `port` and `security`."
            ) from None
        try:
            yield smtp
        finally:
            with suppress(aiosmtplib.SMTPException, OSError):
                await smtp.quit(timeout=2)
            smtp.close()


def _one_line(text: str) -> str:
    if re.search(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]", text):
        raise ValueError("Must be one line, without control characters")
    return text


def _subject(text: str) -> str:
    if re.search(r"=\?.*\?.*\?.*\?=", text):
        raise ValueError("Write the subject as plain text: =?…?= would be decoded into other text")
    return _one_line(text)
