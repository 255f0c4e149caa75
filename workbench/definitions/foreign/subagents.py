"""Turns the front matter of a Claude Code subagent into that of an agent.

Whatever cannot be translated exactly is left out with a warning. What looks like a typo is passed on, for the usual
checks to refuse.
"""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass

from workbench.definitions.builtins import BUILTINS, EDIT_FILE, LIST_FILES, READ_FILE, SEARCH_FILES, WRITE_FILE
from workbench.definitions.foreign import keys
from workbench.definitions.foreign.keys import MCP_PREFIX, mistyped, warn_left_out
from workbench.definitions.parsing.document import Document
from workbench.definitions.parsing.validation import snake_case
from workbench.definitions.servers import server_of
from workbench.definitions.settings import Tier
from workbench.values import Json, JsonObject

_TIERS = {"haiku": "fast", "sonnet": "default", "opus": "best", "inherit": "default"}
_MEMORY_SCOPES = ("user", "project", "local")
_FILE_TOOLS = {
    "Read": READ_FILE.name,
    "Grep": SEARCH_FILES.name,
    "Glob": LIST_FILES.name,
    "Write": WRITE_FILE.name,
    "Edit": EDIT_FILE.name,
}
_LACKING_TOOLS = frozenset(
    {
        *("Agent", "AskUserQuestion", "Bash", "BashOutput", "EnterPlanMode", "ExitPlanMode", "KillBash", "KillShell"),
        *("LS", "LSP", "ListMcpResourcesTool", "Monitor", "MultiEdit", "NotebookEdit", "NotebookRead", "PowerShell"),
        *("ReadMcpResourceTool", "SendMessage", "Skill", "SlashCommand", "Task", "TaskCreate", "TaskGet", "TaskList"),
        *("TaskOutput", "TaskStop", "TaskUpdate", "TodoRead", "TodoWrite", "ToolSearch", "WebFetch", "WebSearch", "*"),
    }
)
# A comma or a space within brackets, as in `Bash(git add, git commit)`, is part of the name.
_NAME = re.compile(r"(?:[^,\s(]|\([^)]*\)?)+")
# The names of a set of skills often differ in one word only.
_SKILL_LIKENESS = 0.88


@dataclass(frozen=True)
class Available:
    """Holds the names that a subagent may refer to."""

    tools: Collection[str]
    """The workspace's own, without the built-ins."""
    servers: Collection[str]
    skills: Collection[str]
    tiers: Mapping[str, Tier]


def agent_data(document: Document, data: JsonObject, available: Available, *, included: bool) -> JsonObject:
    """Return the front matter of a Markdown agent in our own terms. One that uses only those comes back as it is."""
    written = {snake_case(key): key for key in data}
    is_subagent = included or _has_marks_of_a_subagent(data, available)
    # With just these two keys in common a file could be either, so it may have strange keys but not strange tools.
    may_be_one = {"name", "description"} <= data.keys() and keys.OWN_KEYS.isdisjoint(written)
    result = _without_foreign_keys(document, data, any_key=is_subagent or may_be_one)

    if data.get("model") is not None and "model_tier" not in written:
        result["model_tier"] = _tier(document, data["model"], available.tiers)
    if "max_turns" in written and "max_steps" not in written:
        result["max_steps"] = data[written["max_turns"]]
        document.root.children["max_steps"] = document.location((written["max_turns"],))
        document.root.children["max_steps"].written_as = written["max_turns"]
    if (skills := _names(data.get("skills"))) is not None:
        result["skills"] = _skills(document, skills, available) if is_subagent else skills
    denied = _denied(document, data, written.get("disallowed_tools"), available)
    if (tools := _names(data.get("tools"))) is not None:
        result["tools"] = _tools(document, tools, denied, available) if is_subagent else tools
    return result


def _has_marks_of_a_subagent(data: JsonObject, available: Available) -> bool:
    if not keys.SUBAGENT_KEYS.isdisjoint(map(snake_case, data)):
        return True
    tools = [name for name in _names(data.get("tools")) or () if not _is_ours(name, available)]
    return any(name in _FILE_TOOLS or _is_lacking(name) or name.startswith(MCP_PREFIX) for name in tools)


def _without_foreign_keys(document: Document, data: JsonObject, *, any_key: bool) -> JsonObject:
    ours = keys.SHARED_KEYS | keys.OWN_KEYS | {"timeout_ms"}
    kept: JsonObject = {}
    lacking = []
    for written, value in data.items():
        key = snake_case(written)
        if key in keys.TRANSLATED_KEYS:
            continue
        if key in keys.LACKING_KEYS or (key == "memory" and value in _MEMORY_SCOPES):
            lacking.append(written)
        elif key in ours or mistyped(key, ours):
            kept[written] = value
        elif key.replace("-", "_") != "allowed_tools" and (meant := mistyped(key, keys.TRANSLATED_KEYS)):
            in_camel_case = re.sub("_(.)", lambda letter: letter[1].upper(), meant)
            document.reject((written,), f"Unknown key {written[:80]!r}. Did you mean {in_camel_case!r}?")
        elif any_key:
            lacking.append(written)
        else:
            kept[written] = value
    keys.warn_of_keys(document, lacking)
    return kept


def _tier(document: Document, model: Json, tiers: Mapping[str, Tier]) -> str:
    """Choose the tier for a `model`: a tier's name, an alias, or a model's id."""
    choices = f"Write {', '.join(_TIERS)} or the name of a tier."
    if not isinstance(model, str):
        document.reject(("model",), f"This is not the name of a model. {choices}")
        return "default"
    if model in tiers:
        return model
    if model.lower() in _TIERS:
        return _TIERS[model.lower()]
    if exact := next((name for name, tier in tiers.items() if tier.model == model), None):
        return exact
    family = next((tier for alias, tier in _TIERS.items() if alias in re.findall("[a-z]+", model.lower())), None)
    if family is None and (meant := mistyped(model, [*_TIERS, *tiers])):
        document.reject(("model",), f"There is no model or tier {model[:80]!r}. Did you mean {meant!r}?")
    tier = family or "default"
    message = f"No tier has the model {model[:80]!r}, so the tier {tier!r} is used. {choices}"
    document.report(("model",), message, severity="warning")
    return tier


def _names(value: Json) -> list[str] | None:
    """Read a list of names, or a line of them. Anything else gives None."""
    if isinstance(value, str):
        return _NAME.findall(value)
    if isinstance(value, list) and all(isinstance(item, str) for item in value):
        return value
    return None


def _skills(document: Document, names: list[str], available: Available) -> list[str]:
    known = available.skills
    missing = [name for name in names if name not in known and not mistyped(name, known, _SKILL_LIKENESS)]
    warn_left_out(document, ("skills",), missing, "To use a skill, add its folder to `include` in workbench.toml.")
    return _relisted(document, "skills", {name: index for index, name in enumerate(names) if name not in missing})


def _denied(document: Document, data: JsonObject, key: str | None, available: Available) -> list[str]:
    """Return our names for the tools under `disallowedTools`. To deny some uses of a tool denies it whole."""
    if key is None or data[key] is None:
        return []
    names = _names(data[key])
    if names is None:
        document.reject((key,), "Expected the names of tools, as a list or with commas between them.")
    plain = [name.partition("(")[0] for name in names or ()]
    for name in plain:
        if _translated(name, available) is None and (meant := _mistyped_tool(name, available)):
            document.report((key,), f"There is no tool named {name[:80]!r}. Did you mean {meant!r}?")
    return [tool for name in plain if (tool := _translated(name, available))]


def _tools(document: Document, names: list[str], denied: list[str], available: Available) -> list[str]:
    granted: dict[str, int] = {}
    lacking = []
    partly_denied = []
    for index, name in enumerate(names):
        tool = _translated(name, available)
        if tool is None and (meant := _mistyped_tool(name, available)):
            document.report(("tools", index), f"There is no tool named {name[:80]!r}. Did you mean {meant!r}?")
        elif tool is None:
            lacking.append(name)
        elif tool in denied or server_of(tool, denied):
            continue
        elif any(server_of(each, [tool]) for each in denied):
            partly_denied.append(name)
        else:
            granted.setdefault(tool, index)
    advice = "Workbench has no such tool. To grant one, define a tool of that name."
    if any(name.startswith(MCP_PREFIX) for name in lacking):
        advice += " For an MCP server, add its .mcp.json to `include` in workbench.toml."
    warn_left_out(document, ("tools",), lacking, advice)
    warn_left_out(document, ("tools",), partly_denied, "Part of the server is disallowed. List the tools to allow.")
    return _relisted(document, "tools", granted)


def _translated(name: str, available: Available) -> str | None:
    """Return our name for a tool, or None if we have no tool that is certainly the same."""
    if _is_ours(name, available):
        return name
    if name in _FILE_TOOLS:
        # A tool of the user's may have taken a built-in's name, and need not do the same.
        return None if _FILE_TOOLS[name] in available.tools else _FILE_TOOLS[name]
    for server in sorted(available.servers, key=len, reverse=True):
        prefix = MCP_PREFIX + re.sub(r"[^\w-]", "_", server.removeprefix(MCP_PREFIX))
        if name in (prefix, f"{prefix}__*"):
            return server
        if name.startswith(f"{prefix}__") and "*" not in name:
            return f"{server}.{name.removeprefix(f'{prefix}__')}"
    return None


def _is_ours(name: str, available: Available) -> bool:
    return name in BUILTINS or name in available.tools or server_of(name, available.servers) is not None


def _is_lacking(name: str) -> bool:
    """A rule such as `Read(src/**)` counts, since to grant the tool without it would grant more."""
    tool, bracket, _ = name.partition("(")
    return tool in _LACKING_TOOLS or (bool(bracket) and tool in _FILE_TOOLS)


def _mistyped_tool(name: str, available: Available) -> str | None:
    if name in _FILE_TOOLS or _is_lacking(name) or name.startswith(MCP_PREFIX):
        return None
    return mistyped(name, [*_FILE_TOOLS, *BUILTINS, *available.tools])


def _relisted(document: Document, key: str, places: dict[str, int]) -> list[str]:
    """Return the names that stay in a list, and let each keep the line of the item that it was."""
    moved = [document.location((key, index)) for index in places.values()]
    document.location((key,)).children = dict(enumerate(moved))
    return list(places)
