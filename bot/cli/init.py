"""`askfirst init`: starter files, and the link that creates the Slack app."""

import os
import re
from importlib.resources import files
from pathlib import Path

from askfirst.bot.approvals.people import is_person
from askfirst.bot.config.errors import SettingsError
from askfirst.bot.config.settings import WHERE_IDS_ARE
from askfirst.bot.slack.manifest import creation_link
from askfirst.bot.slack.settings import EVENTS_PATH

NO_ADMIN = "U0000000000"


async def write_starter(path: Path, admin: str | None, url: str | None, *, agent: bool) -> None:
    if admin and not is_person(admin):
        raise SettingsError(
            f"--admin takes a member id, such as U0123ABCD, or an email. {WHERE_IDS_ARE}."
        )
    if url and not re.fullmatch(r"https://[^\s/]+\S*", url):
        raise SettingsError("--url takes the bot's public address, which must start with https://.")
    unused = "SLACK_APP_TOKEN" if url else "SLACK_SIGNING_SECRET"
    settings = _starter("askfirst.toml").replace(NO_ADMIN, admin or NO_ADMIN)
    if agent:
        settings = settings.replace("[model]", "[slack]\nagent = true\n\n[model]")
    _write(path, settings, 0o644)
    _write(path.with_name(".env"), _starter("env").replace(f"\n{unused}=", f"\n# {unused}="), 0o600)
    _write(path.with_name("my_tools.py"), _starter("my_tools.py"), 0o644)

    request_url = url and url.rstrip("/").removesuffix(EVENTS_PATH) + EVENTS_PATH
    secret = "the Signing Secret" if url else "an app-level token (scope connections:write)"
    option = "" if path == Path("askfirst.toml") else f" --config {path}"
    steps = [
        f"Create the Slack app, and install it:\n\n{creation_link(request_url, agent=agent)}\n",
        f"Put its bot token, {secret} and a Gemini key in {path.with_name('.env')}.",
        *([] if admin else [f"Put your Slack email or member id under `admins` in {path}."]),
        f"Run `askfirst doctor{option}`.",
        f"Invite the bot to a channel, and run `askfirst doctor --live CHANNEL{option}`.",
        f"Run `askfirst run{option}`.",
    ]
    if url:
        steps.append(f"Proxy {request_url} to port 3000, and verify it under Event Subscriptions.")
    print("\nNext:")
    for number, step in enumerate(steps, 1):
        print(f"{number}. {step}")
    print(f"\nTo try your tools before all that: askfirst demo --config {path}")


def _starter(name: str) -> str:
    return files(__package__).joinpath("starter", name).read_text("utf-8")


def _write(path: Path, text: str, mode: int) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        if os.path.lexists(path):
            print(f"Kept  {path} (it was there already)")
            return
        with os.fdopen(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode), "wb") as file:
            file.write(text.encode())
    except OSError as error:
        raise SettingsError(f"Cannot write {path}: {error.strerror}.") from None
    print(f"Wrote {path}")
