import aiohttp

from askfirst.bot.demo.gemini.server import LocalGemini, call


async def first_reply():
    async with LocalGemini(lambda request: [call("f")]).serving() as api:
        url = f"{api.url}/v1beta/models/gemini-3.8-flash:generateContent"
        body = {"contents": [{"role": "user", "parts": [{"text": "hi"}]}]}
        headers = {"x-goog-api-key": api.api_key}
        async with aiohttp.request("POST", url, json=body, headers=headers) as reply:
            return (await reply.json())["candidates"]


async def test_ids_and_signatures_are_the_same_in_every_run():
    assert await first_reply() == await first_reply()
