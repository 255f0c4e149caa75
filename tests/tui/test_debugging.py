from tests.support.fake_anthropic import FakeAnthropic
from tests.tui.driving import opened, run_headless, write
from workbench import Workbench


async def start(user, text):
    await user.press("n")
    await user.sees("New run")
    await user.type(text)
    await user.press("enter")


async def last_run(folder):
    async with Workbench.open(folder) as bench:
        return (await bench.runs())[0]


async def test_a_script_is_never_a_silent_fallback(folder):
    async with opened(folder) as user:
        await start(user, "It crashes")
        await user.sees("ANTHROPIC_API_KEY", "It crashes")
        await user.click_in_dialog("Use the example's scripted")
        await user.click_in_dialog("Run  ")
        await user.sees("✓ done", "scripted", within="#header")


async def test_input_has_lines_and_is_recalled_but_never_over_typed_text(folder):
    write(folder, {"echo.yaml": "graph: {nodes: [{id: same, value: '{{input}}'}]}"})
    async with opened(folder, agent="echo") as user:
        await user.press("n", "a", "ctrl+o", "b", "enter")
        await user.sees("✓ done")
        assert (await last_run(folder)).input == "a\nb"
        await user.press("n")
        await user.sees("earlier")
        await user.press("down")
        await user.pilot.press("right", "c")
        await user.press("up", "down", "enter")
        await user.sees("echo a bc", within="#runs")


async def test_a_form_is_made_from_the_input_schema(folder):
    schema = "{name: {type: string}, size: {type: integer, description: In pages}, speed: {enum: [slow, rush]}}"
    graph = "graph: {nodes: [{id: same, value: '{{input}}'}]}"
    write(folder, {"order.yaml": f"input_schema: {{type: object, required: [size], properties: {schema}}}\n{graph}"})
    async with opened(folder, agent="order") as user:
        await user.press("n")
        await user.sees("name (optional)", "size: In pages")
        await user.press("7", "enter")
        await user.sees("does not fit the input_schema")
        for keys in (["tab"], ["4", "2"], ["tab"], ["down"], ["end"], ["enter"]):
            await user.pilot.press(*keys)
        await user.click_in_dialog("Run  ")
        await user.sees("✓ done")
    assert (await last_run(folder)).input == {"name": "7", "size": 42, "speed": "rush"}


async def test_branches_stream_side_by_side_from_a_model(folder, monkeypatch):
    nodes = "[{id: north, ref: fixer, input: Go north}, {id: south, ref: fixer, input: Go south}]"
    write(folder, {"pair.yaml": f"graph: {{nodes: {nodes}, flow: 'START -> north, south'}}"})
    rules = [
        {"when": {"user": way}, "reply": {"text": f"Heading {way}. " * 300, "chunk_size": 15, "chunk_delay": 0.1}}
        for way in ("north", "south")
    ]
    with FakeAnthropic(rules) as api:
        monkeypatch.setenv("ANTHROPIC_BASE_URL", api.url)
        monkeypatch.setenv("ANTHROPIC_API_KEY", "none")
        async with opened(folder, agent="pair") as user:
            await start(user, "Go")
            await user.sees("Heading north.", "Heading south.", within="#detail")
            await user.sees("● north", "● south", within="#graph")
            assert "scripted" not in user.text()
            await user.press("x", "enter")
            await user.sees("cancelled", within="#header")
            await user.press("G")
            await user.sees("Heading south.", "(cut short)", within="#detail")


async def test_a_backspace_keeps_its_place_among_keys_that_come_at_once(folder):
    async with opened(folder, agent="desk") as user:
        await user.press("2", "/", "a", "x", "backspace", "b", "left", "c")
        await user.sees("acb", within="#runs")
        await user.press("escape", "n")
        await user.sees("New run")
        await user.press("d", "x", "backspace", "e", "left", "f")
        await user.sees("dfe")


async def test_a_model_call_that_is_tried_again_says_why(folder, monkeypatch):
    rules = [
        {"when": {}, "times": 1, "reply": {"status": 429, "retry_after": 0}},
        {"when": {}, "reply": {"text": "Here at last."}},
    ]
    with FakeAnthropic(rules) as api:
        monkeypatch.setenv("ANTHROPIC_BASE_URL", api.url)
        monkeypatch.setenv("ANTHROPIC_API_KEY", "none")
        [run] = await run_headless(folder, "fixer", "Go", script=None)
    async with opened(folder, replay=run.run_id) as user:
        await user.press("}")
        await user.sees("Here at last.", "↻", "answered 429", within="#detail")


async def test_a_wait_for_the_provider_shows_its_reason_and_can_be_cancelled(folder, monkeypatch):
    with FakeAnthropic([{"when": {}, "reply": {"status": 429, "retry_after": 60}}]) as api:
        monkeypatch.setenv("ANTHROPIC_BASE_URL", api.url)
        monkeypatch.setenv("ANTHROPIC_API_KEY", "none")
        async with opened(folder, agent="fixer") as user:
            await start(user, "Go")
            await user.sees("Waiting: claude-", within="#detail")
            await user.sees("waiting: claude-", within="#steps")
            await user.press("x", "enter")
            await user.sees("cancelled", within="#header")
            await user.stops_seeing("aiting: claude-")


async def test_a_run_of_another_workbench_streams_here_and_can_be_cancelled(folder):
    async with opened(folder) as user, Workbench.open(folder) as elsewhere:
        run = await elsewhere.run("desk", "slow", script=folder / "desk/scripts/desk.yaml", wait=False)
        await user.sees("● desk slow", within="#runs")
        await user.press("2")
        await user.sees("Opening", within="#detail")
        await user.sees("following")
        await user.press("4", "k")
        await user.stops_seeing("following")
        await user.press("x", "escape", "}")
        await user.sees("following")
        await user.press("x", "enter")
        assert (await elsewhere.wait(run.run_id)).status == "cancelled"


async def test_quitting_asks_and_leaves_the_run_resumable(folder):
    async with opened(folder, demo=True) as user:
        await start(user, "slow")
        await user.sees("● fix", within="#graph")
        await user.press("q")
        await user.sees("interrupt 1 run")
        await user.press("enter")
        await user.until(lambda: user.app.return_code == 0)
    async with opened(folder) as user:
        await user.sees("↯ interrupted", "r resume")
        await user.press("r")
        await user.sees("● running", within="#header")


async def test_a_run_stopped_by_its_budget_is_resumed_with_more_and_run_again(folder):
    await run_headless(folder, "desk", "It crashes", budget=0.000001)
    async with opened(folder) as user:
        await user.sees("■ stopped")
        await user.press("r")
        await user.sees("Resume it with a budget")
        await user.pilot.press("ctrl+u", "1", "enter")
        await user.sees("✓ done", "of $1.00", within="#header")
        await user.press("R", "enter")
        await user.sees("1 of 2", within="#runs")
    assert (await last_run(folder)).input == "It crashes"


async def test_a_step_shows_its_prompt_result_and_cost_and_is_copied(folder):
    await run_headless(folder, "desk", "It crashes")
    async with opened(folder) as user:
        await user.click("look_up", "#steps")
        await user.sees("Fault 17 is about exports.", "topic  exports", within="#detail")
        await user.press("y")
        assert user.app.clipboard == "Fault 17 is about exports."
        await user.click("✓ fix", "#graph")
        await user.sees("900 tokens in, 60 out", "$0.00", "I should check first.", within="#detail")
        await user.press("p")
        await user.sees("Prompt of fix/model#2", "You write tickets.", "tool_result", within="#detail")
        await user.press("p")
        await user.click("⊘ ask", "#graph")
        await user.sees("another edge fired", within="#detail")


async def test_saving_a_file_redraws_and_a_broken_one_breaks_nothing_else(folder):
    write(folder, {"other.yaml": "graph: {nodes: [{id: before, value: 1}]}"})
    async with opened(folder, agent="other") as user:
        await user.sees("before", within="#graph")
        write(folder, {"other.yaml": "graph: {nodes: [{id: after, value: 1}]}"})
        await user.sees("after", within="#graph")
        write(
            folder, {"other.yaml": "graph: {nodes: [{id: after, value: 1}]}\ndescriptoin: x", "tools/bad.py": "def ("}
        )
        await user.sees("other.yaml:2", "descriptoin", within="#graph")
        await user.sees("1 error", "tools/bad.py", within="#agents")
        await user.press("n")
        assert "New run" not in user.text()

        tool = folder / "desk/tools/look_up.py"
        tool.write_text(tool.read_text().replace("Fault 17", "Fault 18"))
        await user.press("g", "n", "down")
        await user.click_in_dialog("Use the example's scripted")
        await user.click_in_dialog("Run  ")
        await user.click("✓ look_up", "#steps")
        await user.sees("Fault 18", within="#detail")
