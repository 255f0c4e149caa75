"""The agents and runs that the command palette can jump to."""

from collections.abc import Callable
from functools import partial

from textual.command import Hit, Hits, Provider

from workbench.display.formatting import SHORT
from workbench.display.text import one_line
from workbench.errors import WorkbenchError
from workbench.records.listings import RunQuery
from workbench.tui.actions.screen import ActionScreen
from workbench.tui.panes.agents import matching
from workbench.tui.render.runs import run_title
from workbench.tui.state.session import RunSelection
from workbench.tui.text import content

_MOST_AGENTS = 20
_MOST_RUNS = 10
_RUN_CELLS = 70
# A name that was typed whole comes before any action. Other agents, and then runs, come after the actions.
_NAMED_SCORE = 1e6
_AGENT_SCORE = 0.5
_RUN_SCORE = 0.1


def places_of(main: ActionScreen) -> Callable[[], type[Provider]]:
    """Return what the palette takes as a source of commands, for the agents and runs of this screen."""

    def go_to_agent(name: str) -> None:
        main.agents.back()  # Its filter might hide the agent.
        main.session.select_agent(name)
        main.show(main.agents)

    def go_to_run(run_id: str) -> None:
        main.session.select_run(RunSelection(run_id))
        main.show(main.steps)

    class Places(Provider):
        async def search(self, query: str) -> Hits:
            """Yield the agents and the latest runs that match."""
            agents = matching(main.session.snapshot.listed.values(), query)
            for place, agent in enumerate(agents[:_MOST_AGENTS], 1):
                is_named = agent.name.casefold() == query.strip().casefold()
                score = _NAMED_SCORE if is_named else _AGENT_SCORE + _AGENT_SCORE / place
                yield Hit(score, content(f"Agent {agent.name}"), partial(go_to_agent, agent.name))
            try:
                runs = await main.operations.client.summaries(RunQuery(words=query, limit=_MOST_RUNS))
            except WorkbenchError:
                return  # The list of runs reports a store that cannot be read.
            for place, run in enumerate(runs, 1):
                title = one_line("".join(part.text for part in run_title(run, run.status)), _RUN_CELLS)
                score = _NAMED_SCORE if query.strip() in (run.run_id, run.run_id[:SHORT]) else _RUN_SCORE / place
                yield Hit(score, content(f"Run {run.run_id[:SHORT]} {title}"), partial(go_to_run, run.run_id))

    return lambda: Places
