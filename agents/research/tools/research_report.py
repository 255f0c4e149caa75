from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from workbench import tool

LIBRARY = (Path(__file__).parents[1] / "data" / "library").resolve()
# A word or two can be found in almost any document.
SHORTEST_QUOTE_WORDS = 4


@dataclass
class Claim:
    claim: str
    source: str
    quote: str


@dataclass
class Report:
    answer: str
    claims: list[Claim]
    gaps: list[str]


@dataclass
class Verdict:
    route: Literal["pass", "fail", "empty"]
    feedback: str


@tool
def research_check_sources(report: Report) -> Verdict:
    """Passes a report if every claim names a file in the library, and quotes words that are in that file."""
    if not report.claims:
        return Verdict("empty", " ".join(report.gaps))
    faults = [f"Claim {number}: {fault}" for number, claim in enumerate(report.claims, 1) if (fault := _fault(claim))]
    return Verdict("fail" if faults else "pass", "\n".join(faults))


@tool
def research_format(report: Report) -> str:
    """A report as Markdown."""
    lines = [report.answer, "", "## Evidence"]
    lines += [f"- {claim.claim} ({claim.source})" for claim in report.claims]
    if report.gaps:
        lines += ["", "## Not known", *(f"- {gap}" for gap in report.gaps)]
    return "\n".join(lines)


def _fault(claim: Claim) -> str | None:
    path = (LIBRARY / claim.source).resolve()
    if not (path.is_relative_to(LIBRARY) and path.is_file()):
        return f"the library has no {claim.source!r}. Cite a source from the findings, or drop the claim."
    if len(claim.quote.split()) < SHORTEST_QUOTE_WORDS:
        return "its quote is too short to show anything. Quote the whole sentence."
    if _plain(claim.quote) not in _plain(path.read_text("utf-8", errors="replace")):
        return f"{claim.source} does not say {claim.quote!r}. Copy the finding's quote exactly."
    return None


def _plain(text: str) -> str:
    return " ".join(text.casefold().split())
