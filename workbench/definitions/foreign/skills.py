"""Takes from the front matter of an Agent Skill what workbench uses."""

from workbench.definitions.foreign.keys import SKILL_KEYS, SKILL_NOTES, mistyped, warn_of_keys
from workbench.definitions.parsing.document import Document
from workbench.values import JsonObject


def skill_data(document: Document, data: JsonObject) -> JsonObject:
    """Return the keys that a skill has here. Of the rest, a typo is an error and any other gets a warning."""
    lacking = []
    for key in data:
        if key in SKILL_KEYS or key in SKILL_NOTES:
            continue
        # `allowed-tools` grants nothing however it is spelt, so its variants are not worth an error.
        if meant := mistyped(key, (SKILL_KEYS | SKILL_NOTES) - {"allowed-tools"}):
            document.reject((key,), f"Unknown key {key[:80]!r}. Did you mean {meant!r}?")
        else:
            lacking.append(key)
    warn_of_keys(document, lacking)
    return {key: value for key, value in data.items() if key in SKILL_KEYS}
