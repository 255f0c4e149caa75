"""A form over a draft. What is typed is tried on a copy and checked as `check` would, and marks the field at fault."""

import asyncio
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from textual.widget import Widget

from workbench.definitions.problems import Problem
from workbench.editing import Draft
from workbench.errors import WorkbenchError
from workbench.threads import in_thread
from workbench.tui.composer.context import TYPING_PAUSE_SECONDS, ComposerContext
from workbench.tui.composer.entry import Spec
from workbench.tui.composer.form import FormScreen
from workbench.tui.composer.menu import Step
from workbench.tui.text import content
from workbench.values import Json

_LONGEST_REMARKS = 1000


class Attempt(NamedTuple):
    draft: Draft
    prefix: str = ""
    """Where the form's keys are in it, as problems write that."""
    node: str = ""
    edge: int | None = None
    """With `node`, the part of a graph that it is about."""
    caution: str = ""
    """What it would break that `check` does not look at."""


class Refused(Exception):
    def __init__(self, key: str, message: str) -> None:
        super().__init__(message)
        self.key = key


@contextmanager
def blaming(key: str) -> Iterator[None]:
    try:
        yield
    except WorkbenchError as error:
        raise Refused(key, str(error)) from None


class DraftForm(FormScreen):
    WRITES_FILE = False
    """If not, an error that none of its fields can mend is left for the graph to show."""

    def __init__(self, shop: ComposerContext, specs: Sequence[Spec], data: Json, view: Widget, view_title: str) -> None:
        super().__init__(shop, specs, data, view, view_title)
        self.has_tried = False

    def attempt(self, values: Mapping[str, Json]) -> Attempt | None:
        """On another thread. None if too little has been typed to check anything."""
        raise NotImplementedError

    def preview(self, attempt: Attempt) -> None:
        raise NotImplementedError

    async def accept(self, attempt: Attempt, then: Step) -> None:
        raise NotImplementedError

    def on_mount(self) -> None:
        self.check_soon(0)

    def on_text_area_changed(self) -> None:
        self.check_soon()

    def check_soon(self, seconds: float = TYPING_PAUSE_SECONDS) -> None:
        async def later() -> None:
            await asyncio.sleep(seconds)
            await self._check()

        self.in_background(later)

    async def save(self, then: Step) -> None:
        self.workers.cancel_node(self)
        self.has_tried = True
        if attempt := await self._check():
            await self.accept(attempt, then)
        elif not self.entry.is_invalid:
            self.go_to(next((entry for entry in self.entries.values() if entry.is_invalid), self.entry))

    async def _check(self) -> Attempt | None:
        """The attempt, if it is fit to accept."""
        values, faults = self.read()
        errors = {key: [fault] for key, fault in faults.items() if self.has_tried or self.entries[key].is_changed}
        warnings: dict[str, list[str]] = {}
        attempt = None
        try:
            with blaming(""):
                attempt = await in_thread(self.attempt, values)
                problems = await self.shop.problems(attempt.draft) if attempt else []
        except Refused as refusal:
            errors.setdefault(refusal.key, [str(refusal)])
            attempt, problems = None, []
        if attempt:
            self.preview(attempt)
            warnings[""] = [attempt.caution] if attempt.caution else []
            for problem in problems:
                key, message = self._place(problem, attempt)
                is_early = not (self.has_tried or self.is_changed or attempt.draft.path.exists())
                if key not in faults and not is_early and (key or self.WRITES_FILE):
                    (errors if problem.severity == "error" else warnings).setdefault(key, []).append(message)
        for key, entry in self.entries.items():
            entry.mark(errors.get(key, ()), warnings.get(key, ()))
        remarks = [f"✗ {text}" for text in errors.get("", ())] + [f"! {text}" for text in warnings.get("", ())]
        self.remarks.display = bool(remarks)
        self.remarks.set_class("" in errors, "-invalid")
        self.remarks.update(content("\n".join(remarks)[:_LONGEST_REMARKS]))
        self.call_after_refresh(self.entry.scroll_visible, animate=False)
        return None if errors or faults else attempt

    def _place(self, problem: Problem, attempt: Attempt) -> tuple[str, str]:
        """The key of its field, or an empty one, and its words."""
        field, message = problem.field or "", problem.message.replace(f"{self.shop.folder}/", "")
        if problem.file != str(attempt.draft.path):
            return "", f"{self.shop.near(problem.file)}: {message}"
        for key in self.entries:
            if _plain(f"{field}.").startswith(_plain(f"{attempt.prefix}{key}.")):
                return key, message
        return "", f"{field}: {message}" if field else message


def _plain(field: str) -> str:
    """The same for either spelling of a key."""
    return field.replace("_", "").lower()
