from askfirst.tools.sources.source import Source


async def test_a_warning_from_a_source_is_printed_and_does_not_fail(doctor, monkeypatch):
    async def warnings(self):
        return ["The database user can also read `salaries`."]

    monkeypatch.setattr(Source, "warnings", warnings)
    result = await doctor()
    assert result.passed
    assert result.marked("warn")["Source shop"] == "The database user can also read `salaries`."


async def test_without_live_nothing_is_posted(doctor, world):
    await doctor()
    assert not [method for method, _ in world.slack.calls if method.startswith(("chat", "files"))]
