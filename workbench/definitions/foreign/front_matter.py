"""Mends the front matter of subagents and skills, which is often not valid YAML.

Claude Code writes a description without quotes, whatever it holds. Many have colons, and some go on for pages with
lines such as `user: "..."` that look like keys.
"""

import json
import re

from workbench.definitions.foreign import keys
from workbench.definitions.parsing.document import Document
from workbench.definitions.parsing.tree import Unreadable
from workbench.definitions.parsing.validation import snake_case
from workbench.definitions.parsing.yaml_text import read_yaml

_KEY = re.compile(r"([A-Za-z_][\w-]*)[ \t]*:(?=\s|$)")
_KNOWN = keys.SHARED_KEYS | keys.OWN_KEYS | keys.SUBAGENT_KEYS | keys.SKILL_NOTES | keys.CLAUDE_SKILL_KEYS
_BLOCK_MARK = re.compile(r"\A[|>][-+]?[ \t]*\n")


def read_front_matter(document: Document, text: str) -> None:
    """Fill in the document from front matter, taking loose text as it stands. Raises Unreadable."""
    entries = _entries(text)
    if any(key == "description" for key, _ in entries) and not _is_sound(document, text):
        text = "".join(entry if _is_kept(document, key, entry) else _quoted(key, entry) for key, entry in entries)
    read_yaml(document, text)


def _entries(text: str) -> list[tuple[str, str]]:
    """Split the text into each key with its lines. What comes before the first key has the key ""."""
    entries: list[tuple[str, list[str]]] = [("", [])]
    for line in re.findall(r".*\n", text):
        found = _KEY.match(line)
        if found and (entries[-1][0] != "description" or _ends_a_description(found[1])):
            entries.append((found[1], []))
        entries[-1][1].append(line)
    return [(key, "".join(lines)) for key, lines in entries]


def _ends_a_description(key: str) -> bool:
    # A mistyped key ends it too, or the mistake would be hidden in the text.
    return not key[0].isupper() and keys.mistyped(snake_case(key), _KNOWN) is not None


def _is_kept(document: Document, key: str, entry: str) -> bool:
    """Our own keys and any list are left to YAML, so that a mistake in them is reported as one."""
    if not key or snake_case(key) in keys.OWN_KEYS:
        return True
    value = entry.partition(":")[2].lstrip()
    if key in ("tools", "skills", "disallowedTools") and value.startswith(("[", "-")):
        return True
    return _is_sound(document, entry)


def _is_sound(document: Document, text: str) -> bool:
    trial = Document(document.path)
    try:
        read_yaml(trial, text)
    except Unreadable:
        return False
    if trial.problems or not isinstance(trial.data, dict):
        return False
    is_a_dialogue = {"user", "assistant"} <= trial.data.keys()
    return not is_a_dialogue and not isinstance(trial.data.get("description"), dict | list)


def _quoted(key: str, entry: str) -> str:
    """Write the entry's value as quoted text. It takes as many lines as before, so later keys keep their numbers."""
    value = _BLOCK_MARK.sub("", entry.partition(":")[2].strip()).strip()
    if len(value) > 1 and value[0] == value[-1] and value[0] in "\"'":
        value = value[1:-1]
    quoted = json.dumps(value.replace("\\n", "\n"), ensure_ascii=False)
    return f"{key}: {quoted}" + "\n" * entry.count("\n")
