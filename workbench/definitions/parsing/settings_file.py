"""Reads `workbench.toml`."""

import os
from collections.abc import Hashable
from functools import lru_cache
from pathlib import Path

from workbench.definitions.parsing.document import Document
from workbench.definitions.parsing.reading import read_document
from workbench.definitions.parsing.validation import build, snake_case
from workbench.definitions.settings import BUILT_IN_TIERS, SETTINGS_FILE, Cluster, Settings
from workbench.definitions.variables import is_variable_name
from workbench.files import stamp
from workbench.values import Json, JsonObject


def default_settings() -> Settings:
    """Return the settings of a workspace that has no `workbench.toml`."""
    return Settings.model_validate({"models": BUILT_IN_TIERS})


def read_settings(workspace: Path) -> tuple[Settings, Document]:
    """Read the workspace's settings. If the document has problems, they hold only what could be made out."""
    path = workspace / SETTINGS_FILE
    document = read_document(path) if os.path.lexists(path) else Document(path)
    data = dict(document.data or {})
    tiers = data.setdefault("models", {})
    if isinstance(tiers, dict):
        data["models"] = BUILT_IN_TIERS | {name: _over_built_in(name, keys) for name, keys in tiers.items()}
    settings = build(Settings, data, document)
    if isinstance(tiers, dict):
        _check_providers(tiers, document)
    if settings.cluster:
        _check_cluster(settings.cluster, document)
    for key in ("allow", "include", "python_path"):
        for index, path in enumerate(getattr(settings, key)):
            if "\0" in path:
                document.reject((key,), f"Entry {index + 1} holds a null character, which no path can.")
        if document.rejected((key,)):
            settings = settings.model_copy(update={key: []})
    return settings, document


def latest_settings(workspace: Path) -> tuple[Settings, Document]:
    """Like `read_settings`, but parse the file only if it has changed. The result is shared, so leave it as it is."""
    return _settings_at(workspace, stamp(workspace / SETTINGS_FILE))


@lru_cache(maxsize=8)
def _settings_at(workspace: Path, _stamp: Hashable) -> tuple[Settings, Document]:
    return read_settings(workspace)


def _over_built_in(name: str, tier: Json) -> Json:
    """Complete a tier as it was written with the keys of the built-in tier of the same name."""
    built_in = BUILT_IN_TIERS.get(name)
    if not isinstance(tier, dict) or not isinstance(built_in, dict):
        return tier
    written = set(map(snake_case, tier))
    return {key: value for key, value in built_in.items() if key not in written} | tier


def _check_cluster(cluster: Cluster, document: Document) -> None:
    for key, name in (("database_env", cluster.database_env), ("api_key_env", cluster.api_key_env)):
        if name is not None and not is_variable_name(name):  # It is not repeated, as it may be the secret itself.
            document.report(("cluster", key), "Give the name of the environment variable that holds it, without a '$'.")


def _check_providers(tiers: JsonObject, document: Document) -> None:
    for name, tier in tiers.items():
        is_openai = isinstance(tier, dict) and tier.get("provider") == "openai"
        if is_openai and name in BUILT_IN_TIERS and "model" not in map(snake_case, tier):
            message = "This tier's built-in model is Anthropic's. Add the `model` to ask this provider for."
            document.report(("models", name, "provider"), message)
        if isinstance(tier, dict) and "api" in tier and not is_openai:
            document.report(("models", name, "api"), 'This is only for provider = "openai". Add that, or remove `api`.')
