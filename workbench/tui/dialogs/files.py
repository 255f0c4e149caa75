"""A run's files: a list, with a preview of the selected one, which can be opened, saved or have its path copied."""

import asyncio
import atexit
import shutil
import tempfile
from collections.abc import Awaitable, Callable
from functools import cache
from pathlib import Path
from typing import ClassVar

from textual import work
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical
from textual.screen import ModalScreen

from workbench.api.fetching import fetch, save
from workbench.definitions.workspace import resolve_path
from workbench.display.formatting import SHORT, count, file_size
from workbench.display.text import one_line
from workbench.errors import WorkbenchError
from workbench.records.attachments import MAX_BYTES
from workbench.records.run_files import RunFile, safe_name
from workbench.tui.dialogs.ask import ConfirmDialog
from workbench.tui.opening import open_file
from workbench.tui.render.blocks import BLANK, Block, note
from workbench.tui.render.files import preview
from workbench.tui.state.operations import Operations
from workbench.tui.text import DIM, Part, content, spread
from workbench.tui.widgets.document import Document
from workbench.tui.widgets.rows import Rows

_MOST_ROWS = 8
_SETTLE_SECONDS = 0.05
_ORIGINS = {"attached": "attached", "tool": "from a tool", "written": "written"}


class FilesDialog(ModalScreen[None]):
    """This dialog lists what a run wrote and its attachments."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("escape,q", "dismiss", priority=True),
        Binding("up,k", "move(-1)", priority=True),
        Binding("down,j", "move(1)", priority=True),
        Binding("pageup", "page(-1)", priority=True),
        Binding("pagedown", "page(1)", priority=True),
        Binding("enter,o", "open", priority=True),
        Binding("s", "save", priority=True),
        Binding("S", "save_all", priority=True),
        Binding("y", "copy_path", priority=True),
    ]
    DEFAULT_CSS = """
    FilesDialog Document { height: 1fr; margin-top: 1; }
    """

    def __init__(self, run_id: str, files: list[RunFile], operations: Operations) -> None:
        super().__init__()
        self._run_id = run_id
        self._files = files
        self._operations = operations
        self._list = Rows(self._draw, self._select)
        self._list.styles.height = min(len(files), _MOST_ROWS)
        self._preview = Document()

    def compose(self) -> ComposeResult:
        """Lay out the list above the preview."""
        with Vertical(classes="dialog") as dialog:
            dialog.styles.width = dialog.styles.height = "100%"
            dialog.border_title = content(f"Files of run {self._run_id[:SHORT]} · {len(self._files):,}")
            dialog.border_subtitle = "enter open · s save · S save all · y copy path · esc close"
            yield from (self._list, self._preview)

    def on_mount(self) -> None:
        """Select the first file."""
        self._select(0)

    def action_move(self, by: int) -> None:
        """Select the next or the previous file."""
        self._list.move(by)

    def action_page(self, by: int) -> None:
        """Scroll the preview."""
        self._preview.move(by * self._preview.page)

    def action_open(self) -> None:
        """Open the file in the program that suits its type."""

        async def open(file: RunFile) -> None:
            open_file(self.app, await self._on_disk(file), file["mime_type"])

        self._operations.spawn(open(self._selected))

    def action_copy_path(self) -> None:
        """Copy the file's path. An attachment has none, so it is copied to a temporary folder first."""

        async def copy(file: RunFile) -> None:
            path = await self._on_disk(file)
            self.app.copy_to_clipboard(str(path))
            self._tell(f"Copied {path}")

        self._operations.spawn(copy(self._selected))

    def action_save(self) -> None:
        """Ask where to save the file, and save it."""
        file = self._selected
        name = safe_name(file["path"])

        async def write(target: Path) -> None:
            if target.is_dir():
                target /= name
            await asyncio.to_thread(save, target, await self._read(file))
            self._tell(f"Saved {target}")

        self._ask_for_path("Save the file as:", name, write)

    def action_save_all(self) -> None:
        """Ask for a folder, and save every file in it."""

        async def write(folder: Path) -> None:
            await fetch(self._operations.client, self._run_id, self._files, folder)
            self._tell(f"Saved {count(len(self._files), 'file')} in {folder}")

        self._ask_for_path("Save all the files in the folder:", f"run-{self._run_id[:SHORT]}", write)

    @property
    def _selected(self) -> RunFile:
        return self._files[self._list.cursor or 0]

    def _ask_for_path(self, question: str, proposal: str, write: Callable[[Path], Awaitable[None]]) -> None:
        async def resolve_and_write(written: str) -> None:
            await write(resolve_path(Path(), written))

        def decided(written: str | None) -> None:
            if written and written.strip():
                self._operations.spawn(resolve_and_write(written.strip()))

        self.app.push_screen(ConfirmDialog(question, "Save", "Cancel", proposal), decided)

    def _tell(self, message: str) -> None:
        self.app.notify(one_line(message, 400), markup=False)

    def _select(self, number: int) -> None:
        self._list.show(len(self._files), number)
        self._show_selected()

    @work(exclusive=True)
    async def _show_selected(self) -> None:
        file = self._selected
        await asyncio.sleep(_SETTLE_SECONDS)  # so that a held key reads no file on the way
        blocks: list[Block] = [note(one_line(_description(file), 600)), BLANK]
        if file["bytes"] > MAX_BYTES:
            blocks.append(note("This file is too large for a preview."))
        else:
            try:
                data = await self._read(file)
            except WorkbenchError as error:
                blocks.append(note(str(error), "red"))
            else:
                size = self._preview.width, self._preview.size.height - len(blocks)
                blocks += await asyncio.to_thread(preview, data, file["mime_type"], *size)
        self._preview.show(blocks, file["path"])

    async def _read(self, file: RunFile) -> bytes:
        [data] = await self._operations.client.read_files(self._run_id, [file["path"]])
        return data

    async def _on_disk(self, file: RunFile) -> Path:
        if file["location"] is not None:
            return Path(file["location"])
        path = Path(tempfile.mkdtemp(dir=_temporary_folder()), safe_name(file["path"]))
        await asyncio.to_thread(save, path, await self._read(file))
        return path

    def _draw(self, number: int, width: int) -> list[Part]:
        file = self._files[number]
        name = file["path"] if file["origin"] == "written" else file["name"]
        about = f"{_ORIGINS[file['origin']]}  {file_size(file['bytes']):>8}"
        return spread([Part(one_line(name, width))], [Part(about, DIM)], width)


def _description(file: RunFile) -> str:
    parts = [file["mime_type"]]
    if file["step"]:
        parts.append(f"from {file['step']}")
    if file["caveat"]:
        parts.append(f"for models: {file['caveat']}")
    return " · ".join(parts)


@cache
def _temporary_folder() -> str:
    """Make a private folder for copies of attachments, which lasts until the program ends."""
    folder = tempfile.mkdtemp(prefix="workbench-files-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return folder
