"""Settings that load, but can never work with the tools that there are."""

from collections.abc import Iterator

from askfirst.bot.approvals.policy import lint
from askfirst.bot.approvals.policy.matching import Policy
from askfirst.bot.approvals.policy.rules import DIRECT
from askfirst.bot.config.settings import Settings
from askfirst.bot.models.settings import NO_PROVIDER
from askfirst.bot.schedules.settings import ScheduleSettings
from askfirst.storage.records import Way
from askfirst.tools.registry import Registry, suggestion
from askfirst.tools.tool import InvalidArguments


def find(settings: Settings, tools: Registry) -> list[str]:
    policy = Policy(settings.rules)
    found = list(lint.mistakes(policy, tools))
    for label, rule in policy.rules.items():
        if rule.via == (Way.API,) and settings.api is None:
            found.append(f"{label} is only for the API, but the settings have no [api].")
    for name, schedule in settings.schedules.items():
        problems = _of_schedule(schedule, settings, policy, tools)
        found += [f"The schedule {name} {problem}" for problem in problems]
    return found


def _of_schedule(
    schedule: ScheduleSettings, settings: Settings, policy: Policy, tools: Registry
) -> Iterator[str]:
    if schedule.ask and settings.model.provider == NO_PROVIDER:
        yield "asks the model, but there is none. Give it `tool` and `args`."
    if schedule.ask or tools.down_source_of(schedule.tool):
        return
    if (tool := tools.get(schedule.tool)) is None:
        close = suggestion(schedule.tool, (tool.name for tool in tools))
        yield f"calls {schedule.tool}, and there is no such tool.{close}"
        return
    if policy.is_private(tool) and schedule.channel != DIRECT and schedule.channel[0] != "D":
        yield f'calls {tool.name}, which is private, so it needs channel = "dm".'
    try:
        tool.validate(schedule.definition("", settings.timezone).arguments)
    except InvalidArguments as error:
        yield f"has arguments that {tool.name} does not take: {error}."
    except Exception:  # Validators are the operator's code too. The gate reports it.
        return
