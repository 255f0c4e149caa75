"""The form of an agent or of a tool definition, beside the file that it makes."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from workbench.editing import Draft, new_path, users_of
from workbench.tui.composer.context import ComposerContext, copy_of, name_of
from workbench.tui.composer.draft_form import Candidate, DraftForm, FieldError, errors_at_field
from workbench.tui.composer.entry import FieldSpec
from workbench.tui.composer.menu import Callback, run_callback
from workbench.tui.render.blocks import note, plain
from workbench.tui.widgets.document import Document
from workbench.values import Json, JsonObject


class NewDefinition(NamedTuple):
    """A definition that has no name yet, and so no file: its first keys, and the folder that it will go in."""

    data: JsonObject
    folder: Path


class DefinitionForm(DraftForm):
    """A form that edits an agent or a tool definition, and shows the text of its file as it would be saved."""

    WRITES_FILE = True

    def __init__(
        self,
        context: ComposerContext,
        kind: str,
        specs: Sequence[FieldSpec],
        base: Draft | NewDefinition,
        done: Callable[[Draft], object],
    ) -> None:
        self._kind = kind
        self._done = done
        self._page = Document()
        self._base = base
        # Typed values are tried on another thread, so they start from a copy that never changes.
        self._start = base
        data = base.data
        if isinstance(base, Draft):
            self._start = copy_of(base)
            data["name"] = name_of(base)
        super().__init__(context, specs, data, self._page, "File")

    @property
    def heading(self) -> list[str]:
        """The title names the definition, its implementation or kind, and its file."""
        start = self._start
        implementation = str(start.data.get("implementation", ""))
        if isinstance(start, Draft):
            return [name_of(start), implementation or self._kind, self.context.relative_path(start.path)]
        if implementation:
            return [f"New {self._kind}", implementation]
        return [f"New {self._kind}"]

    def on_mount(self) -> None:
        """Fill the preview with a note until there is a file to show."""
        self._page.show([note("Give it a name, and its file shows here.")])

    def try_values(self, values: Mapping[str, Json]) -> Candidate | None:
        """Write the values into a copy of the definition. A new definition needs its name first."""
        values = dict(values)
        start = self._start
        if isinstance(start, Draft):
            draft = copy_of(start)
        elif name := values.pop("name", None):
            draft = self._new_draft(name, start.folder)
            values = {"description": None} | start.data | values
        else:
            return None
        for key, value in values.items():
            where = tuple(key.split("."))
            with errors_at_field(key):
                if value is None:
                    draft.delete(where)
                else:
                    draft.set(where, value)
        if draft.data.get("config") == {} and start.data.get("config"):
            draft.delete(("config",))
        if isinstance(start, Draft) and name_of(draft) != name_of(start):
            self._require_unused(name_of(start))
        return Candidate(draft)

    def _new_draft(self, name: str, folder: Path) -> Draft:
        """Start a file in `folder`, unless the name has a folder of its own."""
        if "/" not in name:
            name = (folder.relative_to(self.context.folder) / name).as_posix()
        with errors_at_field("name"):
            return Draft.new(new_path(self.context.folder, name, self._kind))

    def _require_unused(self, name: str) -> None:
        context = self.context
        users = users_of(context.catalog).get(name, ())
        if files := [context.relative_path(context.catalog.files[user]) for user in users]:
            advice = "Keep the name, or leave this form and change it in all these files with your editor"
            key = context.session.keys["edit"]
            raise FieldError("name", f"{name!r} is used by {', '.join(files)}. {advice} ({key}).")

    def preview(self, candidate: Candidate) -> None:
        """Show the text of the file."""
        self.view_frame.retitle(self.context.relative_path(candidate.draft.path))
        self._page.show(plain(candidate.draft.text))

    async def accept(self, candidate: Candidate, then: Callback) -> None:
        """Save the definition, or only change its draft if this form writes no file."""
        draft = candidate.draft
        if isinstance(self._base, Draft):
            self._base.set((), draft.data)
            draft = self._base
        finish = partial(self._finish, draft, then)
        if self.WRITES_FILE:
            await self.context.save(draft, finish)
        else:
            await finish()

    async def _finish(self, draft: Draft, then: Callback) -> None:
        await run_callback(self.context.app, then)
        await run_callback(self.context.app, partial(self._done, draft))


class GraphNaming(DefinitionForm):
    """A form for a graph's name and description. It writes no file, as the graph screen does the saving."""

    SUBMITS = "done"
    WRITES_FILE = False
