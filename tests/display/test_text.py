import pytest
from hypothesis import given
from hypothesis import strategies as st
from rich.cells import cell_len

from workbench.display.text import one_line, safe


def test_control_characters_are_replaced_and_the_rest_kept():
    assert safe("\x1b[2J\x07\x7f\x9b\u202e\ud800\r") == "�[2J������"
    assert safe("a\r\nb\t[/x] 日本 🙂") == "a\nb\t[/x] 日本 🙂"


@pytest.mark.parametrize(
    ("value", "width", "line"),
    [
        ("  a\n\n b\t", 10, "a b"),
        ("abcde", 5, "abcde"),
        ("abcdef", 5, "abcd…"),
        ("日本語です", 6, "日本…"),
        ({"a": [1, None]}, 20, '{"a": [1, null]}'),
        ("abc", 0, ""),
    ],
)
def test_one_line(value, width, line):
    assert one_line(value, width) == line


def test_huge_values_are_cut():
    assert one_line("x" * 5_000_000, 4) == "xxx…"
    assert one_line(list(range(100_000)), 6) == "[0, 1…"
    assert one_line("a" + " " * 10_000 + "b", 4) == "a b"


@given(st.text(), st.integers(0, 20))
def test_a_line_always_fits(text, width):
    line = one_line(text, width)
    assert cell_len(line) <= width
    assert line == safe(line)
    assert "\n" not in line
