from rich.cells import cell_len
from rich.color import Color

from workbench.display.formatting import COLOURS, GLYPHS, ago, count, duration, money


def test_money_never_rounds_a_cost_to_nothing():
    amounts = [None, 0, 1, 400, 500_000, 1_250_000, 1_234_567_890]
    assert list(map(money, amounts)) == ["unpriced", "$0.00", "$0.000001", "$0.0004", "$0.50", "$1.25", "$1,234.57"]


def test_durations():
    times = [40, 3000, 59_999, 125_000, 5_400_000, 187_200_000]
    assert list(map(duration, times)) == ["40ms", "3.0s", "59.9s", "2m 05s", "1h 30m", "2d 04h"]


def test_ago():
    assert list(map(ago, [-5, 59_000, 120_000, 10_800_000, 432_000_000])) == ["now", "now", "2m", "3h", "5d"]


def test_counts():
    assert [count(1, "step"), count(1200, "token"), count(0, "retry")] == ["1 step", "1,200 tokens", "0 retries"]


def test_each_status_has_a_glyph_of_its_own_and_a_terminal_colour():
    assert len(set(GLYPHS.values())) == len(COLOURS)
    assert {cell_len(glyph) for glyph in GLYPHS.values()} == {1}
    assert all(Color.parse(colour).is_system_defined for colour in COLOURS.values())
