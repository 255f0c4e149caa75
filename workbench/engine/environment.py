"""What each process reads afresh: Python code, keys, addresses, servers, roles and allowed folders."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from weakref import WeakKeyDictionary

from workbench.definitions.builtins import HTTP, builtin_of
from workbench.definitions.catalog import Catalog
from workbench.definitions.graph.topology import Topology
from workbench.definitions.models import Tool
from workbench.definitions.parsing.includes import included_places
from workbench.definitions.servers import defined_as, is_remote, is_server
from workbench.definitions.variables import variables_in
from workbench.definitions.workspace import allowed_folders
from workbench.engine.graph.compiled import CompiledNodes, compile_graph
from workbench.errors import ToolError, WorkbenchError
from workbench.providers.endpoint import endpoint_of
from workbench.providers.gate import Gates
from workbench.providers.pool import Providers, TierProviders
from workbench.providers.scripted import ScriptedProvider
from workbench.providers.stub import StubProvider
from workbench.records.plan import Plan
from workbench.tools.builtin.calling import preflight_problem
from workbench.tools.builtin.paths import Narrowing, PathPolicy
from workbench.tools.connections import Connection
from workbench.tools.mcp.servers import McpServers
from workbench.tools.python.loader import PythonTools


@dataclass(frozen=True)
class Environment:
    """The part of a run's setting that its plan does not fix, and that may differ when it is resumed."""

    catalog: Catalog
    python: PythonTools
    home: Path
    servers: McpServers
    gates: Gates
    learnt_windows: dict[tuple[str, str], int] = field(default_factory=dict, init=False, compare=False)
    """The context window that a server has named in refusing a prompt, by tier and model."""
    _compiled: WeakKeyDictionary[Topology, CompiledNodes] = field(
        default_factory=WeakKeyDictionary, init=False, repr=False, compare=False
    )

    @cached_property
    def allowed(self) -> tuple[Path, ...]:
        """The folders that the settings allow file tools to use."""
        return allowed_folders(self.catalog.folder, self.catalog.settings)

    @cached_property
    def _included(self) -> tuple[Path, ...]:
        return included_places(self.catalog.folder, self.catalog.settings)

    @cached_property
    def _secret_variables(self) -> tuple[str, ...]:
        settings = self.catalog.settings
        variables = [tier.api_key_env for tier in settings.models.values()]
        variables += [rule.url_env for rule in settings.notify]
        for trigger in settings.triggers.values():
            variables.append(trigger.webhook.secret_env if trigger.webhook else None)
            variables.append(trigger.imap.password_env if trigger.imap else None)
        if cluster := settings.cluster:
            variables += [cluster.database_env, cluster.api_key_env]
        for tool in self.catalog.tools.values():
            variables.append(tool.connection.get("token_env"))
            variables += [
                name for text in (tool.connection.get("headers") or {}).values() for name in variables_in(text)
            ]
        variables += [name for text in settings.telemetry.headers.values() for name in variables_in(text)]
        return tuple(variable for variable in variables if variable)

    def path_policy(self, output_dir: Path, narrowings: tuple[Narrowing, ...]) -> PathPolicy:
        """Return the rules for which files a step's tools may touch."""
        return PathPolicy(
            self.catalog.folder, self.home, output_dir, self.allowed, narrowings, self._secret_variables, self._included
        )

    def compiled_nodes(self, plan: Plan, topology: Topology) -> CompiledNodes:
        """Return the compiled nodes of one of a plan's graphs. All the runs of that plan share them."""
        nodes = self._compiled.get(topology)
        if nodes is None:
            nodes = compile_graph(plan, topology)
            self._compiled[topology] = nodes
        return nodes

    def connection(self, tool: Tool) -> Connection:
        """Return how to reach the server behind a tool of a plan. Raises ToolError."""
        if (current := self._current_definition(tool)) is None:
            raise ToolError("Its definition is gone.")
        return Connection.of(current, self.catalog.folder)

    def roles_of(self, person: str) -> list[str] | None:
        """Return a person's roles. None means every role, which all have when the settings list no people."""
        people = self.catalog.settings.people
        if not people:
            return None
        return people[person].roles if person in people else []

    async def prepare(self, plan: Plan, providers: Providers) -> TierProviders:
        """Refuse a run that could not go through, and return a provider for each tier that it uses."""
        self.catalog.require_settings()
        for tool in plan.tools.values():
            if (plan.script_for(tool) is not None or self.python.given_for(tool)) and not is_server(tool):
                continue  # It is never called, so its program or its key need not be here.
            if not tool.builtin:
                self._require_function(tool.implementation)
            elif reason := preflight_problem(tool, self.catalog.folder, self.allowed):
                raise WorkbenchError(reason)
            elif is_server(tool) or is_remote(tool) or builtin_of(tool) is HTTP:
                self._require_connection(tool)

        tiers = sorted({config.tier for config in plan.models.values()})
        if plan.stub:
            return dict.fromkeys(tiers, StubProvider())
        if plan.script is not None:
            return dict.fromkeys(tiers, ScriptedProvider(plan.script))
        known = self.catalog.settings.models
        if gone := [tier for tier in tiers if tier not in known]:
            raise WorkbenchError(f"This run uses the tier {gone[0]!r}. Put [models.{gone[0]}] back in workbench.toml.")
        endpoints = {
            config.tier: endpoint_of(config.tier, known[config.tier], config.provider)
            for config in plan.models.values()
        }
        return {tier: await providers.get(endpoint) for tier, endpoint in endpoints.items()}

    def _current_definition(self, tool: Tool) -> Tool | None:
        """Find the definition that says how to reach a tool's server. A plan does not, as that may hold secrets."""
        current = self.catalog.tools.get(defined_as(tool))
        if current and current.connection and builtin_of(current) is builtin_of(tool):
            return current
        return None

    def _require_connection(self, tool: Tool) -> None:
        if tool.name in self.catalog.files:
            self.catalog.require(tool.name)
        if self._current_definition(tool) is None:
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
    """Refuse a run in which a budget covers a model without a price. `capped` says that the run itself has one."""
    budgeted = [name] if capped else []
    for agent in plan.agents.values():
        if agent.budget is not None:
            budgeted.append(agent.name)
        budgeted += [member.to for member in agent.team if member.budget is not None]
    for owner in budgeted:
        for config in plan.models_below(owner):
            if config.rates is None:
                raise WorkbenchError(
                    f"{owner!r} has a budget, but the model {config.model!r} that {config.name!r} uses has no price. "
                    f"Add `price = {{ input = ..., output = ... }}` under [models.{config.tier}] in workbench.toml "
                    "(0 for a free model), or remove the budget."
                )
