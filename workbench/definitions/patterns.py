"""Checks regular expressions from users and models, and translates those of JSON Schema.

Matching can be given a time-out, but compiling cannot.
"""

import re
from functools import lru_cache

# The compiler expands a counted repeat such as `a{1000}` in full, so nested counts can exhaust memory.
_MAX_EXPANDED_SIZE = 100_000
_PIECE = re.compile(r"\\.|\[\^?\]?(?:\\.|[^\]\\])*\]|\{\s*(?P<count>\d+)[\d,\s]*\}|.", re.DOTALL)

_ECMA_ESCAPE = r"\\u[dD][89abAB]\w\w\\u[dD][c-fC-F]\w\w|\\u\{[0-9a-fA-F]{1,6}\}|\\c[A-Za-z]|\\k<\w+>|\\."
_ECMA_PIECE = rf"(?s){_ECMA_ESCAPE}|\[(?:\[:\w+:\]|\\.|[^\]\\])*\]|."
# What each of ECMA-262's shorthands holds, written as the inside of a character class.
_SHORTHANDS = {
    r"\d": "0-9",
    r"\D": r"\x00-/:-\U0010ffff",
    r"\w": "0-9A-Z_a-z",
    r"\W": r"\x00-/:-@\[-\^`{-\U0010ffff",
    r"\s": r"\t-\r\p{Zs}\u2028\u2029\ufeff",
    r"\S": r"\x00-\x08\x0e-\x1f!-\x9f\xa1-\u167f\u1681-\u1fff\u200b-\u2027\u202a-\u202e\u2030-\u205e\u2060-\u2fff"
    r"\u3001-\ufefe\uff00-\U0010ffff",
}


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


@lru_cache(maxsize=512)
def from_ecma(pattern: str) -> str:
    """Rewrite a pattern of JSON Schema, which follows ECMA-262, so that the `regex` library reads it the same way.

    An ECMA-262 engine would need no translation, but would have no time-out. Syntax that only Python has, such as
    `(?i)` or `(?P<name>...)`, is left as it is, and keeps working.
    """
    flags = "".join(re.findall(r"(?<!\\)\(\?([a-z]+)[:)]", pattern))
    replacements = {r"\b": r"(?a:\b)", r"\B": r"(?a:\B)", "[]": "(?!)", "[^]": "(?s:.)"}
    replacements |= {name: f"[{members}]" for name, members in _SHORTHANDS.items()}
    if "m" not in flags:
        replacements["$"] = r"\Z"
    if "s" not in flags:
        replacements["."] = r"[^\n\r\u2028\u2029]"

    def translate(match: re.Match[str]) -> str:
        piece = match[0]
        if piece in replacements:
            return replacements[piece]
        if piece.startswith("["):
            return _translate_class(piece)
        return _translate_escape(piece)

    return re.sub(_ECMA_PIECE, translate, pattern)


def _translate_class(piece: str) -> str:
    members = re.findall(rf"(?s){_ECMA_ESCAPE}|.", piece)
    translated = [_translate_escape(member) for member in members]
    for place, member in enumerate(members):
        # A dash beside a shorthand, as in `[\w-.]`, is a plain dash, and must not join the shorthand's own ranges.
        if member == "-" and _SHORTHANDS.keys() & members[place - 1 : place + 2]:
            translated[place] = r"\-"
    return "".join(translated)


def _translate_escape(piece: str) -> str:
    if piece.startswith(r"\u{"):
        return rf"\U{piece[3:-1]:0>8}"
    if pair := re.fullmatch(r"\\u([0-9a-fA-F]{4})\\u([0-9a-fA-F]{4})", piece):
        return bytes.fromhex(pair[1] + pair[2]).decode("utf-16-be")
    if re.fullmatch(r"\\c.", piece):
        return rf"\x{ord(piece[2]) % 32:02x}"
    if piece.startswith(r"\k<"):
        return f"(?P={piece[3:-1]})"
    return _SHORTHANDS.get(piece, piece)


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
