"""Finds the figures in a text that its data does not hold."""

import re
from collections.abc import Iterator

from workbench import ToolContext, tool

FIGURE = re.compile(
    r"""
    \d{4}-W\d\d | \d{4}-\d\d-\d\d
    | [$€£]? (?: \d+(?:,\d{3})*(?:\.\d+)? | (?<![\w.])\.\d+ ) (?: \ ?% | \ per\ ?cent\b | (?:k|m|bn|x)\b )?
    | \b(?: two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|(?:thir|four|fif|six|seven|eigh|nine)teen
          | (?:twen|thir|for|fif|six|seven|eigh|nine)ty | (?:dozen|hundred|thousand|million|billion)s?
          | half|halved|twice|(?:doubl|tripl)(?:ed?|ing) | a\ (?:third|quarter|fifth|tenth) )\b
    """,
    re.VERBOSE | re.IGNORECASE,
)
LIST_NUMBER = re.compile(r"^ *\d[.)] ", re.MULTILINE)


@tool
def weekly_report_check(prose: str, context: ToolContext) -> str | None:
    """Objects to any figure that is not in the `data` that the writer was given."""
    if not prose.strip():
        return "The answer is empty."
    # Drafts and last week's report are a model's words, so they vouch for nothing.
    texts = _texts([context.input["week"], context.input["data"]])
    known = {_plain(figure) for text in texts for figure in FIGURE.findall(text)}
    strays = [figure for figure in FIGURE.findall(LIST_NUMBER.sub("", prose)) if _plain(figure) not in known]
    if not strays:
        return None
    return (
        f"These figures are not in the data: {'; '.join(dict.fromkeys(strays))}. "
        "Copy each from the data, in digits and with its currency or percent sign, or leave it out."
    )


def _plain(figure: str) -> str:
    """The same for 1,200 and 1200.0, but not for 5, $5 and 5%."""
    figure = re.sub(r"per ?cent", "%", figure.lower())
    figure = re.sub(r"\.\d+", lambda decimals: decimals[0].rstrip("0").rstrip("."), figure)
    return re.sub(r"[, ]", "", figure)


def _texts(value: object) -> Iterator[str]:
    if isinstance(value, dict | list):
        for part in value.values() if isinstance(value, dict) else value:
            yield from _texts(part)
    else:
        yield str(value)
