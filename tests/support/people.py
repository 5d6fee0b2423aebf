"""The people of the tests' company, and what they can do."""

from askfirst.bot.demo.slack.actor import Actor
from askfirst.bot.demo.slack.workspace import BOT_USER_ID, User
from seen import words

GENERAL = "CGENERAL"
MENTION = f"<@{BOT_USER_ID}>"
PEOPLE = {
    "rita": User("URITA", "Rita Requester", fields={"tz": "Asia/Jakarta", "tz_offset": 25200}),
    "admin": User("UADMIN", "Omar Admin"),
    "finn": User("UFINN", "Finn Finance"),
    "fay": User("UFAY", "Fay Finance"),
    "lena": User("ULENA", "Lena Lead"),
    "sam": User("USAM", "Sam Staff"),
    "guest": User("UGUEST", "Gus Guest", fields={"is_restricted": True}),
    "outsider": User("UOUT", "Olga Outsider", fields={"team_id": "TOTHER"}),
}


class Person(Actor):
    """Acts, and then waits until the bot has done all that it can about it."""

    def __init__(self, world, user_id):
        super().__init__(world.slack, user_id)
        self.world = world
        self.hasty = Actor(world.slack, user_id)  # does not wait
        self.dm = world.workspace.direct_channel(user_id)

    async def asks(self, question="please", *steps, thread=None, channel=GENERAL, files=None):
        """Mention the bot. `steps` are what the model will reply, in order."""
        self.world.replies.extend(steps)
        if thread:
            channel = thread["channel"]
        lead = "" if channel.startswith("D") else f"{MENTION} "
        message = await self.say(channel, lead + question, thread and thread["ts"], files)
        await self.world.settle()
        return message

    async def proposes(self, *calls, **where):
        """Ask for something that makes the model propose these calls; returns the newest card."""
        thread = await self.asks("please do it", list(calls), **where)
        return next(reversed(self.world.cards(where.get("thread") or thread)), None)

    async def clicks(self, message, label):
        await self.click(message, label)
        await self.world.settle()

    async def open_home(self):
        await super().open_home()
        await self.world.settle()

    async def submits(self, **typed):
        errors = await self.submit(typed)
        await self.world.settle()
        return errors

    async def edits(self, card, **typed):
        await self.clicks(card, "Edit")
        return await self.submits(**typed)

    async def runs(self, line, channel=GENERAL):
        reply = await self.command(channel, f"/askfirst {line}")
        await self.world.settle()
        return self.whispers[-1] if reply else None

    @property
    def form(self):
        return self.world.workspace.modals.get(self.id)

    @property
    def whispers(self):
        return [words(m) for m in self.world.workspace.messages if m.get("only_for") == self.id]

    @property
    def notifications(self):
        """The messages for which Slack would have alerted this person."""
        return [m for user_id, m in self.world.workspace.notifications if user_id == self.id]

    @property
    def files(self):
        """What the bot has sent this person as files, by name."""
        shared = [file for message in self.inbox for file in message.get("files", ())]
        stored = self.world.workspace.files
        return {file["name"]: stored[file["id"]].data.decode("utf-8-sig") for file in shared}

    @property
    def inbox(self):
        return self.world.posted(self.dm)
