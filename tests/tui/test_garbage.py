"""Memory is given back however steadily someone works."""

import gc
import weakref

import pytest

from workbench.tui.garbage import Sweeper


class Cycle:
    def __init__(self):
        self.itself = self


@pytest.mark.parametrize(
    ("backlog", "pause", "is_freed"),
    [(10, 600, False), (60, 5, False), (60, 60, True), (200, 1, False), (200, 5, True), (600, 0, True)],
)
def test_the_more_garbage_there_is_the_shorter_the_pause_that_frees_it(backlog, pause, is_freed):
    now = 0
    sweeper = Sweeper(lambda: now)
    gc.disable()
    try:
        gc.collect()
        cycle = Cycle()
        for _ in range(backlog):
            gc.collect(1)
        garbage = weakref.ref(cycle)
        del cycle
        now = 1000
        sweeper.postpone()
        now += pause
        sweeper.sweep_if_due()
        assert (garbage() is None) == is_freed
    finally:
        gc.enable()
