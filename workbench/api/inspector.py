"""The closer look that the faces need. It is not part of the public interface."""

from functools import partial
from pathlib import Path

from workbench.api.resources import Resources
from workbench.api.runner import Runner
from workbench.definitions.catalog import Catalog
from workbench.definitions.problems import Problem
from workbench.definitions.saving import problems_if_written
from workbench.engine.agent.conversations import exchanges_before, messages_of
from workbench.engine.agent.transcript import rebuild
from workbench.errors import NotFound, suggest
from workbench.records.plan import Plan
from workbench.records.state import RunState
from workbench.store.sqlite.history import History
from workbench.store.sqlite.inbox import Inbox
from workbench.store.sqlite.tokens import Tokens
from workbench.threads import in_thread
from workbench.tools.checking import problems_of
from workbench.tools.python.loader import PythonTools
from workbench.values import JsonObject


class Inspector:
    def __init__(self, resources: Resources, runner: Runner) -> None:
        self._resources, self._runner = resources, runner
        self.folder, self.home = resources.folder, resources.home

    @property
    def held(self) -> list[str]:
        """The runs that this process is running."""
        return list(self._runner.held)

    async def catalog(self) -> Catalog:
        """The same object for as long as no file has changed."""
        return (await self._resources.environment()).catalog

    async def history(self) -> History:
        return (await self._resources.store()).history

    async def inbox(self) -> Inbox:
        return (await self._resources.store()).inbox

    async def tokens(self) -> Tokens:
        return (await self._resources.store()).tokens

    async def check_draft(self, path: Path, text: str) -> list[Problem]:
        """What `check` would say of this file, and newly of others, once saved."""
        folder = (await self.catalog()).folder
        check = partial(problems_of, folder)
        return await in_thread(problems_if_written, folder, path, text, PythonTools().import_file, check)

    async def state(self, run: str) -> RunState:
        history = await self.history()
        return await history.state(await history.expand(run))

    async def plan(self, state: RunState) -> Plan:
        """The definitions that the run started with."""
        return await self._resources.stored_plan(state.header["plan"])

    async def due(self) -> list[str]:
        """Paused runs that could go on: a question was answered, or is past its deadline."""
        return await (await self._resources.store()).inbox.due()

    async def resumable(self) -> list[str]:
        """The interrupted runs, oldest first, and then those that are due."""
        interrupted = await (await self.history()).summaries(status="interrupted", limit=-1)
        return [run.run_id for run in reversed(interrupted)] + await self.due()

    async def prompt(self, state: RunState, path: str) -> JsonObject:
        """What the model step at `path` was sent: `model`, `system`, `tools`, `messages` and `output_schema`."""
        from workbench.engine.agent.loop import without_delegates
        from workbench.engine.tool.mcp import with_offers

        step = state.steps.get(path)
        if step is None or step.kind != "model" or step.parent is None:
            calls = [path for path, step in state.steps.items() if step.kind == "model"]
            raise NotFound(f"Run {state.run_id} has no model call at {path!r}.{suggest(path, calls)}")
        plan, caller = await self.plan(state), state.steps[step.parent]
        speaker = with_offers(plan.speakers[caller.detail.get("speaker", caller.name)], plan, state)
        if caller.detail.get("alone"):
            speaker = without_delegates(speaker, plan.agents[caller.name])
        earlier = await exchanges_before(await self._resources.store(), state, caller.path)
        messages = messages_of(earlier, caller.detail.get("prompt")) + rebuild(state, caller.path, until=path)
        return speaker.model_dump(include={"model", "system", "tools", "output_schema"}) | {"messages": messages}
