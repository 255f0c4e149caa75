import re
import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from workbench import tool

POLICY = Path(__file__).parents[1] / "data" / "policy.toml"
CLAUSE_END = re.compile(r"[.!?;,:]\s|\s(?:but|and)\s")

Desk = Literal["billing", "bug", "general"]


@dataclass
class Verdict:
    route: Literal["pass", "fail"]
    redo: Literal[Desk, "nobody"]
    feedback: str
    reply: str


@tool
def support_check_policy(draft: dict[Desk, str]) -> Verdict:
    """Holds a draft, keyed by the desk that wrote it, against each rule of the policy."""
    [(desk, reply)] = draft.items()
    clauses = CLAUSE_END.split(" ".join(reply.replace("’", "'").split()))
    faults = [
        f'"{clause}" breaks the policy. {rule["reason"]}'
        for rule in tomllib.loads(POLICY.read_text("utf-8"))["rule"]
        for clause in clauses
        if _has(rule["pattern"], clause) and not _has(rule.get("unless"), clause)
    ]
    return Verdict("fail", desk, "\n".join(faults), reply) if faults else Verdict("pass", "nobody", "", reply)


def _has(pattern: str | None, clause: str) -> bool:
    return bool(pattern and re.search(pattern, clause, re.IGNORECASE | re.VERBOSE))
