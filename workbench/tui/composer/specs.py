"""The fields of each form."""

from collections.abc import Callable, Sequence
from functools import partial

from workbench.definitions.builtins import ASK_HUMAN
from workbench.definitions.checks.names import needs_definition
from workbench.editing import OUTPUT_STARTERS, config_schema
from workbench.editing.descriptions import DESCRIPTIONS
from workbench.tui.composer.context import ComposerContext
from workbench.tui.composer.entry import Choice, FieldSpec
from workbench.tui.composer.notation import DOLLARS, LIST, PROSE, SCALAR, TEXT, YAML, Notation, notation_for
from workbench.values import JsonObject, as_text

_STARTERS = {"classifier": "a label to route on, and how sure it is", "judge": "pass or fail, with feedback"}
# Settings whose keys do not explain themselves. Any other is labelled with its key.
_LABELS = {
    "cardinality": "Answer type",
    "to": "Who answers",
    "schema": "Form",
    "root": "Folder",
    "cwd": "Runs in",
    "env": "Environment",
    "token_env": "Token variable",
    "url": "Address",
}
_COMMAS = " Put commas between them."


def spec(
    model: str,
    key: str,
    label: str,
    notation: Notation = TEXT,
    choices: Callable[[], Sequence[Choice]] = tuple,
    placeholder: str = "",
) -> FieldSpec:
    """Describe the field for a key of the file format, with that key's description from the model named `model`."""
    about = DESCRIPTIONS[model][key]
    if notation is LIST:
        about += _COMMAS
    return FieldSpec(key, label, about, notation, choices, placeholder)


def callees(context: ComposerContext, *kinds: str, but: str | None = None) -> list[Choice]:
    """Offer the definitions of these kinds, except the one named `but`. The workspace's own come before built-ins."""
    entries = [entry for entry in context.catalog.entries() if entry.kind in kinds and entry.name != but]
    usable = [entry for entry in entries if entry.file or not needs_definition(entry.name)]
    usable.sort(key=lambda entry: (entry.file is None, entry.kind == "tool"))
    return [Choice(entry.name, entry.description or entry.kind) for entry in usable]


def naming_specs(model: str = "Agent") -> list[FieldSpec]:
    """Describe the name and description fields, with which every definition's form starts."""
    about = "What it is run and called by: letters, digits, '_' and '-'."
    return [FieldSpec("name", "Name", about, is_required=True), spec(model, "description", "Description")]


def agent_specs(context: ComposerContext, name: str | None) -> list[FieldSpec]:
    """Describe the fields of an agent's form. `name` is None for a new agent."""
    tiers = [Choice(tier, settings.model) for tier, settings in context.catalog.settings.models.items()]
    starters = [Choice(kind, _STARTERS.get(kind, ""), YAML.write(schema)) for kind, schema in OUTPUT_STARTERS.items()]
    field = partial(spec, "Agent")
    return [
        *naming_specs(),
        FieldSpec("system_prompt", "Prompt", "The model's instructions, as plain text.", PROSE),
        field("output_schema", "Output schema", YAML, lambda: starters, "none: it answers in text"),
        field("tools", "Tools", LIST, partial(callees, context, "tool"), "none"),
        field("delegates", "Delegates", LIST, partial(callees, context, "agent", "graph", "team", but=name), "none"),
        field("model_tier", "Model tier", TEXT, lambda: tiers, "default"),
        field("max_steps", "Max steps", SCALAR, placeholder="10"),
        field("budget", "Budget", DOLLARS, placeholder="no cap of its own"),
    ]


def tool_specs(context: ComposerContext, implementation: str) -> list[FieldSpec]:
    """Describe the fields of a tool definition's form, with one for each setting of its implementation."""
    schema = config_schema(context.catalog, implementation)
    specs = naming_specs("ToolDefinition")
    for key, setting in schema.get("properties", {}).items():
        if not isinstance(setting, dict):
            setting = {}  # JSON Schema allows `true` for "anything".
        specs.append(_setting(key, setting, is_required=key in schema.get("required", ())))
    if implementation != ASK_HUMAN.name:
        true_or_false = partial(_values, {"type": "boolean"})
        specs.append(spec("ToolDefinition", "approval", "Approval", SCALAR, true_or_false, "false"))
    return specs


def _setting(key: str, schema: JsonObject, is_required: bool) -> FieldSpec:
    notation = notation_for(key, schema)
    about = schema.get("description") or "Fixes this argument. Left empty, the caller gives it."
    if schema.get("type") == "object":
        about += " Write it as {name: value}."
    elif notation is LIST:
        about += _COMMAS
    placeholder = as_text(schema["default"]) if "default" in schema else ""
    label = _LABELS.get(key) or key.replace("_", " ").capitalize()
    return FieldSpec(f"config.{key}", label, about, notation, partial(_values, schema), placeholder, is_required)


def _values(schema: JsonObject) -> list[Choice]:
    if schema.get("type") == "boolean":
        return [Choice("true"), Choice("false")]
    return [Choice(as_text(value)) for value in schema.get("enum", ())]
