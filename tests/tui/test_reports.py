"""Reports, what `check` finds, and the views of batches and remote calls."""

from tests.tui.conftest import DESK
from tests.tui.driving import opened, run_headless, write
from workbench import Workbench
from workbench.records import events
from workbench.records.state import RunState
from workbench.tui.render.step import step_page

NAP = """
    import asyncio
    from workbench import tool

    @tool
    async def nap() -> None:
        "Takes its time."
        await asyncio.sleep(60)
"""


async def test_whatif_stats_and_diff_of_past_runs(folder):
    sure, vague = await run_headless(folder, "desk", "It crashes", "It looks odd")
    write(folder, {"desk/desk.yaml": DESK["desk/desk.yaml"].replace("0.8", "0.95")})
    async with opened(folder, (120, 36)) as user:
        await user.press("W")
        await user.sees("1 would go another way", sure.run_id[:8])
        await user.press("enter")
        await user.sees(sure.run_id[:8], within="#header")
        assert user.app.session.path == "sort"

        await user.press("S")
        await user.sees("desk: 2 runs", "Routes from sort", "█" * 19)
        await user.pilot.resize_terminal(50, 16)
        await user.stops_seeing("█" * 19)
        await user.press("G")
        await user.sees("label is right")
        await user.pilot.resize_terminal(120, 36)

        await user.press("escape", "D")
        await user.sees("Which run", vague.run_id[:8])
        await user.press("1")
        await user.sees("The paths parted at sort")
        await user.press("tab", "enter")
        await user.sees(vague.run_id[:8], within="#header")


async def test_a_run_is_saved_as_an_exam_and_exams_report_as_they_end(folder):
    await run_headless(folder, "desk", "It crashes")
    async with opened(folder) as user:
        await user.press("X")
        await user.sees("There are no exams")
        await user.press("escape", "s", "enter")
        await user.sees("Wrote ")
        await user.press("escape", "X")
        await user.sees("1 passed, 0 failed", "esc close")

        slow = "- {name: slow, agent: sleeper, input: x, expect: [status == 'done']}"
        wrong = "- {name: wrong, agent: plain, input: x, expect: [output == 2]}"
        graphs = {"sleeper.yaml": "graph: {nodes: [{id: a, ref: nap, input: {}}]}", "tools/nap.py": NAP}
        write(folder, graphs | {"plain.yaml": "graph: {nodes: [{id: a, value: 1}]}"})
        write(folder, {"exams/desk.yaml": f"{slow}\n{wrong}"})
        await user.press("escape", "X")
        await user.sees("Working…", "1 passed, 1 failed", "expected output == 2")
        stores = folder / ".workbench" / "exams"
        assert len(list(stores.iterdir())) == 2
        await user.press("escape")
        await user.until(lambda: len(list(stores.iterdir())) == 1, "the slow task to be stopped")


async def test_holes_and_errors_that_only_check_finds_are_shown(folder):
    write(
        folder,
        {
            "desk/sorter.yaml": """
                output_schema:
                  type: object
                  required: [kind]
                  properties: {kind: {enum: [bug, praise]}}
            """,
            "leaky.yaml": """
                graph:
                  nodes: [{id: sort, ref: sorter}, {id: fix, value: 1}]
                  edges: [{from: sort, to: fix, condition: output.kind == 'bug'}]
            """,
            "outside.yaml": "{implementation: read_file, config: {root: ../elsewhere}}",
            "reader.yaml": "tools: [outside]",
        },
    )
    async with opened(folder, agent="leaky") as user:
        await user.sees("!1 graph", "✗ reader", "1 error", within="#agents")
        await user.sees("Warnings", "praise", within="#detail")
        await user.click("reader", "#agents")
        await user.sees("config.root", within="#graph")


async def test_a_batch_shows_how_its_items_stand(folder):
    async with Workbench.open(folder) as bench:
        await bench.batch("desk", ["It crashes", "doomed", "It looks odd"], script=folder / "desk/scripts/desk.yaml")
    async with opened(folder) as user:
        await user.press("4", "g")
        await user.sees("batch 2/3", "2 of 3 ended", "✓ 1 done · ✗ 1 failed · ⏸ 1 paused", "Failures")
        await user.press("j")
        await user.sees("✓ sort", "✓ fix", within="#graph")
        await user.press("a", "2")
        await user.sees("✓ done", within="#header")
        await user.press("4", "g", "f")
        await user.sees("1 Run the 1 failed item again")
        await user.press("enter")
        await user.sees("fork of", "[0] ▸ copied", "[1] ▸ forked")


async def test_exams_that_could_act_wait_for_a_yes(folder):
    tool = "from workbench import tool\n@tool(acts=True)\ndef pay(): return 1"
    write(folder, {"tools/pay.py": tool, "till.yaml": "graph: {nodes: [{id: pay}]}"})
    write(folder, {"exams/till.yaml": "- {name: pays, agent: till, expect: [output == 1]}"})
    async with opened(folder, agent="till") as user:
        await user.press("X")
        await user.sees("Run these exams?", "these act: pay")
        await user.press("enter")
        await user.sees("1 passed")


def test_a_remote_call_says_where_its_question_is_answered():
    notice = "On that machine: workbench answer 12ab yes|no"
    journal = [
        (events.RunStarted, "", {"agent": "job"}),
        (events.StepStarted, "", {"parent": None, "kind": "graph", "name": "job", "input": ""}),
        (events.StepStarted, "away", {"parent": "", "kind": "tool", "name": "away", "node": "away", "input": ""}),
        (events.StepStarted, "away/waiting", {"parent": "away", "kind": "value", "name": "waiting", "input": "12ab"}),
        (events.StepFinished, "away/waiting", {"status": "done", "output": notice}),
    ]
    state = RunState("run")
    for seq, (event_class, path, data) in enumerate(journal, 1):
        state.apply(event_class(run_id="run", seq=seq, path=path, at=0, data=data))
    for path in ("", "away"):
        page = step_page(state, state.steps[path], {}, {}, 0)
        assert notice in [part.text for block in page for part in block.parts]


async def test_exams_that_would_call_real_models_ask_first(folder, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "unused")
    write(folder, {"exams/real.yaml": "- {name: real, agent: desk, input: x, expect: [status == 'done']}"})
    async with opened(folder, agent="desk") as user:
        await user.press("X")
        await user.sees("1 task will call real")
        await user.press("escape")
        await user.stops_seeing("Run these exams?")
    assert not (folder / ".workbench/exams").exists()


async def test_costs_open_from_any_pane(folder):
    async with opened(folder) as user:
        await user.sees("desk")
        await user.press("$")
        await user.sees("Costs · the last 30 days", "No run in this period")


async def test_a_backtests_changed_run_opens_as_a_diff(folder):
    [sure] = await run_headless(folder, "desk", "It crashes")
    write(folder, {"desk/desk.yaml": DESK["desk/desk.yaml"].replace("0.8", "0.95")})
    async with opened(folder, (120, 36)) as user:
        await user.press("B")
        await user.sees("0 same · 1 changed", sure.run_id[:8], "esc close")
        await user.press("enter")
        await user.sees("The paths parted at sort")
        await user.press("escape")
        await user.sees("0 same · 1 changed")
