"""Many agents, and large graphs."""

from tests.tui.driving import opened, run_headless, write
from workbench.api.examples import bundled_examples, write_examples

MANY = {f"many/customer-support-escalation-desk-{number:03}.yaml": "{system_prompt: Help.}" for number in range(150)}


def forty_nodes():
    """Thirteen choices in a row. Each goes left, and the seventh waits for a person."""
    nodes, flow = ["{id: last, value: All done.}"], ["START -> pick0"]
    for n in range(13):
        asking = "ref: ask_human, input: {question: Go on, options: [left, right]}"
        nodes.append(f"{{id: pick{n}, {asking if n == 6 else 'value: left'}}}")
        nodes += [f"{{id: {side}{n}, value: {side}}}" for side in ("left", "right")]
        after = f"pick{n + 1}" if n < 12 else "last"
        flow += [f"pick{n} ?{side}-> {side}{n} -> {after}" for side in ("left", "right")]
    return 'graph: {{nodes: [{}], flow: "{}"}}'.format(", ".join(nodes), "\\n".join(flow))


async def test_an_agent_is_found_by_a_part_of_its_name(folder):
    write(folder, MANY)
    async with opened(folder, (120, 36)) as user:
        await user.sees("desk-000", "desk-001", within="#agents")  # Long names keep their ends.
        await user.press("/", *"137", "enter", "n")
        await user.sees("New run · customer-support-escalation-desk-137")
        await user.press("escape")
        await user.sees("1 of 153", within="#agents")
        await user.press("/", *"zz")
        await user.sees("No agent matches")
        await user.press("escape")
        await user.sees("desk-136", "desk-137", within="#agents")


async def test_the_palette_jumps_to_an_agent_and_to_a_run(folder):
    write(folder, MANY)
    run, _later = await run_headless(folder, "desk", "The [/b] export crashes", "It looks odd")
    async with opened(folder, (120, 36)) as user:
        for typed, offered, header in [
            ("desk-088", "Agent customer-support-escalation-desk-088", "desk-088 · press n"),
            ("crashes", "desk The [/b] export crashes", run.run_id[:8]),
        ]:
            await user.press("ctrl+p")
            await user.sees("an agent or a run")
            await user.type(typed)
            await user.sees(offered)
            await user.settled()
            await user.press("enter")
            await user.sees(header, within="#header")


async def test_a_run_is_followed_through_forty_nodes(folder):
    write(folder, {"maze.yaml": forty_nodes()})
    async with opened(folder, (120, 36), agent="maze") as user:
        await user.sees("pick0", "─▶ left0 (left), right0 (right)", "v list", within="#graph")
        await user.press("n", "x", "enter")
        await user.sees("⏸ pick6", "✓ left5", "⊘ right5", "○ left6", within="#graph")
        await user.press("v")
        await user.sees("v path taken", "⏸ pick6", "✓ left5", within="#graph")
        assert "⊘" not in user.text("#graph") and "○" not in user.text("#graph")
        await user.press("a")
        await user.sees("2 right", within="#questions")
        await user.press("2")
        await user.sees("✓ right6", "✓ last", within="#graph")
        await user.press("3", "g", "j")
        await user.until(lambda: user.app.session.box == "left0")
        await user.press("v")
        await user.sees("[✓ left0]", "[⊘ right0]", within="#graph")


async def test_every_examples_graph_is_whole_on_the_screen(tmp_path):
    write_examples(tmp_path, [example.name for example in bundled_examples()])
    async with opened(tmp_path, (120, 36), demo=True) as user:
        session = user.app.session
        for name, agent in session.snapshot.agents.items():
            if agent.graph:
                session.select_agent(name)
                await user.sees(f"Graph · {name}", *(f" {node.id} " for node in agent.graph.nodes), within="#graph")
                view = user.app.main.graph.view
                await user.until(lambda view=view: view.max_scroll_x == view.max_scroll_y == 0, f"{name} to fit")
                assert "v list" not in user.text("#graph")
