import httpx2
import pytest

from askfirst.bot.config.errors import SettingsError
from askfirst.bot.demo.gemini.server import call
from manual import examples
from servers import reserved_port, script
from world import results_in, words

TOOLS = """
tools.order = { operation = "GET /orders/{order_id}" }
tools.find = { operation = "get /orders" }
tools.amend = { operation = "PATCH /orders/*", preview = "GET /orders/{order_id}" }
tools.refund = { operation = "refund_*" }
tools.pay_back = { operation = "refund_*", preview = "get_order_*", show = ["total"] }
"""


@pytest.fixture(scope="module")
def url():
    with script("api_server.py", port := reserved_port()):
        yield f"http://127.0.0.1:{port}"


@pytest.fixture
def requests(url):
    """Gives the requests since it was last called, and puts the orders back."""

    def taken():
        return httpx2.post(f"{url}/reset", trust_env=False).json()

    taken()
    return taken


def settings(url, rest=TOOLS, auth='bearer = "api-token-0123"'):
    return (
        f'[sources.api]\ntype = "openapi"\nspec = "{url}/openapi.json"\nauth = {{ {auth} }}\n{rest}'
    )


@pytest.mark.parametrize(
    "auth",
    [
        'bearer = "api-token-0123"',
        'key = "api-token-0123", header = "X-Key"',
        'key = "api-token-0123", query = "key"',
        'username = "bot", password = "api-token-0123"',
    ],
)
async def test_a_get_runs_at_once_with_credentials_that_the_model_never_sees(
    world, url, requests, auth
):
    await world.start(settings(url, auth=auth))
    await world.rita.proposes(
        call("api_find", status=["a&b", "é"], paid=True), call("api_order", order_id="no?such#one")
    )
    found, missing = results_in(world.request)
    assert found["output"] == {"asked": [["a&b", "é"], True]}
    assert "404" in missing["error"]
    assert "No order no?such#one" in missing["error"]
    assert "api-token" not in str(world.request)
    assert "Ym90" not in str(world.request)


async def test_a_patch_shows_its_change_and_sends_only_what_was_approved(world, url, requests):
    await world.start(settings(url))
    address = {"city": "Solo", "forwarded_to": {"city": "Bogor"}}
    card = await world.rita.proposes(call("api_amend", order_id="A1", address=address))
    assert "address › city: Solo" in words(card)
    assert "status: open" in words(card)
    await world.admin.clicks(card, "Approve")
    assert world.result["output"] == {"id": "A1", "status": "open", "total": 40, "address": address}
    assert [bool(key) for method, _, key in requests() if method == "PATCH"] == [True]

    deep = {"city": "Solo", "forwarded_to": {"city": 5}}  # past where the model's copy stops
    assert await world.rita.proposes(call("api_amend", order_id="A1", address=deep)) is None


async def test_a_post_shows_only_how_things_stand_and_decimals_reach_rules_as_numbers(
    world, url, requests
):
    rule = '[[rules]]\ntools = "api_pay_back"\nwhen = "args.amount < before.total"'
    await world.start(settings(url) + rule)
    card = await world.rita.proposes(call("api_pay_back", order_id="A1", amount="9.50"))
    assert "As it is now\ntotal: 40\n" in words(card)
    assert await world.rita.proposes(call("api_pay_back", order_id="A1", amount="100")) is None


async def test_an_argument_cannot_leave_its_path_nor_a_redirect_its_host(world, url, requests):
    await world.start(settings(url))
    strays = ["..", ".", "", "../reset", "%2e%2e", "a%2Fb", "..;x", "\\..", "//localhost", "export"]
    await world.rita.proposes(*(call("api_order", order_id=stray) for stray in strays))
    assert set(world.states) == {"invalid"}
    assert requests() == []
    await world.rita.proposes(call("api_order", order_id="old"), call("api_order", order_id="away"))
    near, far = results_in(world.request)
    assert near["output"]["id"] == "A1"
    assert "another host" in far["error"]
    assert len(requests()) == 3


async def test_a_write_is_sent_once_and_is_unknown_unless_the_api_refused_it(world, url, requests):
    await world.start(settings(url, f"timeout = 2\n{TOOLS}"))
    endings = {
        "409": "failed",
        "307": "failed",
        "500": "unknown",
        "cut": "unknown",
        "slow": "unknown",
    }
    for order in endings:
        card = await world.rita.proposes(call("api_refund", order_id=order, amount=1))
        await world.admin.clicks(card, "Approve")
    assert world.states == list(endings.values())
    assert [path.split("/")[2] for _, path, _ in requests()] == list(endings)


async def test_a_write_that_the_api_has_not_answered_holds_its_record(world, url, requests):
    tool = 'tools.refund = { operation = "refund_*", parallel = true, record = "order_id" }'
    await world.start(settings(url, f"timeout = 2\n{tool}"))
    cards = [
        await world.rita.proposes(call("api_refund", order_id="slow", amount=n)) for n in (1, 2)
    ]
    for card in cards:
        await world.admin.clicks(card, "Approve")
    assert world.states == ["unknown", "approved"]
    assert "may still be running" in words(cards[0])
    assert len(requests()) == 1


async def test_an_api_that_cannot_be_reached_is_a_plain_failure(world, url):
    await world.start(settings(url, f'base_url = "http://127.0.0.1:{reserved_port()}"\n{TOOLS}'))
    await world.admin.clicks(
        await world.rita.proposes(call("api_refund", order_id="A1", amount=1)), "Approve"
    )
    assert world.states == ["failed"]
    assert "Nothing was sent" in world.result["error"]


async def test_patterns_pick_kinds_are_overridden_and_an_upload_is_skipped(world, url, requests):
    rest = 'operations = ["POST /orders/*"]\ntools.note = { operation = "note_*", kind = "read" }'
    await world.start(settings(url, rest))
    assert [tool.kind for tool in world.tools.sources["api"]] == ["read", "write"]
    assert "photo: Its body is multipart/form-data" in world.tools.skipped["api"][0]
    await world.rita.proposes(call("api_note", order_id="A1", text="a&b=c"))
    assert world.result == {"output": "a&b=c"}
    with pytest.raises(SettingsError, match=r"no operation .*Did you mean `GET /orders`"):
        await world.start(settings(url, 'operations = "GET /ordrs"'))


async def test_version_3_0_in_yaml_keeps_its_meaning(world):
    (world.folder / "api.yaml").write_text(
        """
openapi: 3.0.3
servers: [{url: "http://127.0.0.1:{port}/v2", variables: {port: {default: 1}}}]
paths:
  /lamps/{id}:
    parameters: [{$ref: "#/components/parameters/id"}]
    put:
      operationId: lamps.set
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/Lamp"}}}}
components:
  parameters:
    id: {name: id, in: path, schema: {type: integer, minimum: 0, exclusiveMinimum: true}}
  schemas:
    Lamp:
      required: [serial, power]
      properties:
        serial: {type: string, readOnly: true}
        power: {type: string, enum: [on, off], example: 2026-01-01}
        until: {type: string, format: date, nullable: true}
""",
        encoding="utf-16",
    )
    await world.start('[sources.api]\ntype = "openapi"\nspec = "api.yaml"\noperations = "*"')
    good = {"id": 1, "power": "on", "until": None}
    wrong = [{"id": 0}, {"power": True}, {"until": "soon"}, {"serial": "x"}]
    for change in [{}, *wrong]:
        await world.rita.proposes(call("api_lamps_set", **good | change))
    assert world.states == ["pending", *["invalid"] * 4]


async def test_the_weather_example(world, url):
    (world.folder / "weather.yaml").write_text(examples("docs/openapi.md", "yaml")[0])
    await world.start(f'{examples("docs/openapi.md", "toml")[0]}\nbase_url = "{url}"')
    place = {"latitude": -6.2, "longitude": 106.8}
    await world.rita.proposes(call("weather_now", **place, current=["temperature_2m", "rain"]))
    assert world.result["output"]["current"] == {"temperature_2m": 21.5, "rain": 21.5}


async def test_shapes_that_generators_write_take_valid_calls(world):
    (world.folder / "api.yaml").write_text("""
openapi: 3.0.3
servers: [{url: "http://127.0.0.1:1"}]
paths:
  /elsewhere: {get: {servers: [{url: "http://127.0.0.1:2"}]}}
  /pets:
    post:
      parameters:
        - {name: Content-Type, in: header, required: true}
        - {name: paging, in: query, schema: {type: object, properties: {page: {type: integer}}}}
      requestBody:
        content:
          application/json-patch+json: {schema: {type: array}}
          application/json:
            schema:
              xml: {name: pet}
              allOf:
                - {properties: {id: {$ref: "#/components/schemas/Id"}}}
                - required: [id, name]
                  properties:
                    name: {type: string, pattern: '^\\p{L}+$'}
                    price: {type: number, multipleOf: 0.01}
                    born: {type: string, format: date-time}
components: {schemas: {Id: {type: integer, readOnly: true}}}
""")
    await world.start('[sources.api]\ntype = "openapi"\nspec = "api.yaml"\noperations = "*"')
    good = {"name": "Zoë", "price": 19.99, "paging": {"page": 2}, "born": "2026-01-01T10:00:00Z"}
    wrong = [
        {"name": "R2"},
        {"price": 0.001},
        {"paging": {"admin": 1}},
        {"born": "soon"},
        {"id": 1},
    ]
    for change in [{}, *wrong]:
        await world.rita.proposes(call("api_post_pets", **good | change))
    assert world.states == ["pending", *["invalid"] * 5], world.rows("SELECT reason FROM calls")
    assert "server of its own" in world.tools.skipped["api"][0]
