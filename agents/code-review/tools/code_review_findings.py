"""Checks findings, and carries those that survive to the review and to memory."""

import re
from collections.abc import Iterator

from code_review_repository import committed_lines
from pydantic import BaseModel

from workbench import ToolContext, tool

FEWEST_SCENARIO_WORDS = 8
TEST_OUTPUT_KEPT = 3000


class Finding(BaseModel):
    file: str
    line: int
    code: str
    title: str
    scenario: str


class Proposal(BaseModel):
    findings: list[Finding]


class Confirmed(BaseModel):
    heading: str
    scenario: str
    evidence: str

    @property
    def title(self) -> str:
        return self.heading.partition(". ")[2]


class Collected(BaseModel):
    findings: list[Confirmed]
    options: list[str]


@tool
def code_review_check_findings(proposal: Proposal, context: ToolContext) -> str | None:
    """Objects to any finding without a real file, a real line and a failure scenario."""
    faults = [f"{each.file}:{each.line}: {fault}" for each in proposal.findings for fault in _faults(each, context)]
    return "\n".join([*faults, "Correct or drop each of these, and send the whole list again."]) if faults else None


@tool
def code_review_check_file_read(verdict: dict, context: ToolContext) -> str | None:
    """Objects to a verdict on a finding whose file was not read."""
    file = context.input["finding"]["file"]
    if any(call.input["file"] == file for call in context.calls("code_review_read")):
        return None
    return f"You have not read {file}. Read it under that path, follow the scenario through it, and decide again."


@tool
def code_review_collect(proposed: list[Finding], verdicts: list[dict], tests: dict) -> Collected:
    """Numbers the findings that were confirmed, and adds one if the tests did not pass."""
    found = [
        (f"{finding.file}:{finding.line}: {finding.title}", finding.scenario, verdict["evidence"])
        for finding, verdict in zip(proposed, verdicts, strict=True)
        if verdict["route"] == "confirmed"
    ]
    if "error" in tests:
        found.append(("The tests did not finish", "They hung or could not start.", tests["error"]["message"]))
    elif tests["route"] == "fail":
        output = f"{tests['stdout'][-TEST_OUTPUT_KEPT:]}\n{tests['stderr'][-TEST_OUTPUT_KEPT:]}".strip()
        found.append(("The tests fail", f"They exit with code {tests['exit_code']}.", output))
    findings = [
        Confirmed(heading=f"## {number}. {' '.join(title.split())}", scenario=scenario, evidence=evidence)
        for number, (title, scenario, evidence) in enumerate(found, 1)
    ]
    return Collected(findings=findings, options=[*dict.fromkeys(finding.title for finding in findings), "none"])


@tool
def code_review_check_review(review: str, context: ToolContext) -> str | None:
    """Objects to a review that drops, adds or renumbers a finding."""
    wanted = [finding["heading"] for finding in context.input["findings"]]
    prose = re.sub(r"^```.*?^```", "", review, flags=re.MULTILINE | re.DOTALL)
    if [line.strip() for line in prose.splitlines() if line.startswith("## ")] == wanted:
        return None
    return "\n".join(["Send the review again with exactly these headings, in this order:", *wanted])


@tool
def code_review_notes(findings: list[Confirmed], accepted: list[str]) -> list[str]:
    """A note for each finding that the person chose."""
    return [f"{finding.title}. {finding.scenario}" for finding in findings if finding.title in accepted]


def _faults(finding: Finding, context: ToolContext) -> Iterator[str]:
    lines = committed_lines(finding.file, context)
    if lines is None:
        yield "the repository has no such file."
    elif not 1 <= finding.line <= len(lines):
        yield f"there is no such line; the file has {len(lines)}."
    elif not finding.code.strip() or finding.code.split() != lines[finding.line - 1].split():
        yield f"`code` must be a line of code, exactly as it stands. This line is {lines[finding.line - 1]!r}."
    if not finding.title.strip():
        yield "it has no title."
    if len(finding.scenario.split()) < FEWEST_SCENARIO_WORDS or finding.scenario == finding.title:
        yield "it has no failure scenario. Give the input, what happens, and what should happen."
