import pytest

from askfirst.bot.cli.doctor import run_doctor
from askfirst.bot.slack.live import tracking
from obliging import obliging


class DoctorOutput:
    """What one run of `askfirst doctor` printed."""

    def __init__(self, passed, output):
        self.passed, self.output = passed, output

    def marked(self, mark):
        """The findings with this mark, by subject."""
        found = {}
        for line in self.output.replace("\n     ", " ").splitlines():
            if line.startswith(f"{mark:<5}"):
                subject, _, words = line[5:].partition(": ")
                found[subject] = f"{found.get(subject, '')} {words}".strip()
        return found

    @property
    def failures(self):
        return self.marked("FAIL")


@pytest.fixture
def doctor(world, monkeypatch, capsys):
    """Runs it in this process, with the settings last configured, or else the usual ones."""

    async def run(live=None):
        path = world.folder / "askfirst.toml"
        for name, value in world.variables.items():
            monkeypatch.setenv(name, value)
        passed = await run_doctor(path if path.exists() else world.configure(), live)
        return DoctorOutput(passed, capsys.readouterr().out)

    return run


@pytest.fixture
def ready_for_live(world, monkeypatch):
    world.gemini.script = obliging
    monkeypatch.setattr(tracking, "POLL_SECONDS", 0.01)
