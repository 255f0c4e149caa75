"""What each process reads afresh: Python code, keys, addresses, servers, roles and allowed folders."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from workbench.definitions.catalog import Catalog
from workbench.definitions.models import Tool
from workbench.definitions.servers import defined_as, is_remote, is_server
from workbench.definitions.workspace import allowed_folders
from workbench.errors import ToolError, WorkbenchError
from workbench.providers.endpoint import endpoint_of
from workbench.providers.pool import Providers, TierProviders
from workbench.providers.scripted import ScriptedProvider
from workbench.providers.stub import StubProvider
from workbench.records.plan import Plan
from workbench.tools.builtin.calling import refusal
from workbench.tools.builtin.paths import Narrowing, PathPolicy
from workbench.tools.connections import Connection
from workbench.tools.mcp.servers import McpServers
from workbench.tools.python.loader import PythonTools


@dataclass(frozen=True)
class Environment:
    catalog: Catalog
    python: PythonTools
    home: Path
    servers: McpServers

    @cached_property
    def allowed(self) -> tuple[Path, ...]:
        return allowed_folders(self.catalog.folder, self.catalog.settings)

    @cached_property
    def _secret_variables(self) -> tuple[str, ...]:
        keys = [tier.api_key_env for tier in self.catalog.settings.models.values()]
        return tuple(filter(None, [*keys, *(tool.connection.get("token_env") for tool in self.catalog.tools.values())]))

    def walls(self, output_dir: Path, narrowings: tuple[Narrowing, ...]) -> PathPolicy:
        return PathPolicy(self.catalog.folder, self.home, output_dir, self.allowed, narrowings, self._secret_variables)

    def connection(self, tool: Tool) -> Connection:
        """How to reach the server behind a tool of a plan. Raises ToolError."""
        if (today := self._today(tool)) is None:
            raise ToolError("Its definition is gone.")
        return Connection.of(today, self.catalog.folder)

    def roles_of(self, person: str) -> list[str] | None:
        """None means every role, as when the settings list no people."""
        people = self.catalog.settings.people
        if not people:
            return None
        return people[person].roles if person in people else []

    async def prepare(self, plan: Plan, providers: Providers) -> TierProviders:
        """Refuse a run that could not go through, and return a provider for each tier that it uses."""
        self.catalog.require_settings()
        for tool in plan.tools.values():
            if not tool.builtin:
                self._require_function(tool.implementation)
            elif reason := refusal(tool, self.catalog.folder, self.allowed):
                raise WorkbenchError(reason)
            elif is_server(tool) or is_remote(tool):
                self._require_connection(tool)

        tiers = sorted({speaker.tier for speaker in plan.models.values()})
        if plan.stub:
            return dict.fromkeys(tiers, StubProvider())
        if plan.script is not None:
            return dict.fromkeys(tiers, ScriptedProvider(plan.script))
        known = self.catalog.settings.models
        if gone := [tier for tier in tiers if tier not in known]:
            raise WorkbenchError(f"This run uses the tier {gone[0]!r}. Put [models.{gone[0]}] back in workbench.toml.")
        endpoints = {s.tier: endpoint_of(s.tier, known[s.tier], s.provider) for s in plan.models.values()}
        return {tier: await providers.get(endpoint) for tier, endpoint in endpoints.items()}

    def _today(self, tool: Tool) -> Tool | None:
        today = self.catalog.tools.get(defined_as(tool))
        return today if today and today.connection and today.implementation == tool.implementation else None

    def _require_connection(self, tool: Tool) -> None:
        if tool.name in self.catalog.files:
            self.catalog.require(tool.name)
        if self._today(tool) is None:
            raise WorkbenchError(
                f"This run needs the definition of the {tool.implementation} tool {tool.name!r}, which says how to "
                "reach its server. Put it back."
            )

    def _require_function(self, name: str) -> None:
        if name in self.catalog.files:
            self.catalog.require(name)
        tool = self.catalog.tools.get(name)
        if tool is None or tool.builtin or tool.implementation != name:
            raise WorkbenchError(f"This run needs the Python tool {name!r}, which is gone. Put it back under tools/.")


def require_prices(plan: Plan, name: str, capped: bool) -> None:
    """A budget can hold only over models whose price is known."""
    owners = [name] if capped else []
    for agent in plan.agents.values():
        owners += [agent.name] if agent.budget is not None else []
        owners += [member.to for member in agent.team if member.budget is not None]
    for owner in owners:
        for speaker in plan.models_below(owner):
            if speaker.rates is None:
                raise WorkbenchError(
                    f"{owner!r} has a budget, but the model {speaker.model!r} that {speaker.name!r} uses has no price. "
                    f"Add `price = {{ input = ..., output = ... }}` under [models.{speaker.tier}] in workbench.toml "
                    "(0 for a free model), or remove the budget."
                )
