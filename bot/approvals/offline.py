"""A directory for when Slack is not to be asked."""

from askfirst.bot.approvals.people import EMAIL, Person, Unreachable
from askfirst.bot.approvals.policy.rules import MAX_QUORUM


class OfflineDirectory:
    """Treats every id and email as a full member, and every group as big enough for any quorum."""

    async def person(self, user_id: str) -> Person:
        if EMAIL.fullmatch(user_id):
            return Person(user_id, user_id, email=user_id)
        group, is_stand_in, _ = user_id.partition("#")
        return Person(user_id, f"the members of {group}" if is_stand_in else user_id)

    async def group(self, group_id: str) -> frozenset[str]:
        return frozenset(f"{group_id}#{number}" for number in range(MAX_QUORUM))

    async def id_of(self, email: str) -> str:
        return email.lower()

    async def members(self, channel_id: str) -> set[str]:
        raise Unreachable(channel_id)

    async def direct_channel(self, user_id: str) -> str:
        raise Unreachable(user_id)

    def is_direct(self, channel_id: str) -> bool:
        return channel_id.startswith("D")
