"""An agent, a tool or a node as it is defined, and what is wrong with its file."""

from collections.abc import Mapping

from workbench.definitions.models import Agent, Tool
from workbench.definitions.problems import Problem
from workbench.tui.render.blocks import BLANK, Block, line, note, plain, section, value_blocks
from workbench.tui.state.levels import target_of
from workbench.tui.text import DIM, Part, glyph


def problem_blocks(problems: list[Problem]) -> list[Block]:
    blocks: list[Block] = []
    for problem in problems:
        mark = glyph("failed") if problem.severity == "error" else Part("! ", "yellow")
        place = problem.file + (f":{problem.line}" if problem.line else "")
        blocks += [BLANK] * bool(blocks)
        blocks += [line(Part(place, "bold"), Part(f" {problem.field or ''}", DIM), lead=(mark,))]
        blocks += plain(problem.message, lead=(Part("  "),))
    return blocks


def definition_page(defined: Agent | Tool) -> list[Block]:
    blocks = plain(defined.description) if defined.description else [note("It has no description.")]
    if isinstance(defined, Tool):
        settings = defined.model_dump(include={"implementation", "config", "acts", "approval", "roles"})
        arguments = defined.parameters.get("properties")
        blocks += section("Settings", value_blocks({key: value for key, value in settings.items() if value}))
        return blocks + section("Arguments", value_blocks(arguments) if arguments else [])
    settings = defined.model_dump(exclude_defaults=True, exclude={"name", "description", "system_prompt", "graph"})
    schemas = {key: settings.pop(key) for key in ("input_schema", "output_schema") if key in settings}
    blocks += section("Settings", value_blocks(settings) if settings else [])
    blocks += section("Prompt", plain(defined.system_prompt.strip()) if defined.system_prompt else [])
    return blocks + section("Schemas", value_blocks(schemas) if schemas else [])


def box_page(agent: Agent, box: str, defined: Mapping[str, Agent | Tool]) -> list[Block]:
    target = defined.get(target_of(agent, box) or "")
    about = definition_page(target) if target else [note("It yields a value, and calls nothing.")]
    if agent.graph is None:
        return about
    nodes = [node.model_dump(exclude_unset=True, exclude={"id"}) for node in agent.graph.nodes if node.id == box]
    edges = [
        line(Part(edge.condition or edge.route or "always", DIM), lead=(Part(f"→ {edge.to}  ", "bold"),))
        for edge in agent.graph.edges or ()
        if edge.source == box
    ]
    own = section("Node", value_blocks(nodes[0]) if nodes and nodes[0] else []) + section("Edges", edges)
    return about[:1] + own + about[1:]
