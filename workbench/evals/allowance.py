"""One budget for runs that are in different stores. They must take turns, as each may spend all that is left."""

import math

from workbench.errors import WorkbenchError
from workbench.values import MICROS_PER_DOLLAR, to_micros


class Allowance:
    """What is left of a budget in dollars. None is no limit."""

    def __init__(self, budget: float | None) -> None:
        if budget is not None and not (math.isfinite(budget) and budget >= 0):
            raise WorkbenchError(f"{budget} is not a budget. Give an amount in dollars, such as 0.50.")
        self._left = None if budget is None else to_micros(budget)

    @property
    def is_limited(self) -> bool:
        """Whether there is a budget."""
        return self._left is not None

    def cap(self, own: float | None = None) -> float | None:
        """Return the budget for the next run, which may have a cap of its own."""
        if self._left is None:
            return own
        left = self._left / MICROS_PER_DOLLAR
        return left if own is None else min(own, left)

    def spend(self, micros: int | None) -> None:
        """Take off what a run has cost."""
        if self._left is not None:
            self._left = max(0, self._left - (micros or 0))
