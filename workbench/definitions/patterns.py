"""Checks regular expressions from users and models. Matching can be given a time-out, but compiling cannot."""

import re

# The compiler expands a counted repeat such as `a{1000}` in full, so nested counts can exhaust memory.
_MAX_EXPANDED_SIZE = 100_000
_PIECE = re.compile(r"\\.|\[\^?\]?(?:\\.|[^\]\\])*\]|\{\s*(?P<count>\d+)[\d,\s]*\}|.", re.DOTALL)


def pattern_fault(pattern: str) -> str | None:
    """Say why the text cannot be used as a regular expression, or return None if it can."""
    import regex

    if _expanded_size(pattern) > _MAX_EXPANDED_SIZE:
        return "its repeat counts are too large. Use + or * instead"
    try:
        regex.compile(pattern)
    except (regex.error, RecursionError, OverflowError, ValueError, KeyError) as error:
        return str(error)
    return None


def _expanded_size(pattern: str) -> int:
    """Estimate how many pieces the pattern has once each counted repeat is expanded."""
    group_sizes = [0]  # One for each group that is still open, outermost first.
    last_size = 0  # The size of the piece or group that a count would repeat.
    for piece in _PIECE.finditer(pattern):
        if piece["count"]:
            count = min(int(piece["count"][:12]) or 1, _MAX_EXPANDED_SIZE + 1)
            group_sizes[-1] += last_size * (count - 1)
            last_size *= count
        elif piece[0] == "(":
            group_sizes.append(0)
        elif piece[0] == ")" and len(group_sizes) > 1:
            last_size = group_sizes.pop()
            group_sizes[-1] += last_size
        elif not piece[0].isspace():  # A verbose pattern may have spaces between a piece and its count.
            last_size = 1
            group_sizes[-1] += 1
        if group_sizes[-1] > _MAX_EXPANDED_SIZE:
            break
    return sum(group_sizes)
