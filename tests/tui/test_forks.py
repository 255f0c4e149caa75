"""Forks, breakpoints and stubs."""

from tests.tui.driving import opened, run_headless, write
from workbench import Workbench


async def runs(folder):
    async with Workbench.open(folder) as bench:
        return await bench.runs()


async def test_a_step_runs_again_from_a_replay_and_one_key_joins_the_two(folder):
    [original] = await run_headless(folder, "desk", "It crashes")
    async with opened(folder, replay=original.run_id) as user:
        await user.press("3")
        await user.click("○ fix", "#graph")
        await user.press("f")
        await user.sees("Fork at fix", "1 Run it again")
        await user.press("enter")
        await user.sees(f"fork of {original.run_id[:8]}", "✓ done", "sort copied", "fix forked")
        await user.sees("✓ ↳ desk It", "✓ desk It", within="#runs")
        await user.press("o")
        await user.sees(original.run_id[:8], "1 fork", within="#header")
        await user.press("o")
        await user.sees("fork of", within="#header")
        await user.press("D")
        await user.sees("Both took the same path.")
        await user.press("enter")
        await user.sees("1 fork", within="#header")


async def test_an_output_by_hand_survives_its_refusal(folder):
    await run_headless(folder, "desk", "It crashes")
    async with opened(folder, (80, 24)) as user:
        await user.press("4", "j", "f", "2")
        await user.sees("What should it give", '"confidence": 0.9')
        await user.type("[1")
        await user.press("enter")
        await user.sees("not valid JSON", "[1")
        await user.press("]", "enter")
        await user.sees("does not fit what sorter gives", "[1]")
        await user.press(*["backspace"] * 3)
        await user.type('{"kind": "praise"}')
        await user.press("enter")
        await user.sees("fork of", "⏸ paused", "sort given")
        await user.press("D")
        await user.sees("none yet")
    assert len(await runs(folder)) == 2


async def test_another_answer_takes_another_way(folder):
    [asked] = await run_headless(folder, "desk", "It looks odd")
    async with Workbench.open(folder) as bench:
        await bench.answer(asked.pending[0].token, "bug")
    async with opened(folder) as user:
        await user.click("thank", "#steps")
        await user.press("f")
        await user.sees("That did not run.")
        await user.click("ask", "#steps")
        await user.press("f")
        await user.sees("Which kind is it?", "as before", "3 Answer praise")
        await user.press("3")
        await user.sees("✓ done", "Thank you.", "ask given")


async def test_a_copied_graph_is_drawn_by_where_its_edges_led(folder):
    nodes = "nodes: [{id: a, value: 1}, {id: yes_, value: 2}, {id: no_, value: 3}]"
    edges = ["{from: a, to: yes_, condition: output == 1}", "{from: a, to: no_, condition: output != 1}"]
    outer = "graph: {nodes: [{id: first, ref: inner}, {id: last, value: 4}], edges: [{from: first, to: last}]}"
    write(folder, {"inner.yaml": f"graph: {{{nodes}, edges: [{', '.join(edges)}]}}", "outer.yaml": outer})
    [original] = await run_headless(folder, "outer", "go", script=None)
    write(folder, {"inner.yaml": f"graph: {{{nodes}, edges: [{', '.join(edges[::-1])}]}}"})
    async with Workbench.open(folder) as bench:
        await bench.fork(original.run_id, "last")
    async with opened(folder) as user:
        await user.click("yes_ copied", "#steps")
        await user.sees("outer › inner", "✓ yes_", within="#graph")
        lines = user.text("#graph").split("\n")
        row = next(number for number, line in enumerate(lines) if "✓ yes_" in line)
        heads = "".join(lines[row - 3 : row])
        is_left = lines[row].index("yes_") < lines[row].index("no_")
        assert (heads.index("▼") < heads.index("▽")) == is_left


async def test_a_breakpoint_waits_steps_and_takes_an_output(folder):
    async with opened(folder, demo=True, agent="desk") as user:
        await user.press("3", "b")
        await user.sees("◆─", within="#graph")
        await user.press("n")
        await user.sees("It pauses before sort.")
        await user.press("enter")
        await user.sees("⏸ sort", within="#graph")
        await user.sees("before sort", within="#questions")
        await user.press("f")
        await user.sees("press a, then 3")
        await user.press("a")
        await user.sees("Input", "It crashes", within="#questions")
        await user.press("3", "[", "ctrl+o", "]", "enter")
        await user.sees("does not fit", within="#questions")
        await user.press("a")
        await user.sees("Output of sort")
        assert user.app.focused.text == "[\n]"
        await user.type('{"kind": "bug",')
        await user.press("ctrl+o")
        await user.type('"confidence": 1}')
        await user.press("enter")
        await user.sees("✓ done", "sort given")
        assert "×" not in user.text("#graph")

        await user.click("sort given", "#steps")
        await user.press("f", "1")
        await user.sees("fork of", "Paused before sort")
        await user.press("a", "2")
        await user.sees("⏸ fix", within="#graph")
        await user.sees("Paused before fix", within="#questions")
        await user.press("a", "1")
        await user.sees("✓ done", within="#header")
        await user.click("✓ sort", "#graph")
        await user.press("b")
        await user.stops_seeing("◆", "#graph")


async def test_stubs_need_no_model_and_a_chat_keeps_them(folder):
    async with opened(folder, agent="fixer") as user:
        await user.press("n")
        await user.sees("Use stubs")
        await user.press("ctrl+t", "x", "enter")
        await user.sees("✓ done", "stubbed", within="#header")
        await user.press("c")
        await user.sees("1 message")
        await user.press("y", "enter")
        await user.sees("2 messages", "✓ done", "stubbed")


async def test_the_notice_for_a_long_output_is_never_taken_for_the_output(folder):
    write(folder, {"long.yaml": "graph: {nodes: [{id: a, value: '{{input}}'}]}"})
    await run_headless(folder, "long", "word " * 12_000, script=None)
    async with opened(folder) as user:
        await user.press("4", "g", "j", "f", "2")
        await user.sees("too many to edit")
        await user.press("end", "o", "k", "enter")
        await user.sees("fork of", "✓ done")
    assert (await runs(folder))[0].output == "ok"


async def test_a_failed_run_says_which_fork_finished_its_work(folder):
    [failed] = await run_headless(folder, "desk", "doomed")
    async with Workbench.open(folder) as bench:
        fork = await bench.fork(failed.run_id, "fix", output="Done by hand.")
    async with opened(folder, (80, 24), replay=failed.run_id) as user:
        await user.sees(f"finished by {fork.run_id[:8]}", within="#header")
