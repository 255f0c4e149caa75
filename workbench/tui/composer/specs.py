"""The fields of each form."""

from collections.abc import Callable, Sequence
from functools import partial

from workbench.definitions.checks.names import needs_definition
from workbench.editing import OUTPUT_STARTERS, config_schema
from workbench.editing.descriptions import DESCRIPTIONS
from workbench.tui.composer.context import ComposerContext
from workbench.tui.composer.entry import Choice, Spec
from workbench.tui.composer.notation import DOLLARS, LIST, PROSE, SCALAR, TEXT, YAML, Notation, notation_for
from workbench.values import JsonObject, as_text

_STARTERS = {"classifier": "a label to route on, and how sure it is", "judge": "pass or fail, with feedback"}
_COMMAS = " Put commas between them."


def spec(
    model: str,
    key: str,
    label: str,
    notation: Notation = TEXT,
    choices: Callable[[], Sequence[Choice]] = tuple,
    placeholder: str = "",
) -> Spec:
    """A key of the file format, with the words that the format has for it."""
    return Spec(key, label, DESCRIPTIONS[model][key] + _COMMAS * (notation is LIST), notation, choices, placeholder)


def callees(shop: ComposerContext, *kinds: str, but: str | None = None) -> list[Choice]:
    """The workspace's own come before the built-ins."""
    entries = [entry for entry in shop.catalog.entries() if entry.kind in kinds and entry.name != but]
    usable = [entry for entry in entries if not needs_definition(entry.name)]
    usable.sort(key=lambda entry: (entry.file is None, entry.kind == "tool"))
    return [Choice(entry.name, entry.description or entry.kind) for entry in usable]


def naming_specs(model: str = "Agent") -> list[Spec]:
    about = "What it is run and called by: letters, digits, '_' and '-'."
    return [Spec("name", "Name", about, is_required=True), spec(model, "description", "Description")]


def agent_specs(shop: ComposerContext, name: str | None) -> list[Spec]:
    tiers = [Choice(tier, settings.model) for tier, settings in shop.catalog.settings.models.items()]
    starters = [Choice(kind, _STARTERS.get(kind, ""), YAML.write(schema)) for kind, schema in OUTPUT_STARTERS.items()]
    field = partial(spec, "Agent")
    return [
        *naming_specs(),
        Spec("system_prompt", "Prompt", "The model's instructions, as plain text.", PROSE),
        field("output_schema", "Output schema", YAML, lambda: starters, "none: it answers in text"),
        field("tools", "Tools", LIST, partial(callees, shop, "tool"), "none"),
        field("delegates", "Delegates", LIST, partial(callees, shop, "agent", "graph", "team", but=name), "none"),
        field("model_tier", "Model tier", TEXT, lambda: tiers, "default"),
        field("max_steps", "Max steps", SCALAR, placeholder="10"),
        field("budget", "Budget", DOLLARS, placeholder="no cap of its own"),
    ]


def tool_specs(shop: ComposerContext, implementation: str) -> list[Spec]:
    schema = config_schema(shop.catalog, implementation)
    settings = [
        _setting(key, about if isinstance(about, dict) else {}, key in schema.get("required", ()))
        for key, about in schema.get("properties", {}).items()
    ]
    approval = spec("ToolDefinition", "approval", "Approval", SCALAR, partial(_values, {"type": "boolean"}), "false")
    return [*naming_specs("ToolDefinition"), *settings, *[approval] * (implementation != "ask_human")]


def _setting(key: str, schema: JsonObject, is_required: bool) -> Spec:
    notation = notation_for(key, schema)
    about = schema.get("description") or "Fixes this argument. Left empty, the caller gives it."
    hint = " Write it as {name: value}." if schema.get("type") == "object" else _COMMAS * (notation is LIST)
    placeholder = as_text(schema["default"]) if "default" in schema else ""
    label = key.replace("_", " ").capitalize()
    return Spec(f"config.{key}", label, about + hint, notation, partial(_values, schema), placeholder, is_required)


def _values(schema: JsonObject) -> list[Choice]:
    values = [True, False] if schema.get("type") == "boolean" else schema.get("enum", ())
    return [Choice(as_text(value)) for value in values]
