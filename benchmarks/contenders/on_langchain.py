"""LangChain's agent with its human-in-the-loop middleware, and LangGraph's SQLite checkpoints."""

import asyncio

from front import GEMINI_KEY, GEMINI_URL, INSTRUCTIONS, MODEL, Proposal, serve
from langchain.agents import create_agent
from langchain.agents.middleware import HumanInTheLoopMiddleware
from langchain_google_genai import ChatGoogleGenerativeAI
from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver
from langgraph.types import Command
from stock import READS, refund


class Peer:
    def __init__(self, checkpointer):
        self.agent = create_agent(
            ChatGoogleGenerativeAI(
                model=MODEL, api_key=GEMINI_KEY, base_url=GEMINI_URL, api_version="v1beta"
            ),
            tools=[*READS, refund],
            system_prompt=INSTRUCTIONS,
            middleware=[HumanInTheLoopMiddleware(interrupt_on={"refund": True})],
            checkpointer=checkpointer,
        )

    async def ask(self, thread, text):
        return await self.run(thread, {"messages": [{"role": "user", "content": text}]})

    async def approve(self, thread, call_id):
        return await self.run(thread, Command(resume={"decisions": [{"type": "approve"}]}))

    async def run(self, thread, given):
        state = await self.agent.ainvoke(given, {"configurable": {"thread_id": thread}})
        for interrupt in state.get("__interrupt__", ()):
            return Proposal(interrupt.id, interrupt.value["action_requests"][0]["args"])
        return str(state["messages"][-1].text)


async def main():
    async with AsyncSqliteSaver.from_conn_string("state.db") as checkpointer:
        await serve(Peer(checkpointer))


asyncio.run(main())
