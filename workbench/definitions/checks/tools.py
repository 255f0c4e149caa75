"""Makes callable tools from built-ins, Python functions and the definitions laid over them."""

import os
from pathlib import Path

from workbench.definitions.builtins import (
    BUILTINS,
    RESERVED_NAMES,
    HttpConfig,
    InterviewConfig,
    McpConfig,
    QuestionConfig,
    RemoteConfig,
    question_parameters,
    question_result,
)
from workbench.definitions.checks.expressions import ExpressionCheck
from workbench.definitions.checks.names import SymbolTable, listing
from workbench.definitions.dataflow.expression_shapes import try_parse
from workbench.definitions.dataflow.read_checks import misreads
from workbench.definitions.dataflow.schema_shapes import shape_of
from workbench.definitions.dataflow.shapes import ANY
from workbench.definitions.http import http_parameters
from workbench.definitions.models import ApprovalRule, Tool, ToolDefinition
from workbench.definitions.parsing.document import Document
from workbench.definitions.parsing.loading import Source, Sources
from workbench.definitions.parsing.validation import build
from workbench.definitions.schemas import located_violations, schema_faults
from workbench.definitions.servers import COMMAND_VARIABLES, CONNECTION_KEYS, check_connection
from workbench.definitions.signature import Signature
from workbench.errors import suggest
from workbench.values import JsonObject


def resolve_tools(workspace: Path, sources: Sources, names: SymbolTable) -> dict[str, Tool]:
    """Make every callable tool, by name. A tool that is too broken to say what it takes is left out."""
    function_names = {function.name for function in sources.functions}
    bases = {name: _builtin(name) for name in BUILTINS if name in RESERVED_NAMES or name not in function_names}
    for function in sources.functions:
        if function.content:
            names.check_roles(function.document, function.content.roles)
            bases.setdefault(function.name, _function(function.content, _folder(workspace, function.document)))
    implementations = {*BUILTINS, *function_names}
    tools = {name: base for name, base in bases.items() if not base.builtin or name in names.builtins}
    for source in sources.definitions:
        document = source.document
        wanted = source.content.implementation
        names.check_roles(document, source.content.roles)
        if wanted in bases:
            tool = _defined(source, bases[wanted], names).model_copy(update={"folder": _folder(workspace, document)})
            if document.intact:
                tools.setdefault(source.name, tool)
        elif wanted not in implementations:
            advice = suggest(wanted, implementations) or f" These are: {listing(implementations)}."
            document.report(("implementation",), f"{wanted!r} is not a built-in or a Python tool.{advice}")
    return tools


def unknown_argument(tool: Tool, key: str) -> str | None:
    """Say why the tool does not take this argument, or return None if it does."""
    known = tool.parameters.get("properties", {})
    if key in known or tool.parameters.get("additionalProperties", False) is not False:
        return None
    if key in tool.config:
        return f"{key!r} is fixed by the config of {tool.name}, so it is not an argument."
    return f"{tool.name} has no argument {key!r}.{suggest(key, known)} It takes: {listing(known)}."


def _folder(workspace: Path, document: Document) -> str:
    return os.path.relpath(document.path.parent, workspace)


def _builtin(name: str) -> Tool:
    builtin = BUILTINS[name]
    settings = builtin.config.model_fields
    return Tool(
        name=name,
        description=builtin.description,
        implementation=name,
        builtin=True,
        parameters=builtin.parameters,
        returns=builtin.returns,
        config={field.alias or key: field.default for key, field in settings.items() if not field.is_required()},
        acts=builtin.acts,
        idempotent=builtin.idempotent,
    )


def _function(signature: Signature, folder: str) -> Tool:
    return Tool(
        name=signature.name,
        description=signature.description,
        implementation=signature.name,
        builtin=False,
        parameters=signature.parameters,
        returns=signature.returns,
        folder=folder,
        acts=signature.acts,
        idempotent=signature.idempotent,
        roles=list(signature.roles),
    )


def _defined(source: Source[ToolDefinition], base: Tool, names: SymbolTable) -> Tool:
    """Apply a definition to the built-in or Python tool that it names."""
    definition = source.content
    changes: JsonObject = {
        "name": source.name,
        "description": definition.description or base.description,
        "version": None if definition.version is None else str(definition.version),
        "approval": definition.approval,
        "roles": list(dict.fromkeys([*base.roles, *(definition.roles or ())])),
    }
    if definition.acts is not None:
        changes["acts"] = definition.acts
    if definition.idempotent is not None:
        changes["idempotent"] = definition.idempotent
    if base.builtin:
        changes |= _builtin_config(source, names)
    else:
        changes |= _fixed_arguments(source, base)
    tool = base.model_copy(update=changes)
    if isinstance(tool.approval, ApprovalRule):
        _check_approval(tool.approval, tool, source.document, names)
    return tool


def _check_approval(rule: ApprovalRule, tool: Tool, document: Document, names: SymbolTable) -> None:
    if rule.to is not None:
        names.check_addressee(document, ("approval", "to"), rule.to)
    if rule.when is None:
        return
    where = ("approval", "when")
    ExpressionCheck(document, ("input",)).check_expression(where, rule.when)
    if expression := try_parse(rule.when):
        arguments = shape_of(tool.parameters)
        for message in misreads(expression, lambda path: (arguments if path[0] == "input" else ANY, 1)):
            document.report(where, message)


def _builtin_config(source: Source[ToolDefinition], names: SymbolTable) -> JsonObject:
    """Check the `config` of a built-in, and return the fields of the tool that follow from it."""
    document = source.document
    config = build(BUILTINS[source.content.implementation].config, source.content.config, document, ("config",))
    changes: JsonObject = {"config": config.model_dump(by_alias=True)}
    if isinstance(config, InterviewConfig):
        names.check_tier(document, ("config", "model_tier"), config.model_tier)
    if isinstance(config, HttpConfig | McpConfig | RemoteConfig):
        check_connection(config, document)
        changes["connection"] = {key: changes["config"].pop(key, None) for key in CONNECTION_KEYS}
        changes["connection"][COMMAND_VARIABLES] = source.included
    if isinstance(config, HttpConfig) and not document.rejected(("config", "url")):
        changes["parameters"] = http_parameters(config)
        if source.content.acts is None:
            changes["acts"] = config.acts
    if isinstance(config, QuestionConfig):
        _check_question(config, document)
        if config.to is not None:
            names.check_addressee(document, ("config", "to"), config.to)
        if config.cardinality == "multiple" and isinstance(config.default, str):
            changes["config"]["default"] = [config.default]
        changes |= {"parameters": question_parameters(config), "returns": question_result(config, value={})}
    return changes


def _check_question(config: QuestionConfig, document: Document) -> None:
    options = config.options
    at_default = ("config", "default")
    if options and config.cardinality == "text":
        document.report(("config", "options"), "A 'text' question has no options. Remove them or the cardinality.")
    if options and len(set(options)) < len(options):
        document.report(("config", "options"), "An option is repeated. List each once.")
    for where, message in schema_faults(config.form or {}):
        document.report(("config", "schema", *where), message)
    if config.default is None:
        return
    if config.timeout is None and not document.rejected(("config", "timeout")):
        document.report(at_default, "The default is the answer once time is up, so it needs a 'timeout'.")
    if isinstance(config.default, list) and config.cardinality != "multiple":
        document.report(at_default, "Only a question with 'cardinality: multiple' takes a list as its default.")
    answers = [config.default] if isinstance(config.default, str) else config.default
    for answer in answers:
        if options and answer not in options:
            document.report(at_default, f"{answer!r} is not one of the options: {listing(options)}.")


def _fixed_arguments(source: Source[ToolDefinition], base: Tool) -> JsonObject:
    """Check the arguments that `config` fixes for a Python tool, and take them out of its parameters."""
    config = source.content.config
    document = source.document
    if not config:
        return {}
    for key in config:
        if reason := unknown_argument(base, key):
            document.reject(("config", key), reason)
    for where, message in located_violations(base.parameters | {"required": [], "additionalProperties": True}, config):
        document.report(("config", *where), message)
    open_parameters = {
        "properties": {key: part for key, part in base.parameters.get("properties", {}).items() if key not in config},
        "required": [key for key in base.parameters.get("required", ()) if key not in config],
    }
    return {"config": config, "parameters": base.parameters | open_parameters}
