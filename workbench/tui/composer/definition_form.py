"""The form of an agent or of a tool definition, beside the file that it makes."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from workbench.editing import Draft, new_path, users_of
from workbench.tui.composer.context import ComposerContext, name_of, scratch
from workbench.tui.composer.draft_form import Attempt, DraftForm, Refused, blaming
from workbench.tui.composer.entry import Spec
from workbench.tui.composer.menu import Step, take
from workbench.tui.render.blocks import note, plain
from workbench.tui.widgets.document import Document
from workbench.values import Json, JsonObject


class Blank(NamedTuple):
    """A definition that has no file yet, as it has no name."""

    data: JsonObject
    folder: Path


class DefinitionForm(DraftForm):
    WRITES_FILE = True

    def __init__(
        self,
        shop: ComposerContext,
        kind: str,
        specs: Sequence[Spec],
        base: Draft | Blank,
        done: Callable[[Draft], object],
    ) -> None:
        self._kind, self._done, self._page = kind, done, Document()
        self._base = base
        self._start = scratch(base) if isinstance(base, Draft) else base
        data = base.data | {"name": name_of(base)} if isinstance(base, Draft) else base.data
        super().__init__(shop, specs, data, self._page, "File")

    @property
    def heading(self) -> list[str]:
        start = self._start
        what = list(filter(None, [str(start.data.get("implementation", ""))]))
        if isinstance(start, Blank):
            return [f"New {self._kind}", *what]
        return [name_of(start), *(what or [self._kind]), self.shop.near(start.path)]

    def on_mount(self) -> None:
        self._page.show([note("Give it a name, and its file shows here.")])

    def attempt(self, values: Mapping[str, Json]) -> Attempt | None:
        values, start = dict(values), self._start
        if isinstance(start, Draft):
            draft = scratch(start)
        elif name := values.pop("name", None):
            place = name if "/" in name else (start.folder.relative_to(self.shop.folder) / name).as_posix()
            with blaming("name"):
                draft = Draft.new(new_path(self.shop.folder, place, self._kind))
            values = {"description": None} | start.data | values
        else:
            return None
        for key, value in values.items():
            with blaming(key):
                where = tuple(key.split("."))
                draft.delete(where) if value is None else draft.set(where, value)
        if draft.data.get("config") == {} and start.data.get("config"):
            draft.delete(("config",))
        if isinstance(start, Draft) and name_of(draft) != name_of(start):
            self._require_unused(name_of(start))
        return Attempt(draft)

    def _require_unused(self, name: str) -> None:
        shop = self.shop
        if files := [shop.near(shop.catalog.files[user]) for user in users_of(shop.catalog).get(name, ())]:
            advice = "Keep the name, or leave this form and change it in all these files with your editor"
            raise Refused("name", f"{name!r} is used by {', '.join(files)}. {advice} ({shop.session.keys['edit']}).")

    def preview(self, attempt: Attempt) -> None:
        self.view_frame.retitle(self.shop.near(attempt.draft.path))
        self._page.show(plain(attempt.draft.text))

    async def accept(self, attempt: Attempt, then: Step) -> None:
        draft = attempt.draft
        if isinstance(self._base, Draft):
            self._base.set((), draft.data)
            draft = self._base
        finish = partial(self._finish, draft, then)
        await (self.shop.save(draft, finish) if self.WRITES_FILE else finish())

    async def _finish(self, draft: Draft, then: Step) -> None:
        await take(self.shop.app, then)
        await take(self.shop.app, partial(self._done, draft))


class GraphNaming(DefinitionForm):
    """The graph's own screen saves the file."""

    SUBMITS, WRITES_FILE = "done", False
