from askfirst.bot.cli.doctor import examine
from askfirst.tools.sources.source import Source


async def test_a_warning_from_a_source_is_printed_and_does_not_fail(world, monkeypatch, capsys):
    async def warnings(self):
        return ["The database user can also read `salaries`."]

    monkeypatch.setattr(Source, "warnings", warnings)
    for name, value in world.variables.items():
        monkeypatch.setenv(name, value)
    world.configure()
    assert await examine(world.folder / "askfirst.toml")
    assert (
        "warn Source shop: The database user can also read `salaries`." in capsys.readouterr().out
    )
