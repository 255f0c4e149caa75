"""What the composer's screens work with: the workspace as it is now, and checking and saving off the screen's loop."""

import os
from collections.abc import Hashable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from workbench.definitions.catalog import Catalog
from workbench.definitions.parsing.scan import code_below, stamp
from workbench.definitions.problems import Problem
from workbench.definitions.signature import ToolFile
from workbench.editing import ChangedOutside, Draft
from workbench.threads import in_thread
from workbench.tools.python.loader import PythonTools
from workbench.tui.composer.menu import Item, Menu, Step, take

if TYPE_CHECKING:
    from workbench.tui.main_screen import MainScreen

TYPING_PAUSE_SECONDS = 0.25


class ComposerContext:
    def __init__(self, main: "MainScreen", catalog: Catalog) -> None:
        self.app, self.session, self.remapped = main.app, main.session, main.remapped
        self.backend = main.operations.backend
        self.catalog, self.folder = catalog, catalog.folder
        self._imported: dict[Hashable, ToolFile] = {}

    @classmethod
    async def open(cls, main: "MainScreen") -> "ComposerContext":
        return cls(main, await main.operations.backend.call(lambda bench: bench.inspector.catalog()))

    def near(self, file: str | Path) -> str:
        return os.path.relpath(file, self.folder)

    def import_tools(self, path: Path) -> ToolFile:
        """A Python file is not run again for every key that is typed."""
        version = path, *map(stamp, code_below(path.parent))
        if version not in self._imported:
            self._imported[version] = PythonTools().import_file(path)
        return self._imported[version]

    async def problems(self, draft: Draft) -> list[Problem]:
        return await in_thread(draft.problems, self.folder, self.import_tools)

    async def save(self, draft: Draft, then: Step, *, overwrite: bool = False) -> None:
        try:
            await in_thread(partial(draft.save, self.folder, self.import_tools, overwrite=overwrite))
        except ChangedOutside:
            items = [
                Item("Go on editing", lambda: None, "the file stays as it is", "g"),
                Item("Overwrite it", partial(self.save, draft, then, overwrite=True), "the other change is lost", "o"),
            ]
            if draft.path.is_file():
                items.insert(1, Item("Reload it", partial(self._reopen, draft.path), "your changes are lost", "r"))
            intro = f"{self.near(draft.path)} was changed by something else while you had it open."
            await self.app.push_screen(Menu("Not saved", items, intro))
            return
        await self.reload()
        self.app.notify(f"Saved {self.near(draft.path)}.", timeout=2)
        await take(self.app, then)

    async def _reopen(self, path: Path) -> None:
        from workbench.tui.composer.opening import compose_file  # whose screens import this module

        await self.reload()
        self.app.pop_screen()
        await compose_file(self, path)

    async def reload(self) -> None:
        """The panes would notice a change by themselves, but too late to select what is new."""
        # The first call may join a reading that began before the change.
        for _ in range(2):
            self.catalog = await self.backend.call(lambda bench: bench.inspector.catalog())
        self.session.snapshot = await self.backend.call(lambda bench: bench.workspace())
        self.session.on_change()

    def select(self, name: str) -> None:
        """Show an agent in the panes, as it is defined now."""
        if name in self.session.snapshot.listed:
            self.session.select_agent(name)

    def follow(self, saved: Draft) -> None:
        self.select(name_of(saved))


def name_of(draft: Draft) -> str:
    return str(draft.data.get("name") or draft.path.stem)


def scratch(draft: Draft) -> Draft:
    """A copy to try changes on, or to hand to another thread. It is never saved."""
    return Draft(draft.path, None, draft.text)
