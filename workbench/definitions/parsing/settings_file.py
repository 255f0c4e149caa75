"""Reads `workbench.toml`."""

import os
from pathlib import Path

from workbench.definitions.parsing.document import Document
from workbench.definitions.parsing.reading import read_document
from workbench.definitions.parsing.validation import build, snake_case
from workbench.definitions.settings import BUILT_IN_TIERS, SETTINGS_FILE, Settings
from workbench.values import JsonObject


def default_settings() -> Settings:
    return Settings.model_validate({"models": BUILT_IN_TIERS})


def read_settings(workspace: Path) -> tuple[Settings, Document]:
    """If the document has problems, the settings hold only what could be made out."""
    path = workspace / SETTINGS_FILE
    document = read_document(path) if os.path.lexists(path) else Document(path)
    data = dict(document.data or {})
    tiers = data.setdefault("models", {})
    if isinstance(tiers, dict):
        data["models"] = BUILT_IN_TIERS | {
            name: _over_built_in(name, keys) if isinstance(keys, dict) else keys for name, keys in tiers.items()
        }
    settings = build(Settings, data, document)
    for name, keys in tiers.items() if isinstance(tiers, dict) else ():
        openai = isinstance(keys, dict) and keys.get("provider") == "openai"
        if openai and name in BUILT_IN_TIERS and "model" not in map(snake_case, keys):
            message = "This tier's built-in model is Anthropic's. Add the `model` to ask this provider for."
            document.report(("models", name, "provider"), message)
    for index, folder in enumerate(settings.allow):
        if "\0" in folder:
            document.reject(("allow",), f"Entry {index + 1} holds a null character, which no path can.")
    return settings, document


def _over_built_in(name: str, keys: JsonObject) -> JsonObject:
    written = set(map(snake_case, keys))
    built_in = BUILT_IN_TIERS.get(name)
    kept = built_in.items() if isinstance(built_in, dict) else ()
    return {key: value for key, value in kept if key not in written} | keys
