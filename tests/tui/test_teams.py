"""Teams, graphs within graphs, loops, fan-outs and chats."""

import pytest

from tests.tui.driving import opened, run_headless, write
from workbench import Workbench

SCRIPT = "office/scripts/office.yaml"


@pytest.fixture(autouse=True)
def office(folder):
    write(
        folder,
        {
            "office/boss.yaml": "{system_prompt: Lead., budget: 1, delegates: [{to: clerk, budget: 0.25}]}",
            "office/clerk.yaml": "system_prompt: Count.",
            "office/aide.yaml": "{system_prompt: Help., tools: [send], approval: acts}",
            "office/tools/send.py": '''
                from workbench import tool

                @tool(acts=True)
                def send(to: str) -> str:
                    """Send a letter."""
                    return f"Posted to {to}"
            ''',
            "office/data/samples.yaml": "{agent: aide, script: ../scripts/office.yaml, inputs: [Write to Ada]}",
            SCRIPT: """
                boss: [{turns: [{calls: [{tool: clerk, input: {input: Count them}}]}, {text: All counted}]}]
                clerk: [{turns: [{text: Twelve, usage: {input_tokens: 5000, output_tokens: 500}}]}]
                aide:
                  - turns:
                      - {reasoning: A letter is wanted., calls: [{tool: send, input: {to: Ada}}]}
                      - {text: It is sent.}
                      - {text: You are welcome.}
            """,
        },
    )


async def test_a_team_shows_each_spend_against_its_share(folder):
    await run_headless(folder, "boss", "Go", script=SCRIPT)
    async with opened(folder) as user:
        await user.sees("✓ boss $0.0", "of $1.00", "✓ clerk $0.0", "of $0.25", within="#graph")
        await user.press("3", "j")
        await user.sees("Count them", "Twelve", within="#detail")


async def test_enter_goes_into_a_graph_and_then_into_an_agent(folder):
    write(folder, {"outer.yaml": "graph: {nodes: [{id: inner, ref: desk}]}"})
    await run_headless(folder, "outer", "It crashes")
    async with opened(folder) as user:
        await user.press("3", "enter")
        await user.sees("outer › desk", "✓ sort", within="#graph")
        await user.click("✓ fix", "#graph")
        await user.press("enter", "j", "j")
        await user.sees("outer › desk › fixer", "✓ look_up", within="#graph")
        await user.sees("inner/fix/look_up", within="#detail")
        await user.press("escape", "escape")
        await user.sees("✓ inner", within="#graph")
        await user.click("sort", "#steps")
        await user.sees("outer › desk", within="#graph")


async def test_visits_and_progress_show_on_nodes_and_a_tall_graph_follows_the_selection(folder):
    chain = [f"n{number}" for number in range(20)]
    nodes = ", ".join(f"{{id: {name}, value: 1}}" for name in ("again", *chain))
    flow = f"each -> again\\nagain ?(visits < 3)-> again\\nagain ?else-> n0\\n{' -> '.join(chain)}"
    write(folder, {"tall.yaml": f'graph: {{nodes: [{{id: each, over: input, value: 1}}, {nodes}], flow: "{flow}"}}'})
    await run_headless(folder, "tall", [1, 2, 3, 4], script=None)
    async with opened(folder) as user:
        await user.sees("✓ n19", within="#graph")
        await user.press("4", "j", "h")
        await user.sees("each 4/4", "again ×3", within="#graph")
        assert "n19" not in user.text("#graph")
        await user.sees("each ▸ 4/4", within="#steps")
        await user.press("G")
        await user.sees("✓ n19", within="#graph")


async def test_a_chat_asks_for_approval_and_its_trail_is_restored(folder):
    trail = ("❯ Write to Ada", "A letter is wanted.", "send to: Ada", "Posted to Ada", "It is sent.")
    async with opened(folder, demo=True, agent="aide") as user:
        await user.press("c", "down", "enter")
        await user.sees("Allow send with these arguments?", "to Ada", within="#questions")
        await user.press("enter")
        await user.sees("to  Ada", "aide › approval", within="#questions")
        await user.press("1")
        await user.sees(*trail, within="#chat")
        await user.sees("✓ done")
        await user.type("Thanks")
        await user.press("enter")
        await user.sees("You are welcome.", "2 messages", within="#chat")
    async with opened(folder, agent="aide") as user:
        await user.press("c")
        await user.sees(*trail, "❯ Thanks", "You are welcome.", "scripted", within="#chat")
        await user.press("ctrl+n")
        await user.sees("Say something to aide", within="#chat")
        assert "scripted" not in user.text("#chat")
        await user.press("escape")
        await user.sees("3 Graph · aide")


async def test_a_chat_follows_its_last_message_while_another_run_is_selected(folder):
    cases = "[{turns: [{text: First reply}, {calls: [{tool: held, input: {}}]}, {text: Second reply}]}]"
    held = f"""
        import os, time
        from workbench import tool
        @tool
        def held():
            while not os.path.exists({str(folder.parent / "free")!r}):
                time.sleep(0.01)
    """
    write(folder, {"talk.yaml": "tools: [held]", "tools/held.py": held, "scripts/talk.yaml": f"talk: {cases}"})
    async with Workbench.open(folder, person="ines") as bench:
        options = {"conversation": "c", "script": folder / "scripts/talk.yaml"}
        await bench.run("talk", "One", **options)
        await bench.run("talk", "Two", wait=False, **options)
        async with opened(folder, agent="talk") as user:
            await user.press("c")
            await user.sees("❯ Two", "held", within="#chat")
            await user.click("talk One", "#runs")
            await user.sees("✓ done", within="#header")
            (folder.parent / "free").touch()
            await user.sees("Second reply", within="#chat")
