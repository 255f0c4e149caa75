"""Keeps a key or a click from answering a question that the user cannot have seen."""

import time

from workbench.records.results import Question

_CLICK_SECONDS = 1.0
"""A click that comes sooner than this after the buttons appeared was aimed at what was there before."""


class Sightings:
    """When each question was first painted, and when the buttons that are now in view came up."""

    def __init__(self) -> None:
        self.key_pressed_at = 0.0
        """When the terminal sent the key that is being handled. That may be long before it is handled."""
        self._painted_at: dict[str, float] = {}
        self._buttons_at: float | None = None

    def painted(self, question: Question, *, with_buttons: bool) -> None:
        """Note that a question is being put on the screen."""
        now = time.monotonic()
        self._painted_at.setdefault(question.token, now)
        if with_buttons and self._buttons_at is None:
            self._buttons_at = now

    def buttons_changed(self) -> None:
        """Note that the buttons have gone, or now belong to another question."""
        self._buttons_at = None

    def allows_key(self, question: Question) -> bool:
        """Tell whether the question was on the screen when the key was pressed."""
        return question.token in self._painted_at and self._painted_at[question.token] <= self.key_pressed_at

    def allows_click(self, *, is_taken_up: bool) -> bool:
        """Tell whether a click was aimed at these buttons. It was if the user has just asked to answer them."""
        if self._buttons_at is None:
            return False
        now = time.monotonic()
        if is_taken_up or now - self._buttons_at >= _CLICK_SECONDS:
            return True
        self._buttons_at = now  # so that no click of a quick series counts
        return False
