"""The Bolt Socket Mode app in front of the bare loop and of each peer.

An agent has `ask(thread, text)` and `approve(thread, call_id)`. Each gives the answer, or the
`Proposal` that it stopped at. Nothing here guards against a second click.
"""

import asyncio
import os
from typing import NamedTuple

import aiohttp
from slack_bolt.adapter.socket_mode.aiohttp import AsyncSocketModeHandler
from slack_bolt.async_app import AsyncApp
from slack_sdk.web.async_client import AsyncWebClient

MODEL = "gemini-3.8-flash"
INSTRUCTIONS = "You help a company's staff in Slack. Use the tools."
GEMINI_URL, GEMINI_KEY = os.environ["GEMINI_URL"], os.environ["GEMINI_API_KEY"]


class Proposal(NamedTuple):
    call_id: str
    arguments: dict


def card(proposal):
    label = {"type": "plain_text", "text": "Approve"}
    button = {"type": "button", "action_id": "approve", "text": label, "value": proposal.call_id}
    return [
        {"type": "header", "text": {"type": "plain_text", "text": "Approve this?"}},
        {"type": "section", "text": {"type": "plain_text", "text": str(proposal.arguments)}},
        {"type": "actions", "elements": [button]},
    ]


async def serve(agent):
    async with aiohttp.ClientSession() as session:
        slack = AsyncWebClient(
            os.environ["SLACK_BOT_TOKEN"], os.environ["SLACK_URL"], session=session
        )
        app = AsyncApp(client=slack, signing_secret="unused")

        async def post(channel, thread, reply):
            waits = isinstance(reply, Proposal)
            content = {"text": "Approve this?", "blocks": card(reply)} if waits else {"text": reply}
            await slack.chat_postMessage(channel=channel, thread_ts=thread, **content)

        @app.event("app_mention")
        async def on_mention(event):
            await post(event["channel"], event["ts"], await agent.ask(event["ts"], event["text"]))

        @app.event("message")
        async def on_message():
            """A mention also arrives as a message."""

        @app.action("approve")
        async def on_click(ack, body, action):
            await ack()
            channel, message = body["channel"]["id"], body["message"]
            try:
                reply = await agent.approve(message["thread_ts"], action["value"])
            except Exception as error:  # left to Bolt, it would cancel the acknowledgement
                reply = f"That failed: {error!r}"
            await slack.chat_update(channel=channel, ts=message["ts"], text="Approved")
            await post(channel, message["thread_ts"], reply)

        await AsyncSocketModeHandler(app, os.environ["SLACK_APP_TOKEN"]).connect_async()
        await asyncio.Event().wait()
