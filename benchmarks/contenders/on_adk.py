"""google-adk with tool confirmation, and its SQLite session service."""

import asyncio

from front import GEMINI_URL, INSTRUCTIONS, MODEL, Proposal, serve
from google.adk.agents import LlmAgent
from google.adk.models import Gemini
from google.adk.runners import Runner
from google.adk.sessions.sqlite_session_service import SqliteSessionService
from google.adk.tools import FunctionTool
from google.genai import types
from stock import READS, refund

CONFIRMATION = "adk_request_confirmation"


class Peer:
    def __init__(self):
        agent = LlmAgent(
            name="bench",
            model=Gemini(model=MODEL, base_url=GEMINI_URL, api_version="v1beta"),
            instruction=INSTRUCTIONS,
            tools=[*map(FunctionTool, READS), FunctionTool(refund, require_confirmation=True)],
        )
        self.runner = Runner(
            app_name="bench",
            agent=agent,
            session_service=SqliteSessionService("state.db"),
            auto_create_session=True,
        )

    async def ask(self, thread, text):
        return await self.run(thread, types.Part(text=text))

    async def approve(self, thread, call_id):
        yes = types.FunctionResponse(id=call_id, name=CONFIRMATION, response={"confirmed": True})
        return await self.run(thread, types.Part(function_response=yes))

    async def run(self, thread, part):
        reply, message = None, types.Content(role="user", parts=[part])
        events = self.runner.run_async(user_id="staff", session_id=thread, new_message=message)
        async for event in events:
            for said in event.content.parts if event.content else ():
                if (call := said.function_call) and call.name == CONFIRMATION:
                    reply = Proposal(call.id, call.args["originalFunctionCall"]["args"])
                reply = said.text or reply
        return reply


asyncio.run(serve(Peer()))
