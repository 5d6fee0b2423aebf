"""Files in, and results out."""

import base64
import csv
import io
from decimal import Decimal

import pytest
from aiohttp import web

from askfirst import read_tool
from askfirst.bot.demo.gemini.server import call
from askfirst.bot.demo.loopback import serve
from askfirst.bot.demo.slack.server import Fault
from world import GENERAL, MENTION, words

PNG = b"\x89PNG\r\n\x1a\n" + bytes(range(256))
CHART = call("draw_chart", title="Sales", kind="bar", label="month", values=["total"])


@read_tool
def sales(months: int) -> list[dict]:
    """List sales by month."""
    return [{"month": f"=m{n}", "total": Decimal(n) + Decimal("0.5")} for n in range(months)]


async def shares(world, file):
    await world.rita.send_event(
        root := world.workspace.post(GENERAL, "URITA", text=MENTION, files=[file])
    )
    await world.settle()
    return root


async def test_images_pdfs_text_and_tables_reach_the_model_and_stay_in_the_history(world):
    await world.start()
    files = {
        "a.png": PNG,
        "b.pdf": b"%PDF-1.7 x",
        "c.log": "Größe".encode("utf-16"),
        "d.csv": b"a;b\n1;2",
    }
    root = await world.rita.asks("what are these?", "Files.", files=files)
    await world.rita.asks("and again?", "The same.", thread=root)
    described, *media = world.request["contents"][0]["parts"]
    assert [
        (m["inlineData"]["mimeType"], base64.b64decode(m["inlineData"]["data"])) for m in media
    ] == [
        ("image/png", PNG),
        ("application/pdf", b"%PDF-1.7 x"),
    ]
    assert "Größe" in described["text"]
    assert "A table of 1 rows" in described["text"]


async def test_a_file_earlier_in_the_thread_and_one_from_another_organisation_are_read(world):
    await world.start()
    root = await world.sam.say(GENERAL, "look", files={"a.png": PNG, "b.mp4": b"film"})
    await world.rita.asks("what is it?", "A picture.", thread=root)
    assert "inlineData" in str(world.request)
    assert "b.mp4" in str(world.request)
    file = world.workspace.add_file("notes.txt", b"from outside")
    await shares(world, {"id": file.id, "file_access": "check_file_info"})
    assert "from outside" in str(world.request)


@pytest.mark.parametrize(
    ("name", "data", "cause"),
    [
        ("big.pdf", b"%PDF-" + bytes(21 * 2**20), "over 20 MB"),
        ("film.mp4", b"x", "I can read images"),
        ("fake.png", b"not a picture", "damaged"),
        ("locked.xlsx", b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1 x", "password"),
        ("cut.xlsx", b"PK\x03\x04 x", "damaged"),
        ("empty.csv", b"", "empty"),
        ("open.csv", b'a,b\n1,"two\n3,4\n', "row 2 opens a quote"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
async def test_a_file_that_cannot_be_read_gets_a_reply_that_says_why(world, name, data, cause):
    await world.start()
    (reply,) = world.answers(await world.rita.asks("read this", files={name: data}))
    assert f"I could not read {name}" in reply
    assert cause in reply
    assert not world.gemini.requests


async def test_a_login_page_in_place_of_the_file_names_the_scope(world):
    await world.start()
    world.slack.scopes.remove("files:read")
    for name in ("a.png", "b.csv", "c.html"):
        assert "files:read" in world.answers(await world.rita.asks("read", files={name: b"x"}))[0]


async def test_the_token_goes_to_no_other_host(world):
    visits = []

    async def visited(request):
        visits.append(request)
        return web.Response()

    elsewhere = web.Application()
    elsewhere.router.add_get("/", visited)
    await world.start()
    async with serve(elsewhere) as url:
        root = await shares(world, {"name": "a.txt", "url_private_download": url})
    assert "kept outside Slack" in world.answers(root)[0]
    assert visits == []


async def test_a_large_table_reaches_the_requester_whole_and_once(world):
    await world.start(tools=[sales])
    world.slack.faults["files.completeUploadExternal"].append(Fault(reply_is_lost=True))
    root = await world.rita.asks("all of it", call("sales", months=3000), "Attached.")
    await world.later(seconds=5)
    (file,) = world.workspace.files.values()
    rows = list(csv.reader(io.StringIO(file.data.decode("utf-8-sig"))))
    assert len(rows) == 3001
    assert rows[-1] == ["'=m2999", "2999.5"]
    assert [bool(message.get("files")) for message in world.thread(root)] == [True, False]
    given = world.result["output"]
    assert len(given["items"]) < 1000
    assert "of 3000 items" in given["truncated"]


async def test_a_chart_is_drawn_from_the_tools_own_rows_or_else_as_a_table(world):
    await world.start(tools=[sales])
    root = await world.rita.asks("chart it", call("sales", months=3), CHART, "There.")
    assert "draw_chart" not in str(world.gemini.requests[0])
    (series,) = world.thread(root)[0]["blocks"][0]["chart"]["series"]
    assert [point["value"] for point in series["data"]] == [0.5, 1.5, 2.5]

    world.slack.faults["chat.postMessage"].append(Fault("invalid_blocks"))
    await world.rita.asks("again", CHART, "There.", thread=root)
    assert "=m2\n2.5" in words(world.thread(root)[2])
    await world.sam.asks("me too", CHART, thread=root)
    assert "No result of this person's" in world.result["error"]
    await world.rita.asks("more", call("sales", months=21), CHART)
    assert "more than 20 rows" in world.result["error"]
