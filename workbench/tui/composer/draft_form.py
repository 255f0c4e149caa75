"""The base of the forms that edit a draft.

What is typed is tried on a copy of the draft and checked as `workbench check` would. Each problem is shown at the field
that causes it.
"""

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
from workbench.tui.composer.entry import FieldSpec
from workbench.tui.composer.form import FormScreen
from workbench.tui.composer.menu import Callback
from workbench.tui.text import content
from workbench.values import Json

_LONGEST_REMARKS = 1000
_NO_FIELD = ""
"""The key for problems that belong to no field. They are shown below the form."""


class Candidate(NamedTuple):
    """A copy of the draft with the form's values written into it."""

    draft: Draft
    prefix: str = ""
    """What comes before the form's keys in `Problem.field`, such as `graph.nodes.2.`."""
    node: str = ""
    """The node that the form edits, or the one that its edge leaves."""
    edge: int | None = None
    """The index of the edge that the form edits."""
    warning: str = ""
    """What the change would break that `check` does not look at."""


class FieldError(Exception):
    """The value of the field `key` cannot be written into the draft."""

    def __init__(self, key: str, message: str) -> None:
        super().__init__(message)
        self.key = key


@contextmanager
def errors_at_field(key: str) -> Iterator[None]:
    """Turn a WorkbenchError that is raised in the block into a FieldError for the field `key`."""
    try:
        yield
    except WorkbenchError as error:
        raise FieldError(key, str(error)) from None


class DraftForm(FormScreen):
    """A form whose values are checked against the workspace while they are typed."""

    WRITES_FILE = False
    """Whether submitting saves a file. If not, errors that no field can mend are left for the graph screen to show."""

    def __init__(
        self, context: ComposerContext, specs: Sequence[FieldSpec], data: Json, view: Widget, view_title: str
    ) -> None:
        super().__init__(context, specs, data, view, view_title)
        self.has_submitted = False

    def try_values(self, values: Mapping[str, Json]) -> Candidate | None:
        """Write the values into a copy of the draft, or return None if too little has been typed to check.

        This runs on another thread, and may raise FieldError.
        """
        raise NotImplementedError

    def preview(self, candidate: Candidate) -> None:
        """Show the candidate beside the fields."""
        raise NotImplementedError

    async def accept(self, candidate: Candidate, then: Callback) -> None:
        """Keep a candidate that has no errors, and then call `then`."""
        raise NotImplementedError

    def on_mount(self) -> None:
        """Check the values that the form opens with."""
        self.check_soon(0)

    def on_text_area_changed(self) -> None:
        """Check the values once typing pauses."""
        self.check_soon()

    def check_soon(self, seconds: float = TYPING_PAUSE_SECONDS) -> None:
        """Check the values after a delay, in place of any check that is still waiting."""

        async def later() -> None:
            await asyncio.sleep(seconds)
            await self._check()

        self.in_background(later)

    async def save(self, then: Callback) -> None:
        """Accept the values if they have no errors, or else go to a field that has one."""
        self.workers.cancel_node(self)
        self.has_submitted = True
        if candidate := await self._check():
            await self.accept(candidate, then)
        elif not self.entry.is_invalid:
            self.go_to(next((entry for entry in self.entries.values() if entry.is_invalid), self.entry))

    async def _check(self) -> Candidate | None:
        """Check the values and show what is wrong. Return the candidate if it can be accepted."""
        values, unreadable = self.read()
        errors = {
            key: [reason] for key, reason in unreadable.items() if self.has_submitted or self.entries[key].is_changed
        }
        warnings: dict[str, list[str]] = {}
        problems: list[Problem] = []
        try:
            with errors_at_field(_NO_FIELD):
                candidate = await in_thread(self.try_values, values)
                if candidate:
                    problems = await self.context.problems(candidate.draft)
        except FieldError as error:
            errors.setdefault(error.key, [str(error)])
            candidate = None
        if candidate:
            self.preview(candidate)
            if candidate.warning:
                warnings[_NO_FIELD] = [candidate.warning]
            # A form for a new file does not complain before anything has been typed.
            is_untouched = not (self.has_submitted or self.is_changed or candidate.draft.path.exists())
            for problem in problems:
                key, message = self._field_and_message(problem, candidate)
                if is_untouched or key in unreadable or (key == _NO_FIELD and not self.WRITES_FILE):
                    continue
                messages = errors if problem.severity == "error" else warnings
                messages.setdefault(key, []).append(message)
        self._show_problems(errors, warnings)
        if errors or unreadable:
            return None
        return candidate

    def _show_problems(self, errors: Mapping[str, list[str]], warnings: Mapping[str, list[str]]) -> None:
        for key, entry in self.entries.items():
            entry.mark(errors.get(key, ()), warnings.get(key, ()))
        remarks = [f"✗ {text}" for text in errors.get(_NO_FIELD, ())]
        remarks += [f"! {text}" for text in warnings.get(_NO_FIELD, ())]
        self.remarks.display = bool(remarks)
        self.remarks.set_class(_NO_FIELD in errors, "-invalid")
        self.remarks.update(content("\n".join(remarks)[:_LONGEST_REMARKS]))
        self.call_after_refresh(self.entry.scroll_visible, animate=False)

    def _field_and_message(self, problem: Problem, candidate: Candidate) -> tuple[str, str]:
        """Return the key of the field at which to show a problem, and the words to show."""
        field = problem.field or ""
        message = problem.message.replace(f"{self.context.folder}/", "")
        if problem.file != str(candidate.draft.path):
            return _NO_FIELD, f"{self.context.relative_path(problem.file)}: {message}"
        for key in self.entries:
            if _normalized(f"{field}.").startswith(_normalized(f"{candidate.prefix}{key}.")):
                return key, message
        if field:
            return _NO_FIELD, f"{field}: {message}"
        return _NO_FIELD, message


def _normalized(field: str) -> str:
    """Return the same text for the snake_case and camelCase spellings of a key."""
    return field.replace("_", "").lower()
