"""The keys of Claude Code's subagents and of Agent Skills, and how a typo is told from a key that we lack."""

from collections.abc import Collection, Iterable
from difflib import get_close_matches

from workbench.definitions.models import Agent
from workbench.definitions.parsing.document import Document, Where

SHARED_KEYS = frozenset({"name", "description", "tools", "skills", "effort", "memory"})
"""Both a subagent and an agent of ours may have these."""
OWN_KEYS = frozenset(Agent.model_fields) - SHARED_KEYS
TRANSLATED_KEYS = frozenset({"model", "max_turns", "disallowed_tools"})
LACKING_KEYS = frozenset(
    {
        *("color", "permission_mode", "mcp_servers", "hooks", "background", "isolation"),
        *("initial_prompt", "omit_claude_md", "experimental"),
    }
)
SUBAGENT_KEYS = TRANSLATED_KEYS | LACKING_KEYS
"""Only a subagent has these. They are written in camelCase."""

SKILL_KEYS = frozenset({"name", "description", "instructions"})
SKILL_NOTES = frozenset({"license", "compatibility", "metadata", "allowed-tools"})
"""These keys of the Agent Skills format describe a skill, and change nothing in a run."""
CLAUDE_SKILL_KEYS = frozenset(
    {"argument-hint", "arguments", "disable-model-invocation", "user-invocable", "when_to_use", "paths", "shell"}
)
"""Some of the keys that Claude Code adds to that format."""

MCP_PREFIX = "mcp__"
"""Claude Code calls an MCP server `mcp__SERVER`, and its tools `mcp__SERVER__TOOL`."""

_TYPO_LIKENESS = 0.75


def mistyped(word: str, known: Iterable[str], likeness: float = _TYPO_LIKENESS) -> str | None:
    """Return the known word of which this one looks like a typo, if any."""
    return next(iter(get_close_matches(word[:200], sorted(known), n=1, cutoff=likeness)), None)


def warn_left_out(document: Document, where: Where, names: Collection[str], reason: str) -> None:
    """Warn once of all the names that are left out for one reason."""
    if names:
        listed = ", ".join(repr(name[:80]) for name in dict.fromkeys(names))
        document.report(where, f"Left out: {listed}. {reason}", severity="warning")


def warn_of_keys(document: Document, keys: list[str]) -> None:
    """Warn of the keys at the top of a document that have no meaning here."""
    if keys:
        warn_left_out(document, (keys[0],), keys, "Workbench has no such setting.")
