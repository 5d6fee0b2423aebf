"""pydantic-ai with deferred tools. It has no store, so each run's messages are saved in SQLite."""

import asyncio

import aiosqlite
from front import GEMINI_KEY, GEMINI_URL, INSTRUCTIONS, MODEL, Proposal, serve
from pydantic_ai import (
    Agent,
    DeferredToolRequests,
    DeferredToolResults,
    ModelMessagesTypeAdapter,
    Tool,
)
from pydantic_ai.models.google import GoogleModel
from pydantic_ai.providers.google import GoogleProvider
from stock import READS, refund


class Peer:
    def __init__(self, database):
        self.database = database
        self.agent = Agent(
            GoogleModel(MODEL, provider=GoogleProvider(api_key=GEMINI_KEY, base_url=GEMINI_URL)),
            instructions=INSTRUCTIONS,
            tools=[*READS, Tool(refund, requires_approval=True)],
            output_type=[str, DeferredToolRequests],
        )

    async def ask(self, thread, text):
        return await self.run(thread, user_prompt=text)

    async def approve(self, thread, call_id):
        approved = DeferredToolResults(approvals={call_id: True})
        return await self.run(thread, deferred_tool_results=approved)

    async def run(self, thread, **given):
        rows = await self.database.execute_fetchall(
            "SELECT messages FROM threads WHERE id = ?", [thread]
        )
        history = ModelMessagesTypeAdapter.validate_json(rows[0][0]) if rows else None
        result = await self.agent.run(message_history=history, **given)
        await self.database.execute(
            "REPLACE INTO threads VALUES (?, ?)", [thread, result.all_messages_json()]
        )
        if isinstance(result.output, str):
            return result.output
        (call,) = result.output.approvals
        return Proposal(call.tool_call_id, call.args)


async def main():
    async with aiosqlite.connect("state.db", isolation_level=None) as database:
        await database.executescript(
            "PRAGMA journal_mode = WAL;"
            "CREATE TABLE IF NOT EXISTS threads (id TEXT PRIMARY KEY, messages BLOB)"
        )
        await serve(Peer(database))


asyncio.run(main())
