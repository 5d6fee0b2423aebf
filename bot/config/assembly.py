"""Building the tools, the model and the gate's configuration from the settings."""

from collections.abc import AsyncIterator, Callable
from contextlib import AbstractAsyncContextManager, AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from functools import cached_property
from importlib import import_module
from zoneinfo import ZoneInfo

from askfirst.bot.agent import prompt
from askfirst.bot.agent.model_request import AgentConfig
from askfirst.bot.api.clients import ApiConfig
from askfirst.bot.approvals.gate import GateConfig
from askfirst.bot.approvals.people import RoleConfig
from askfirst.bot.approvals.policy.matching import Policy
from askfirst.bot.config import mistakes, translations
from askfirst.bot.config.errors import SettingsError
from askfirst.bot.config.loader import Config
from askfirst.bot.models.protocol import Model
from askfirst.bot.models.refusals import RefusalIsolator
from askfirst.bot.models.retries import FallbackModel, RetryingModel, Sleep
from askfirst.bot.models.settings import NO_PROVIDER, Endpoint
from askfirst.bot.schedules.personal import PersonalLimits
from askfirst.storage.records import Json
from askfirst.storage.tokens import PERSONAL
from askfirst.tools.registry import Registry


@dataclass(frozen=True)
class Setup:
    """The loaded settings, with their sources running and their model open. A reload makes one."""

    config: Config
    tools: Registry
    agent_config: AgentConfig

    @property
    def gate_config(self) -> GateConfig:
        return build_gate_config(self.config, self.tools)

    @cached_property
    def api_config(self) -> ApiConfig:
        return ApiConfig(self.config.settings.api, self.config.settings.clients)

    @property
    def personal_limits(self) -> PersonalLimits:
        limits = self.config.settings.limits
        return PersonalLimits(limits.schedules_per_user, limits.min_schedule_gap)

    def mistakes(self) -> list[str]:
        unused = translations.mistakes(self.config.languages, self.tools)
        return [*mistakes.find(self.config.settings, self.tools), *unused]

    def audited_settings(self) -> Json:
        """The settings whose changes go into the audit log."""
        settings = self.config.settings
        tables = settings.model_dump(mode="json", include={"access", "log", "retention", "budgets"})
        rules = [rule.model_dump(mode="json", exclude_defaults=True) for rule in settings.rules]
        roles = {name: list(ids) for name, ids in settings.all_roles.items()}
        if settings.api:
            clients = {
                n: c.model_dump(mode="json", exclude={"token"}) for n, c in settings.clients.items()
            }
            tables["api"] = settings.api.model_dump(mode="json", exclude={"host", "port"}) | {
                "clients": clients
            }
        if settings.timezone != "UTC":
            tables["timezone"] = settings.timezone
        if settings.schedules:
            # Arguments may be sensitive. Each firing's call has them, masked where they must be.
            tables["schedules"] = {
                name: each.model_dump(mode="json", exclude={"args"}, exclude_defaults=True)
                for name, each in settings.schedules.items()
            }
        return tables | {"rules": rules, "roles": roles, "model": self.agent_config.model.name}


@asynccontextmanager
async def open_agent_config(config: Config, sleep: Sleep) -> AsyncIterator[AgentConfig]:
    settings, limits = config.settings.model, config.settings.limits
    async with AsyncExitStack() as stack:
        models = []
        for endpoint in settings.endpoints:
            model = await stack.enter_async_context(open_model(config, endpoint))
            model = RetryingModel(
                model, attempts=endpoint.attempts, timeout=endpoint.timeout, sleep=sleep
            )
            models.append(RefusalIsolator(model))
        first, *fallback = models
        yield AgentConfig(
            model=FallbackModel(first, fallback[0]) if fallback else first,
            system=prompt.system(settings.instructions),
            choice=settings.choice,
            budgets=config.settings.budgets,
            max_steps=limits.max_steps,
            max_history_tokens=limits.max_history_tokens,
            turns_per_minute=limits.turns_per_user_per_minute,
            max_tools=limits.max_tools_offered,
            left_out=[(model.name, model.refused_tools) for model in models],
            has_model=settings.provider != NO_PROVIDER,
            offers_schedules=limits.schedules_per_user > 0,
        )


def open_model(config: Config, endpoint: Endpoint) -> AbstractAsyncContextManager[Model]:
    """Each provider is one module, which is imported only when it is used."""
    provider = endpoint.provider.replace("-", "_")
    try:
        module = import_module(f"askfirst.bot.models.{provider}")
    except ModuleNotFoundError:
        raise SettingsError(
            f"The provider {provider} needs its SDK: pip install 'askfirst[{provider}]'."
        ) from None
    opener: Callable[..., AbstractAsyncContextManager[Model]] = getattr(module, f"open_{provider}")
    return opener(endpoint, config.environment.model_key(endpoint))


def build_gate_config(config: Config, tools: Registry) -> GateConfig:
    settings = config.settings
    client_tools = {name: client.tools for name, client in settings.clients.items()}
    if settings.api and settings.api.personal_tokens:
        client_tools[PERSONAL] = settings.api.personal_tools
    return GateConfig(
        tools,
        Policy(settings.rules),
        RoleConfig(
            settings.all_roles,
            settings.looked_up_for_rules,
            settings.access,
            ZoneInfo(settings.timezone),
        ),
        settings.log.sensitive,
        settings.limits.tool_timeout,
        settings.limits.max_result_chars,
        config.scrub,
        settings.confirm_marked,
        client_tools,
    )
