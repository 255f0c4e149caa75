"""Serving an earlier result. An entry lists what its work read, and is used only if each read still gives the same."""

from workbench.definitions.dataflow.read_checks import placeholders
from workbench.definitions.models import Agent, Cache, Tool
from workbench.definitions.servers import defined_as
from workbench.engine.agent import memory
from workbench.engine.failures import Failure
from workbench.engine.scope import Body, Scope
from workbench.engine.tool import remote
from workbench.errors import ToolError
from workbench.expressions import ExpressionError, render
from workbench.records.steps import Step, is_within
from workbench.tools.builtin.calling import call_builtin
from workbench.tools.builtin.paths import Narrowing
from workbench.values import Json, JsonObject, digest, to_json


async def through_cache(body: Body, extra: list[Json], scope: Scope, input: Json) -> Json:
    run, step = scope.run, scope.step
    # A fork is asked for in order to see a step run again.
    changed = run.state.header.get("forked_from", {}).get("path")
    if (changed is not None and (is_within(step.path, changed) or is_within(changed, step.path))) or await _has_a_past(
        scope
    ):
        return await body(scope, input)
    # The key is recorded with the miss, so that a resume neither looks again nor stores under a newer key.
    if "cache_key" not in step.detail:
        key = _key(scope, input, extra)
        entry = await run.store.cache.get(key)
        if entry and await _unchanged(scope, entry["reads"]):
            scope.note(cached=True, reads=entry["reads"])
            return entry["output"]
        scope.note(cache_key=key)
    output = await body(scope._replace(caching=True), input)

    work = [scope.step, *run.state.descendants(step.path)]
    if not any(_acted_or_asked(scope, step) for step in work):
        reads = {digest(read): read for step in work for read in step.detail.get("reads", ())}
        entry = {"output": output, "reads": list(reads.values())}
        run.store.cache.put(scope.step.detail["cache_key"], entry)
    return output


async def watched_read(scope: Scope, tool: Tool, arguments: JsonObject) -> Json:
    read = {"tool": tool.name, "arguments": arguments, "files": to_json(scope.narrowings)}
    outcome = await _read_files(scope, read)
    scope.note(reads=[read | {"digest": digest(outcome)}])
    if "error" in outcome:
        raise ToolError(outcome["error"])
    return outcome["result"]


async def _read_files(scope: Scope, read: JsonObject) -> JsonObject:
    narrowings = tuple(Narrowing(folder, tuple(paths)) for folder, paths in read["files"])
    walls = scope._replace(narrowings=narrowings).walls
    try:
        return {"result": to_json(await call_builtin(scope.run.plan.tools[read["tool"]], read["arguments"], walls))}
    except ToolError as error:
        return {"error": to_json(str(error))}


async def _unchanged(scope: Scope, reads: list[JsonObject]) -> bool:
    for read in reads:
        now = await (
            memory.look_up(scope.run.store.notes, read["notes"]) if "notes" in read else _read_files(scope, read)
        )
        if digest(now) != read["digest"]:
            return False
    return True


async def _has_a_past(scope: Scope) -> bool:
    """An answer that depends on earlier messages cannot be reused."""
    run, step = scope.run, scope.step
    if "continues" in step.detail or "branch_of" in step.detail:
        return True
    if "conversation" not in step.detail:
        return False
    if run.state.header.get("queued"):  # it has no turn yet, but there is one ahead of it
        return True
    return (
        step.parent is not None or len(await run.store.conversations.turns(run.person, step.detail["conversation"])) > 1
    )


def _acted_or_asked(scope: Scope, step: Step) -> bool:
    tool = scope.run.plan.tool(step.name) if step.kind in ("tool", "evaluator") else None
    acted = tool is not None and tool.leaves_a_trace
    # A failure may not happen again, so what came of it is not worth keeping. A failed read is checked like any other.
    flawed = step.error is not None and not (step.kind == "tool" and "reads" in step.detail)
    flawed = flawed or bool(step.detail.get("copied"))  # nothing is known of what the original read
    asked = step.kind == "question" or (step.kind, step.name) == ("value", remote.WAITING)
    return acted or flawed or asked or (step.parent is not None and "conversation" in step.detail)


def _key(scope: Scope, input: Json, extra: list[Json]) -> str:
    run, name = scope.run, scope.step.name
    agent = run.plan.agents.get(name)
    if agent and isinstance(agent.cache, Cache):
        try:
            extra = [*extra, render(agent.cache.key, scope.names(input))]
        except ExpressionError as error:
            raise Failure("template", f"The cache key of {name}: {error}") from None
    tool = run.plan.tools.get(name)
    if tool and not tool.builtin and run.environment.python.takes_context(tool.implementation):
        extra = [*extra, scope.input]
    if name not in run.fingerprints:
        run.fingerprints[name] = _fingerprint(scope, name)
    roles = [run.environment.roles_of(run.person), [sorted(roles) for _, roles in scope.role_limits]]
    rights = [run.person, roles, scope.approval, scope.depth, scope.narrowings, scope.memory]
    return digest([name, run.fingerprints[name], input, extra, rights])


def _fingerprint(scope: Scope, name: str) -> str:
    """Of every definition, prompt, model, script and Python file that the work can reach."""
    plan, catalog = scope.run.plan, scope.run.environment.catalog
    parts: list[Json] = [speaker.model_dump() for speaker in plan.models_below(name)]
    parts += [str(catalog.folder), plan.model_dump(include={"script", "stub"})]
    for reached in plan.reach(name):
        parts += [(plan.agents.get(reached) or plan.tools[reached]).model_dump(), plan.folders.get(reached)]
        if (tool := plan.tools.get(reached)) and not tool.builtin:
            parts.append(scope.run.environment.python.digest(tool.implementation))
        elif tool and (today := catalog.tools.get(defined_as(tool))) and today.connection:
            parts.append(_reached_through(scope, tool))
        elif (agent := plan.agents.get(reached)) and _reads_the_runs_id(agent):
            parts.append(scope.run.state.run_id)
    return digest(parts)


def _reads_the_runs_id(agent: Agent) -> bool:
    templates = placeholders((), agent.model_dump(include={"graph", "memory"}))
    paths = (path[:2] for _, expression in templates for path in expression.references())
    return any(path in (("run",), ("run", "id"), ("run", None)) for path in paths)


def _reached_through(scope: Scope, tool: Tool) -> Json:
    """Another server, or the same one with another token, may well answer differently."""
    try:
        connection = scope.run.environment.connection(tool)
    except ToolError:
        return None
    return [connection.command, connection.env, connection.url, connection.token]
