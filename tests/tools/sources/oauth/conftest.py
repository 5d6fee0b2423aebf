import ssl

import pytest
import trustme
from oauth_servers import Issuer
from tenacity import wait_fixed

from askfirst.tools.sources import supervisor
from askfirst.tools.sources.oauth import client


@pytest.fixture
async def issuer(monkeypatch):
    async with Issuer().serving() as issuer:
        monkeypatch.setattr(client, "monotonic", lambda: issuer.now)
        monkeypatch.setattr(supervisor, "BACKOFF", wait_fixed(0.05))
        yield issuer


@pytest.fixture
def tls(tmp_path):
    """A server's context. Its authority is in ca.pem."""
    authority = trustme.CA()
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    return context
