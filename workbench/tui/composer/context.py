"""What the composer's screens work with: the workspace as it is now, and checking and saving off the screen's loop."""

import os
from collections.abc import Awaitable, Callable
from functools import partial
from pathlib import Path

from workbench.definitions.catalog import Catalog
from workbench.definitions.problems import Problem
from workbench.editing import ChangedOutside, Draft
from workbench.editing.tool_imports import ToolImporter
from workbench.threads import in_thread
from workbench.tui.actions.screen import ActionScreen
from workbench.tui.composer.menu import Callback, Menu, MenuItem, run_callback

TYPING_PAUSE_SECONDS = 0.25


class ComposerContext:
    """What the composer's screens share for as long as the composer is open."""

    def __init__(
        self, screen: ActionScreen, catalog: Catalog, open_file: Callable[["ComposerContext", Path], Awaitable[None]]
    ) -> None:
        """`open_file` opens the screen that fits a file. It is passed in because those screens import this module."""
        self.app = screen.app
        self.session = screen.session
        self.remapped = screen.remapped
        self.client = screen.operations.client
        self.catalog = catalog
        self.folder = catalog.folder
        self._open_file = open_file
        self._import_tools = ToolImporter()

    def relative_path(self, file: str | Path) -> str:
        """Return a file's path relative to the workspace."""
        return os.path.relpath(file, self.folder)

    async def problems(self, draft: Draft) -> list[Problem]:
        """Return what would be wrong if the draft were saved."""
        return await in_thread(draft.problems, self.folder, self._import_tools)

    async def save(self, draft: Draft, then: Callback, *, overwrite: bool = False) -> None:
        """Save a draft and go on with `then`. If something else has changed its file, ask what to do."""
        try:
            await in_thread(partial(draft.save, self.folder, self._import_tools, overwrite=overwrite))
        except ChangedOutside:
            items = [
                MenuItem("Go on editing", lambda: None, "the file stays as it is", "g"),
                MenuItem(
                    "Overwrite it", partial(self.save, draft, then, overwrite=True), "the other change is lost", "o"
                ),
            ]
            if draft.path.is_file():
                items.insert(1, MenuItem("Reload it", partial(self._reopen, draft.path), "your changes are lost", "r"))
            intro = f"{self.relative_path(draft.path)} was changed by something else while you had it open."
            await self.app.push_screen(Menu("Not saved", items, intro))
            return
        await self.reload()
        self.app.notify(f"Saved {self.relative_path(draft.path)}.", timeout=2)
        await run_callback(self.app, then)

    async def _reopen(self, path: Path) -> None:
        await self.reload()
        self.app.pop_screen()
        await self._open_file(self, path)

    async def reload(self) -> None:
        """Read the workspace again now. The panes would notice a change too late to select what is new."""
        self.catalog = await self.client.catalog()
        self.session.snapshot = await self.client.workspace()
        self.session.on_change()

    def select(self, name: str) -> None:
        """Show an agent in the panes, as it is defined now."""
        if name in self.session.snapshot.listed:
            self.session.select_agent(name)

    def follow(self, saved: Draft) -> None:
        """Select a definition that has just been saved. If the open run uses it, the run stays as it is."""
        timeline = self.session.timeline
        if timeline is None or name_of(saved) not in timeline.plan.agents:
            self.select(name_of(saved))


def name_of(draft: Draft) -> str:
    """Return the name that a draft defines."""
    return str(draft.data.get("name") or draft.path.stem)


def copy_of(draft: Draft) -> Draft:
    """Return a copy of a draft to try changes on, or to hand to another thread. It is never saved."""
    return Draft(draft.path, None, draft.text)


def node_field(context: ComposerContext, graph: str, node: str | None) -> str:
    """Return the field of a node in the saved graph, for `Catalog.locate`. It is empty if there is no such node."""
    agent = context.catalog.agents.get(graph)
    if agent and agent.graph:
        for index, saved in enumerate(agent.graph.nodes):
            if saved.id == node:
                return f"graph.nodes.{index}"
    return ""
