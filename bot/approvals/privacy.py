"""Private tools are used only in a person's direct messages."""

from askfirst.language import Text
from askfirst.storage.outbox import Purpose
from askfirst.storage.records import Conversation
from askfirst.storage.store import Records

_MOVED = Text("This needs privacy, so I have continued in a direct message.")


async def move_to_direct(
    tx: Records, conversation: Conversation, user_id: str, direct_channel: str, message: str
) -> Conversation:
    """The private conversation in which to go on: this one if it is direct, or else a new one."""
    if not conversation.is_direct:
        await tx.outbox.add(conversation.channel_id, Purpose.NOTICE, conversation.id, _MOVED)
        conversation = await tx.conversations.at(direct_channel, None, is_direct=True)
        details = {"for": user_id}
        await tx.outbox.add(
            direct_channel, Purpose.OPENING, conversation.id, message, None, details
        )
    return await tx.conversations.make_private(conversation.id)
