"""What a workbench holds open: the workspace as last read, the store, the model clients and MCP servers."""

import asyncio
from collections.abc import Hashable
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from workbench.definitions.catalog import fingerprint, load_catalog
from workbench.definitions.script import Script
from workbench.definitions.settings import Cluster
from workbench.definitions.workspace import cluster_of, state_folder
from workbench.engine.environment import Environment
from workbench.engine.planning import make_plan, on_tier, with_output_schema
from workbench.errors import StoreError, WorkbenchError
from workbench.providers.gate import Gates
from workbench.providers.pool import Providers
from workbench.records.plan import Plan
from workbench.store.protocol import Store
from workbench.store.sqlite.store import SqliteStore
from workbench.threads import in_thread
from workbench.tools.mcp.servers import McpServers
from workbench.tools.python.given import GivenTools, given_functions
from workbench.tools.python.loader import PythonTools
from workbench.tools.python.search_path import SearchPath
from workbench.values import JsonObject, digest

if TYPE_CHECKING:
    from workbench.api.cluster.dispatch import Dispatch

_PLANS_KEPT = 64


class Resources:
    """Opens each resource when it is first needed, and closes them all at the end."""

    def __init__(
        self, folder: Path, home: Path | None, *, notifies: bool = True, tier: str | None = None, tools: GivenTools = ()
    ) -> None:
        self.folder = folder
        self.notifies = notifies
        self.home = home or state_folder(folder)
        self.providers = Providers()
        self.servers = McpServers(self.home)
        self.closing = asyncio.Event()
        """Set as the workbench begins to close, for work that would otherwise go on for ever."""
        self._has_own_home = home is not None
        self._tier = tier
        self.given = given_functions(tools)
        """The functions that the program gave as `tools=`."""
        self._gates = Gates()
        self._search_path = SearchPath(folder)
        self._store: Store | None = None
        self.dispatch: Dispatch | None = None
        """The link to a cluster's workers, once the store is open."""
        self._is_closed = False
        self._opening = asyncio.Lock()
        self._read: tuple[Hashable, Environment] | None = None
        self._reading = asyncio.Lock()
        self._next_reading: asyncio.Task[Environment] | None = None
        self._fresh_plans: dict[tuple[str, str | None], tuple[Environment, Plan]] = {}
        self._stored_plans: dict[str, Plan] = {}

    @cached_property
    def cluster(self) -> Cluster | None:
        """The settings' `[cluster]`, unless the state folder is a rehearsal's, whose runs stay out of the cluster."""
        # What an exam has kept is opened with $WORKBENCH_HOME.
        is_an_exams = self.home.parent.name == "exams" and (self.home / "runs.db").exists()
        return None if self._has_own_home or is_an_exams else cluster_of(self.folder)

    @cached_property
    def only_queues(self) -> bool:
        """Whether runs are left to a cluster's workers. Those could not call the functions given as `tools=`."""
        return bool(self.cluster and self.cluster.temporal and not self.given)

    async def store(self) -> Store:
        """Return the store. It is opened on first use, so that checking definitions writes nothing."""
        if self._store is None:
            async with self._opening:
                if self._is_closed:
                    raise WorkbenchError("This workbench is closed. Use it inside its `async with` block.")
                self._store = self._store or await self._open_store()
        return self._store

    async def environment(self) -> Environment:
        """Return the workspace as its files are now. Callers that ask together share one reading."""
        if self._next_reading is None:
            self._next_reading = asyncio.create_task(self._read_afresh())
        return await asyncio.shield(self._next_reading)

    def plan_for(
        self,
        environment: Environment,
        name: str,
        *,
        script: Script | None,
        stub: bool,
        output_schema: JsonObject | None = None,
    ) -> Plan:
        """Return the plan for a new run. Runs that are alike share one, with all that is worked out from it."""
        key = (name, None if output_schema is None else digest(output_schema))
        made_in, plan = self._fresh_plans.get(key, (None, None))
        if plan is None or made_in is not environment or (plan.script, plan.stub) != (script, stub):
            catalog = environment.catalog if self._tier is None else on_tier(environment.catalog, self._tier)
            if output_schema is not None:
                catalog = with_output_schema(catalog, name, output_schema)
            plan = make_plan(catalog, name, script, stub)
            self._fresh_plans[key] = environment, plan
        return plan

    async def stored_plan(self, hash: str) -> Plan:
        """Return the plan that a stored run started with."""
        if hash not in self._stored_plans:
            text = await (await self.store()).history.plan(hash)
            if len(self._stored_plans) >= _PLANS_KEPT:
                self._stored_plans.clear()
            try:
                self._stored_plans[hash] = Plan.model_validate_json(text)
            except ValueError:
                raise StoreError("The definitions that this run kept are damaged. See `workbench verify`.") from None
        return self._stored_plans[hash]

    def hurry(self) -> None:
        """Stop waiting for a store that is down, as this process is stopping."""
        if self._store:
            self._store.hurry()

    async def close(self) -> None:
        """Close whatever was opened."""
        await self.servers.close()
        await self.providers.close()
        self._search_path.remove()
        self._is_closed = True
        store, self._store = self._store, None
        if store:
            await store.close()

    async def _open_store(self) -> Store:
        if self.cluster is None:
            return await SqliteStore.open(self.home)
        from workbench.api.cluster.setup import open_store

        store, self.dispatch = await open_store(self.cluster, self.home, only_queues=self.only_queues)
        return store

    async def _read_afresh(self) -> Environment:
        async with self._reading:
            # A reading that has begun may have passed a file that was changed since, so no more callers join it.
            self._next_reading = None
            return await in_thread(self._refresh)

    def _refresh(self) -> Environment:
        current = fingerprint(self.folder)
        if self._read is None or self._read[0] != current:
            self._search_path.update()
            python = PythonTools(self.given)
            catalog = load_catalog(self.folder, python.import_file, [each.signature for each in self.given.values()])
            self._read = current, Environment(catalog, python, self.home, self.servers, self._gates)
        return self._read[1]
