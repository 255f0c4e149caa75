"""Regular expressions from users and models. Matching can be given a time-out, but compiling cannot."""

import re

# The compiler writes counted repeats out in full.
_MAX_WRITTEN_OUT = 100_000
_PIECE = re.compile(r"\\.|\[\^?\]?(?:\\.|[^\]\\])*\]|\{\s*(?P<count>\d+)[\d,\s]*\}|.", re.DOTALL)


def pattern_fault(pattern: str) -> str | None:
    """Why the text cannot be used as a regular expression, if it cannot."""
    import regex

    if _written_out(pattern) > _MAX_WRITTEN_OUT:
        return "its repeat counts are too large. Use + or * instead"
    try:
        regex.compile(pattern)
    except (regex.error, RecursionError, OverflowError, ValueError, KeyError) as error:
        return str(error)
    return None


def _written_out(pattern: str) -> int:
    """About how many pieces the pattern has once each counted repeat is written out."""
    groups, last = [0], 0
    for piece in _PIECE.finditer(pattern):
        if piece["count"]:
            count = min(int(piece["count"][:12]) or 1, _MAX_WRITTEN_OUT + 1)
            groups[-1] += last * (count - 1)
            last *= count
        elif piece[0] == "(":
            groups.append(0)
        elif not piece[0].isspace():  # which a verbose pattern may put before a count
            last = groups.pop() if piece[0] == ")" and len(groups) > 1 else 1
            groups[-1] += last
        if groups[-1] > _MAX_WRITTEN_OUT:
            break
    return sum(groups)
