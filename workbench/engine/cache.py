"""Reuses a step's earlier result. An entry lists what its work read, and holds while each read gives the same."""

from workbench.definitions.builtins import leaves_a_trace
from workbench.definitions.dataflow.read_checks import placeholders
from workbench.definitions.models import Agent, Cache, Tool
from workbench.definitions.servers import defined_as
from workbench.engine import attachments
from workbench.engine.agent import memory
from workbench.engine.failures import Failure
from workbench.engine.scope import Body, Scope
from workbench.engine.tool import remote
from workbench.errors import ToolError
from workbench.expressions import ExpressionError, render
from workbench.records.attachments import hashes_of
from workbench.records.enums import ErrorKind, StepKind
from workbench.records.payloads import ReadNote
from workbench.records.steps import Step, is_within
from workbench.store.protocol import CacheEntry
from workbench.tools.builtin.calling import call_builtin
from workbench.tools.builtin.paths import Narrowing
from workbench.tools.file_results import WithFiles
from workbench.values import Json, JsonObject, digest, to_json


async def through_cache(body: Body, extra: list[Json], scope: Scope, input: Json) -> Json:
    """Return a cached result, or run the body and cache what it gives. `extra` is added to the key."""
    run = scope.run
    step = scope.step
    if _is_rerun_by_fork(scope) or await _has_earlier_messages(scope):
        return await body(scope, input)
    # The key is recorded with the miss, so that a resume neither looks again nor stores under a newer key.
    if "cache_key" not in step.detail:
        key = _key(scope, input, extra)
        entry = await run.store.cache.get(key)
        if entry and await _unchanged(scope, entry["reads"]) and await _take_files(scope, entry):
            scope.note(cached=True, reads=entry["reads"])
            return entry["output"]
        scope.note(cache_key=key)
    output = await body(scope._replace(caching=True), input)

    work = [scope.step, *run.state.descendants(step.path)]
    if not any(_prevents_caching(scope, part) for part in work):
        reads = {digest(read): read for part in work for read in part.detail.get("reads", ())}
        entry = {"output": output, "reads": list(reads.values())}
        if produced := attachments.produced_in(run.state, scope.step):
            entry["produced"] = produced
        run.store.cache.put(scope.step.detail["cache_key"], entry)
    return output


async def _take_files(scope: Scope, entry: CacheEntry) -> bool:
    """Give this run the files that the cached work gave. Returns False if they have been pruned since."""
    if "produced" not in entry:
        return True
    if not await scope.run.store.blobs.hold(scope.run.state.run_id, hashes_of(entry["produced"])):
        return False
    scope.note(produced=entry["produced"])
    return True


async def recorded_read(scope: Scope, tool: Tool, arguments: JsonObject) -> Json | WithFiles:
    """Call a tool that only reads files, and note the call so that a later hit can check that it gives the same."""
    files = to_json(scope.narrowings)
    outcome = await _read_files(scope, tool.name, arguments, files)
    scope.note(reads=[ReadNote(tool=tool.name, arguments=arguments, files=files, digest=_digest_of(outcome))])
    if "error" in outcome:
        raise ToolError(outcome["error"])
    return outcome["result"]


async def _read_files(scope: Scope, tool_name: str, arguments: JsonObject, files: Json) -> JsonObject:
    narrowings = tuple(Narrowing(folder=folder, paths=tuple(paths)) for folder, paths in files)
    policy = scope._replace(narrowings=narrowings).path_policy
    try:
        result = await call_builtin(scope.run.plan.tools[tool_name], arguments, policy)
    except ToolError as error:
        return {"error": to_json(str(error))}
    return {"result": result if isinstance(result, WithFiles) else to_json(result)}


def _digest_of(outcome: JsonObject) -> str:
    result = outcome.get("result")
    if isinstance(result, WithFiles):
        return digest([result.value, [file.record for file in result.files]])
    return digest(outcome)


async def _unchanged(scope: Scope, reads: list[ReadNote]) -> bool:
    for read in reads:
        if "notes" in read:
            found = digest(await memory.look_up(scope.run.store.notes, read["notes"]))
        else:
            found = _digest_of(await _read_files(scope, read["tool"], read["arguments"], read["files"]))
        if found != read["digest"]:
            return False
    return True


def _is_rerun_by_fork(scope: Scope) -> bool:
    """A fork is made in order to see a step run again, so nothing above or below that step comes from the cache."""
    fork = scope.run.state.header.get("forked_from")
    if fork is None:
        return False
    return is_within(scope.here, fork["path"]) or is_within(fork["path"], scope.here)


async def _has_earlier_messages(scope: Scope) -> bool:
    """An answer that depends on earlier messages cannot be reused."""
    run = scope.run
    step = scope.step
    if "continues" in step.detail or "branch_of" in step.detail:
        return True
    if "conversation" not in step.detail:
        return False
    if run.state.header.get("queued"):  # it has no turn yet, but there is one ahead of it
        return True
    if step.parent is not None:
        return True
    turns = await run.store.conversations.turns(run.person, step.detail["conversation"])
    return len(turns) > 1


def _prevents_caching(scope: Scope, step: Step) -> bool:
    """Say whether work that includes this step must be done afresh each time."""
    if step.kind in (StepKind.TOOL, StepKind.EVALUATOR):
        tool = scope.run.plan.tool(step.name)
        if tool and leaves_a_trace(tool):
            return True
    # A failure may not happen again, so what came of it is not worth keeping. A failed read is checked like any other.
    is_read = step.kind == StepKind.TOOL and "reads" in step.detail
    if step.error is not None and not is_read:
        return True
    if step.detail.get("copied"):  # nothing is known of what the original read
        return True
    if step.kind == StepKind.QUESTION or remote.is_waiting_notice(step):
        return True
    return step.parent is not None and "conversation" in step.detail


def _key(scope: Scope, input: Json, extra: list[Json]) -> str:
    run = scope.run
    name = scope.step.name
    agent = run.plan.agents.get(name)
    if agent and isinstance(agent.cache, Cache):
        try:
            extra = [*extra, render(agent.cache.key, scope.names(input))]
        except ExpressionError as error:
            raise Failure(ErrorKind.TEMPLATE, f"The cache key of {name}: {error}") from None
    if _takes_context(scope, name):
        extra = [*extra, scope.input]
    if attached := scope.step.detail.get("attached"):
        extra = [*extra, {"attached": attached}]
    if (files := attachments.of_the_run(scope)) and any(_takes_context(scope, each) for each in run.plan.reach(name)):
        extra = [*extra, {"of the run": files}]
    if name not in run.fingerprints:
        run.fingerprints[name] = _fingerprint(scope, name)
    roles = [run.environment.roles_of(run.person), [sorted(roles) for _, roles in scope.role_limits]]
    rights = [run.person, roles, scope.approval, scope.depth, scope.narrowings, scope.memory]
    return digest([name, run.fingerprints[name], input, extra, rights])


def _takes_context(scope: Scope, name: str) -> bool:
    tool = scope.run.plan.tools.get(name)
    return tool is not None and scope.run.environment.python.takes_context(tool)


def _fingerprint(scope: Scope, name: str) -> str:
    """Return a digest of every definition, prompt, model, script and Python file that the work can reach."""
    plan = scope.run.plan
    catalog = scope.run.environment.catalog
    python = scope.run.environment.python
    parts: list[Json] = [config.model_dump() for config in plan.models_below(name)]
    # The machines of a cluster share results, wherever each has its copy of the workspace.
    parts += [None if catalog.settings.cluster else str(catalog.folder), plan.model_dump(include={"script", "stub"})]
    for reached in plan.reach(name):
        parts += [(plan.agents.get(reached) or plan.tools[reached]).model_dump(), plan.folders.get(reached)]
        if (tool := plan.tools.get(reached)) and (not tool.builtin or python.given_for(tool)):
            parts.append(python.digest(tool))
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
    return [connection.command, connection.env, connection.url, connection.token, *connection.headers]
