"""google-genai's manual function calling, and nothing stored: a paused turn waits in a dict."""

import asyncio

from front import GEMINI_KEY, GEMINI_URL, INSTRUCTIONS, MODEL, Proposal, serve
from google import genai
from google.genai import types
from stock import READS, refund

TOOLS = {tool.__name__: tool for tool in (*READS, refund)}


class Bare:
    def __init__(self):
        options = types.HttpOptions(base_url=GEMINI_URL, api_version="v1beta")
        self.client = genai.Client(api_key=GEMINI_KEY, http_options=options)
        declarations = [
            types.FunctionDeclaration.from_callable_with_api_option(
                callable=tool, use_json_schema=True
            )
            for tool in TOOLS.values()
        ]
        self.config = types.GenerateContentConfig(
            system_instruction=INSTRUCTIONS,
            tools=[types.Tool(function_declarations=declarations)],
            automatic_function_calling=types.AutomaticFunctionCallingConfig(disable=True),
        )
        self.paused = {}

    async def ask(self, thread, text):
        return await self.loop(thread, [types.UserContent(text)])

    async def approve(self, thread, call_id):
        history, call = self.paused.pop(thread)
        return await self.loop(thread, [*history, await result_of(call)])

    async def loop(self, thread, history):
        while True:
            response = await self.client.aio.models.generate_content(
                model=MODEL, contents=history, config=self.config
            )
            if not response.function_calls:
                return response.text
            history.append(response.candidates[0].content)
            (call,) = response.function_calls
            if call.name == refund.__name__:
                self.paused[thread] = history, call
                return Proposal(call.id, call.args)
            history.append(await result_of(call))


async def result_of(call):
    value = await TOOLS[call.name](**call.args)
    result = types.FunctionResponse(id=call.id, name=call.name, response=value)
    return types.UserContent(types.Part(function_response=result))


asyncio.run(serve(Bare()))
