"""The settings of an `email` source."""

import re
from email.utils import parseaddr
from typing import Literal, Self

from pydantic import Field, SecretStr, field_validator, model_validator

from askfirst.tools.settings import Duration, Labels, LocalPath, Many, is_loopback
from askfirst.tools.sources.base import SourceSettings
from askfirst.tools.sources.oauth.settings import OAuthSettings

# Narrower than the standard allows: no quoting, comments, or `%` and `!` routing, any of which
# could make a mail go somewhere other than where the card seems to say.
ADDRESS = re.compile(
    r"[\w'+-]+(\.[\w'+-]+)*@([a-z0-9]([a-z0-9-]*[a-z0-9])?\.)+[a-z][a-z0-9-]+", re.A | re.I
)


class EmailSettings(SourceSettings):
    host: str = Field(min_length=1)
    """The SMTP server."""
    port: int | None = Field(default=None, ge=1, le=65535)
    """587, 465 or 25, by `security`, unless set."""
    security: Literal["starttls", "tls", "none"] = "starttls"
    """`"starttls"`, `"tls"` or `"none"`."""
    ca_file: LocalPath | None = None
    """A private certificate authority."""
    username: str | None = None
    """For the login. With `oauth` it is the mailbox, by default the address of `sender`."""
    password: SecretStr | None = None
    """Write `"${SMTP_PASSWORD}"`, and keep it in `.env`."""
    oauth: OAuthSettings | None = None
    """In place of `password`: a table of [OAuth client credentials](oauth.md)."""
    sender: str
    """The From address."""
    allowed_domains: Many[str] | None = None
    """The only domains that mail may go to. Any, unless set."""
    timeout: Duration = 20
    """For each reply of the server."""
    labels: Labels = Field(default_factory=dict)
    """The read that [says whose an address is](tools.md#titles-and-labels):
    `{ to = "crm_find_contact" }`."""

    @field_validator("sender")
    @classmethod
    def _check_sender(cls, sender: str) -> str:
        if not ADDRESS.fullmatch(parseaddr(require_one_line(sender))[1]):
            raise ValueError('Write an address, such as "Shop <shop@example.com>"')
        return sender

    @field_validator("allowed_domains")
    @classmethod
    def _normalise_domains(cls, domains: tuple[str, ...]) -> tuple[str, ...]:
        bare = tuple(domain.lower().lstrip("@") for domain in domains)
        if not bare or not all(ADDRESS.fullmatch(f"a@{domain}") for domain in bare):
            raise ValueError('List whole domains, such as ["example.com"], or leave this key out')
        return bare

    @model_validator(mode="after")
    def _check_login(self) -> Self:
        if self.oauth and self.password is not None:
            raise ValueError("Give either `password` or `oauth`")
        if not self.oauth and (self.username is None) != (self.password is None):
            raise ValueError("Give both `username` and `password`, or neither")
        if (self.password or self.oauth) and self.security == "none" and not is_loopback(self.host):
            what = "token" if self.oauth else "password"
            raise ValueError(f'The {what} would travel in the clear. Set security = "starttls"')
        return self


def require_one_line(text: str) -> str:
    if re.search(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]", text):
        raise ValueError("Must be one line, without control characters")
    return text
