"""An agent, a tool or a node as it is defined, and what is wrong with its file."""

from collections.abc import Mapping

from workbench.definitions.models import Agent, Tool
from workbench.definitions.problems import Problem
from workbench.records.enums import Status
from workbench.tui.render.blocks import BLANK, Block, line, note, plain, section, value_section
from workbench.tui.state.levels import target_of
from workbench.tui.text import DIM, Part, glyph


def problem_blocks(problems: list[Problem]) -> list[Block]:
    """Write each problem of a definition file, with the place where it is."""
    blocks: list[Block] = []
    for problem in problems:
        mark = glyph(Status.FAILED) if problem.severity == "error" else Part("! ", "yellow")
        place = problem.file
        if problem.line:
            place += f":{problem.line}"
        if blocks:
            blocks.append(BLANK)
        blocks.append(line(Part(place, "bold"), Part(f" {problem.field or ''}", DIM), lead=(mark,)))
        blocks += plain(problem.message, lead=(Part("  "),))
    return blocks


def definition_page(defined: Agent | Tool) -> list[Block]:
    """Describe an agent or a tool. The page opens with its description."""
    description = plain(defined.description) if defined.description else [note("It has no description.")]
    if isinstance(defined, Tool):
        return description + _tool_sections(defined)
    return description + _agent_sections(defined)


def _tool_sections(tool: Tool) -> list[Block]:
    settings = tool.model_dump(include={"implementation", "config", "acts", "approval", "roles"})
    blocks = value_section("Settings", {key: value for key, value in settings.items() if value})
    return blocks + value_section("Arguments", tool.parameters.get("properties"))


def _agent_sections(agent: Agent) -> list[Block]:
    settings = agent.model_dump(exclude_defaults=True, exclude={"name", "description", "system_prompt", "graph"})
    schemas = {key: settings.pop(key) for key in ("input_schema", "output_schema") if key in settings}
    blocks = value_section("Settings", settings)
    if agent.system_prompt:
        blocks += section("Prompt", plain(agent.system_prompt.strip()))
    return blocks + value_section("Schemas", schemas)


def box_page(agent: Agent, box: str, defined: Mapping[str, Agent | Tool]) -> list[Block]:
    """Describe what a box of the agent's drawing calls. A node of a graph also shows its settings and its edges."""
    target = defined.get(target_of(agent, box) or "")
    page = definition_page(target) if target else [note("It yields a value, and calls nothing.")]
    if agent.graph is None:
        return page
    description, *target_sections = page
    blocks = [description]
    if node := next((node for node in agent.graph.nodes if node.id == box), None):
        blocks += value_section("Node", node.model_dump(exclude_unset=True, exclude={"id"}))
    edges = [
        line(Part(edge.condition or edge.route or "always", DIM), lead=(Part(f"→ {edge.to}  ", "bold"),))
        for edge in agent.graph.edges or ()
        if edge.source == box
    ]
    return blocks + section("Edges", edges) + target_sections
