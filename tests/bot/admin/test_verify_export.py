import json

import pytest

from askfirst.bot.admin.exports import InvalidExport, check
from askfirst.bot.demo.gemini.server import call

PRIVATE = '[[rules]]\ntools = "look_up_customer"\naction = "allow"\nprivate = true\n'


@pytest.fixture
async def lines(world):
    await world.start(PRIVATE)
    await world.rita.asks("é 𝄞 \u2028 and half of one: \ud83d", "Hi.")
    await world.admin.clicks(
        await world.rita.proposes(call("set_price", sku="KET-BLU", price=19.5)), "Approve"
    )
    await world.sam.proposes(call("look_up_customer", customer_id=2))
    return (await world.command("log", "export"))[1].removesuffix("\n").split("\n")


def problem_with(lines, heads=None):
    with pytest.raises(InvalidExport) as caught:
        check(lines, heads or {}, lambda count: None)
    return str(caught.value)


async def test_an_export_verifies_with_no_settings_however_a_shell_saved_it(world, lines):
    head = str(await world.bot.store.read.audit.head())
    private = [entry for entry in map(json.loads, lines) if "(private)" in str(entry["content"])]
    assert private
    assert not any(entry["salt"] for entry in private)
    (world.folder / "askfirst.toml").unlink()
    for encoding, end in (("utf-8", "\n"), ("utf-16", "\r\n")):
        (world.folder / "log.jsonl").write_bytes((end.join(lines) + end * 2).encode(encoding))
        status, output = await world.command("log", "verify", "log.jsonl", "--head", head)
        assert status == 0
        assert f"from entry 1 to {len(lines)}" in output
        assert head in output
        assert "which is not checked" in output

    (world.folder / "log.jsonl").write_text("\n".join(lines[:-1]))
    status, output = await world.command("log", "verify", "log.jsonl", "--head", head)
    assert status == 1
    assert f"the head is entry {len(lines)}" in output


async def test_a_change_to_any_field_of_an_export_is_found(lines):
    entry = json.loads(lines[3])
    for name, value in entry.items():
        other = value + 1 if isinstance(value, int | float) else "other"
        assert "line 4" in problem_with([*lines[:3], json.dumps(entry | {name: other}), *lines[4:]])
    assert "where 4 belongs" in problem_with([*lines[:3], *lines[4:]])
    assert "where 3 belongs" in problem_with([*lines[:2], lines[3], lines[2]])
    assert "not an entry" in problem_with([lines[0].replace("{", '{"event":"other",', 1)])
    assert "not an entry" in problem_with(["time,seq,at"])
    assert "rewritten" in problem_with(lines, {4: "0" * 64})
    assert problem_with([]) == "it holds no entry"
    assert check(lines[3:], {}, lambda count: None).first == 4
