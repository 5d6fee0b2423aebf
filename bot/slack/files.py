"""Files to and from Slack. The token goes only to Slack's own file host."""

import io
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any
from urllib.parse import urljoin, urlsplit

import aiohttp

from askfirst.bot.slack.api import Api, PermanentError, SlackError
from askfirst.language import Text
from askfirst.storage.records import Json
from askfirst.tools.sheets.grid import UnreadableFile

TRANSFER_TIMEOUT = 120
MAX_BYTES = 20 * 1024 * 1024
MAX_REDIRECTS = 3
TOO_LARGE = Text("it is over 20 MB")
NO_ACCESS = Text("Slack gave me a sign-in page in its place. The app needs the files:read scope")


class Files:
    def __init__(self, api: Api) -> None:
        self._api = api

    async def upload(self, name: str, data: bytes) -> str:
        """Returns the file's id. Nobody sees it until it is shared."""
        slot = await self._api.call("files.getUploadURLExternal", filename=name, length=len(data))
        async with self._transfer("POST", slot["upload_url"], data=io.BytesIO(data)):
            return str(slot["file_id"])

    async def share(self, file_id: str, title: str, channel_id: str, thread_ts: str | None) -> None:
        files = [{"id": file_id, "title": title}]
        await self._api.call(
            "files.completeUploadExternal", files=files, channel_id=channel_id, thread_ts=thread_ts
        )

    async def delete(self, file_id: str) -> None:
        await self._api.call("files.delete", file=file_id)

    async def info(self, file_id: str) -> Json:
        return dict((await self._api.call("files.info", file=file_id))["file"])

    async def download(self, file: Json) -> bytes:
        """Raises UnreadableFile, or SlackError."""
        url = file.get("url_private_download") or file.get("url_private") or ""
        if not self._is_slack_url(url):
            raise UnreadableFile(Text("it is kept outside Slack. Upload the file itself"))
        headers = {"Authorization": f"Bearer {self._api.client.token}"}
        for _ in range(MAX_REDIRECTS):
            async with self._transfer("GET", url, headers=headers) as response:
                if response.status < 300:
                    data = bytearray()
                    async for chunk in response.content.iter_any():
                        data += chunk
                        if len(data) > MAX_BYTES:
                            raise UnreadableFile(TOO_LARGE)
                    return bytes(data)
                url = urljoin(url, response.headers.get("Location", ""))
            if not self._is_slack_url(url):
                break
        raise UnreadableFile(NO_ACCESS)

    def _is_slack_url(self, url: str) -> bool:
        api, file = urlsplit(self._api.client.base_url), urlsplit(url)
        hosts = ("files.slack.com", "files-origin.slack.com", f"files.{api.netloc}")
        return file[:2] == api[:2] or (file.scheme == "https" and file.netloc in hosts)

    @asynccontextmanager
    async def _transfer(
        self, method: str, url: str, **options: Any
    ) -> AsyncIterator[aiohttp.ClientResponse]:
        options |= {"timeout": aiohttp.ClientTimeout(total=TRANSFER_TIMEOUT)}
        options |= {"proxy": self._api.client.proxy, "allow_redirects": False}
        try:
            async with self._api.session.request(method, url, **options) as response:
                if response.status == 429 or response.status >= 500:
                    raise SlackError(f"HTTP {response.status}")
                if response.status >= 400:
                    raise PermanentError(f"HTTP {response.status}")
                yield response
        except (aiohttp.ClientError, TimeoutError) as error:
            raise SlackError(f"no answer: {type(error).__name__}") from None
