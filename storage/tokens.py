"""Personal tokens for the API. Only a hash of each is stored."""

from dataclasses import dataclass

from askfirst.storage.sql import Table, record

PERSONAL = "#"  # A personal token's client is called NAME#ID. No client in the settings can be.


@dataclass(frozen=True, slots=True)
class Token:
    id: int
    user_id: str
    name: str
    created_at: float
    expires_at: float

    @property
    def client(self) -> str:
        return f"{self.name}{PERSONAL}{self.id}"


class PersonalTokens(Table):
    async def add(self, user_id: str, name: str, digest: str, seconds: float) -> Token:
        now = self._sql.now
        self._sql.defer("DELETE FROM tokens WHERE user_id = ? AND expires_at <= ?", user_id, now)
        columns = {"user_id": user_id, "name": name, "digest": digest}
        row = await self._insert("tokens", **columns, created_at=now, expires_at=now + seconds)
        return record(Token, row)

    async def with_digest(self, digest: str) -> Token | None:
        return next(iter(await self._live("digest = ?", digest)), None)

    async def of(self, user_id: str | None) -> list[Token]:
        """One person's, or everyone's."""
        return await (self._live("user_id = ?", user_id) if user_id else self._live("TRUE"))

    async def remove(self, token: Token) -> None:
        self._sql.defer("DELETE FROM tokens WHERE id = ?", token.id)

    async def remove_all(self) -> None:
        self._sql.defer("DELETE FROM tokens")

    async def _live(self, where: str, *values: object) -> list[Token]:
        sql = f"SELECT * FROM tokens WHERE {where} AND expires_at > ? ORDER BY id"
        return [record(Token, row) for row in await self._sql.rows(sql, *values, self._sql.now)]
