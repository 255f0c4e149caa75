import contextlib
import sqlite3

from tests.tui.driving import opened, run_headless, write
from workbench import Workbench
from workbench.records.state import RunState
from workbench.tui.state.timeline import Timeline

MANY = {"many.yaml": "graph: {nodes: [{id: each, over: input, value: '{{item}}'}]}"}


async def test_a_run_is_found_by_typing_and_replayed_to_its_failure(folder):
    await run_headless(folder, "desk", "doomed refund", "refund crash", "doomed export")
    async with opened(folder) as user:
        await user.press("/")
        await user.type("status:fa agent:desk ref")
        await user.sees("1 of 1", "doomed refund", within="#runs")
        await user.press("enter", "{")
        await user.sees("● running", within="#header")
        await user.sees("● desk doomed refund", within="#runs")
        await user.press("!")
        await user.sees("REPLAY", "no turn 1")
        await user.press("2", "escape")
        await user.sees("of 3", within="#runs")


async def test_replay_opens_at_the_first_step_with_the_graph_as_it_was(folder):
    [run] = await run_headless(folder, "desk", "It crashes")
    write(folder, {"desk/desk.yaml": "graph: {nodes: [{id: rewritten, value: 1}]}"})
    async with opened(folder, replay=run.run_id) as user:
        await user.sees("○ sort", "○ fix", "as defined then", within="#graph")
        await user.click("○ fix", "#graph")
        await user.press("t")
        await user.sees("✓ sort", "✓ fix", within="#graph")
        await user.press("{", ">", ">", ">", "space")
        await user.sees("NOW", "✓ done")
    async with Workbench.open(folder) as bench:
        assert len(await bench.runs()) == 1


async def test_a_question_shows_as_it_was_then(folder):
    [run] = await run_headless(folder, "desk", "Odd")
    async with Workbench.open(folder) as bench:
        await bench.answer(run.pending[0].token, "praise")
    async with opened(folder, replay=run.run_id) as user:
        await user.sees("None was open")
        await user.press(*"]" * 6)
        await user.sees("Which kind is it?", within="#questions")
        assert "1 bug" not in user.text("#questions")


async def test_a_changed_or_unreadable_record_is_shown_as_such(folder):
    unreadable, changed = await run_headless(folder, "desk", "crash one", "crash two")
    with contextlib.closing(sqlite3.connect(folder / ".workbench/runs.db")) as db, db:
        db.execute("UPDATE events SET at = at + 1 WHERE run_id = ? AND seq = 3", (changed.run_id,))
        db.execute("UPDATE events SET data = 'junk' WHERE run_id = ? AND seq = 3", (unreadable.run_id,))
    async with opened(folder) as user:
        await user.sees("does not verify", "event 3")
        await user.press("j")
        await user.sees("is damaged", within="#steps")
        await user.press("[", "k")
        await user.sees("✓ done", within="#header")


async def test_older_runs_are_read_as_the_list_scrolls(folder):
    write(folder, MANY)
    await run_headless(folder, "many", *([number] for number in range(130)), script=None)
    async with opened(folder) as user:
        await user.sees("1 of 100+", within="#runs")
        await user.press("G")
        await user.sees("100 of 130", within="#runs")
        await user.press("G")
        await user.sees("130 of 130", "many [0]", within="#runs")


async def test_every_stop_is_the_fold_of_the_events_so_far(folder):
    write(folder, MANY)
    [run] = await run_headless(folder, "many", list(range(150)), script=None)
    async with Workbench.open(folder) as bench:
        events = await bench.journal(run.run_id)
    timeline = Timeline(run.run_id, None)
    timeline.extend(events[:100])
    timeline.extend(events[100:])
    for stop in reversed(range(len(timeline.stops))):
        expected = RunState.of(run.run_id, events[: timeline.stops[stop].seq])
        assert vars(timeline.state_at(stop)) == vars(expected)
