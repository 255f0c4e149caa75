"""Changing what is there: forms, graphs, the Tools view and the editor."""

import shlex
import sys

import pytest
import yaml

from tests.tui.driving import opened, run_headless, write

SMALL, LARGE = (80, 24), (120, 36)
NOTED = """\
# Who writes the tickets.
description: Files tickets.  # shown in lists
maxSteps: 3
system_prompt: You write tickets.
tools: [look_up]
"""


async def test_a_save_keeps_comments_and_an_invalid_one_loses_nothing(folder):
    file = folder / "desk/fixer.yaml"
    file.write_text(NOTED)
    async with opened(folder, SMALL, agent="fixer") as user:
        await user.press("E", "tab")
        await user.type(" Fast.")
        await user.press("tab", "tab", "tab")
        await user.type(", zzz")
        await user.press("tab", "ctrl+g")
        await user.sees("✗ There is no tool named 'zzz'", "Files tickets. Fast.")
        assert file.read_text() == NOTED
        await user.press("escape")
        await user.sees("You have unsaved changes")
        await user.press("g", *["backspace"] * 3)
        await user.type("read_f")
        await user.press("enter", "ctrl+g")
        await user.sees("Saved desk/fixer.yaml")
    assert file.read_text() == NOTED.replace("Files tickets.", "Files tickets. Fast.").replace("up]", "up, read_file]")


async def test_a_file_changed_outside_is_overwritten_only_when_told(folder):
    file = folder / "desk/fixer.yaml"
    async with opened(folder, SMALL, agent="fixer") as user:
        await user.press("E", "tab")
        await user.type("Mine")
        await user.sees("Mine")
        file.write_text(NOTED)
        await user.press("ctrl+g")
        await user.sees("was changed by something else")
        await user.press("enter")
        await user.sees("Mine", "unsaved")
        assert file.read_text() == NOTED
        await user.press("ctrl+g", "r")
        await user.sees("Files tickets.")
        await user.type("2")
        await user.sees("'fixer' is used by desk/desk.yaml")
        await user.press("backspace", "tab", "ctrl+u")
        await user.type("Mine")
        file.write_text(NOTED + "# again\n")
        await user.press("ctrl+g", "o")
        await user.sees("Saved")
    assert yaml.safe_load(file.read_text())["description"] == "Mine"


async def test_a_condition_is_completed_and_checked_as_it_is_typed(folder):
    write(folder, {"desk/sorter.yaml": "output_schema: {properties: {kind: {enum: [bug, praise]}, confidence: {}}}"})
    file = folder / "desk/desk.yaml"
    before = file.read_text()
    task = "- {name: t, agent: desk, expect: [nodes.sort.status == 'done']}"
    write(folder, {"exams/one.yaml": task, "exams/other.yaml": task.replace("sort", "fix")})
    async with opened(folder, LARGE, agent="desk") as user:
        await user.press("E", "enter", "tab", "2", "ctrl+g")
        await user.sees("Exams still say 'sort'", "exams/one.yaml.")
        await user.press("u", "c")
        await user.type("thank")
        await user.press("tab", "tab")
        await user.type("output.k")
        await user.press("enter")
        await user.type(" == 'prase'")
        await user.sees("output.kind is never 'prase'")
        await user.press("ctrl+g", *["backspace"] * 3)
        await user.stops_seeing("prase")
        await user.press("enter", "ctrl+g")
        await user.sees("→ thank  if output.kind == 'praise'")
        await user.press("j", "d")
        await user.stops_seeing("ask  which")
        await user.press("u", "s")
        await user.sees("Saved")
    added = [line for line in file.read_text().splitlines() if line not in before]
    assert yaml.safe_load("\n".join(added)) == [{"from": "sort", "to": "thank", "condition": "output.kind == 'praise'"}]


async def test_a_flow_is_edited_as_text_beside_its_drawing(folder):
    write(folder, {"chain.yaml": "graph:\n  flow: |\n    START -> sorter -> fixer  # first\n"})
    async with opened(folder, SMALL, agent="chain") as user:
        await user.press("E")
        await user.sees("Flow", "No problems")
        await user.press("down")
        await user.settled()
        await user.type("fixer -> whic")
        await user.press("ctrl+g")
        await user.sees("Not saved", "Did you mean 'which'?")
        await user.type("h")
        await user.until(lambda: user.text().count("which") > 2, "the drawing")
        await user.press("ctrl+g")
        await user.sees("Saved chain.yaml")
        await user.press("tab", "enter")
        await user.sees("Node sorter")
    assert (
        folder / "chain.yaml"
    ).read_text() == "graph:\n  flow: |\n    START -> sorter -> fixer  # first\n    fixer -> which\n"


async def test_a_node_is_tried_on_its_input_from_a_past_run(folder):
    [past] = await run_headless(folder, "desk", "It crashes")
    async with opened(folder, SMALL, agent="desk") as user:
        await user.press("E", "t")
        await user.sees("Try sort", "It crashes", past.run_id[:8], "script")
        await user.press("down", "enter", "ctrl+g")
        await user.sees("✓ done", "confidence  0.9")
        await user.press("escape", "r", "x", "tab", "ctrl+u", *"stubs", "ctrl+g")
        await user.sees("a tool that acts is not called", "Which kind is it?")
        await user.press("down", "enter", "enter")
        await user.sees("always sure")


async def test_the_tools_view_says_who_uses_each_and_makes_a_definition(folder):
    async with opened(folder, LARGE) as user:
        await user.press("L")
        await user.sees("Used by fixer", "Find known faults.", "ask_human", "built-in")
        await user.press("enter")
        await user.type("exports")
        await user.press("tab", "tab")
        await user.type("CSV")
        await user.press("ctrl+g")
        await user.sees("exports.yaml", "Used by nothing yet")
    made = yaml.safe_load((folder / "exports.yaml").read_text())
    assert made == {"implementation": "look_up", "config": {"topic": "CSV"}}


@pytest.fixture
def edited(tmp_path, monkeypatch):
    """The arguments that the editor was last given."""
    log = tmp_path / "edited"
    program = f"import sys; open({str(log)!r}, 'w').write('|'.join(sys.argv[1:]))"
    monkeypatch.setenv("VISUAL", shlex.join([sys.executable, "-Sc", program]))
    monkeypatch.delenv("EDITOR", raising=False)
    return lambda: log.read_text() if log.exists() else ""


async def test_the_editor_opens_at_the_node_or_at_the_problem(folder, edited, monkeypatch):
    write(folder, {"$(boom) x.yaml": "name: broken\n\nmax_stepz: 3"})
    async with opened(folder, LARGE, agent="broken") as user:
        await user.press("e")
        await user.until(lambda: edited() == f"+3|{folder}/$(boom) x.yaml", "the problem's line")
        await user.click("desk", "#agents")
        await user.click("fix", "#graph")
        await user.press("e")
        await user.until(lambda: edited() == f"+6|{folder}/desk/desk.yaml", "the node's line")
        monkeypatch.delenv("VISUAL")
        await user.press("e")
        await user.sees("No editor is set")


async def test_hostile_text_stays_text_and_is_saved_as_it_was(folder):
    hostile = "[/x] \x1b]0;owned\x07 [@click=app.quit]"
    node = {"id": "a", "value": hostile}
    graph = {
        "nodes": [node, {"id": hostile, "ref": "odd"}],
        "edges": [{"from": "a", "to": hostile, "condition": hostile}],
    }
    files = {
        "odd.yaml": {"description": hostile, "system_prompt": hostile},
        "odder.yaml": {"graph": graph},
        "ask.yaml": {"implementation": "ask_human", "description": hostile, "config": {"options": [hostile]}},
    }
    write(folder, {name: yaml.safe_dump(data) for name, data in files.items()})
    async with opened(folder, LARGE, agent="odder") as user:
        for keys in (["E"], ["enter"], ["escape", "j", "enter"], ["escape", "escape", "L"], ["enter"]):
            await user.press(*keys)
            await user.sees("compose", "[/x] \ufffd]0;owned")
            assert "\x1b" not in user.text()
        await user.press("tab", "tab")
        await user.type("[/b]?")
        await user.press("ctrl+g")
        await user.sees("Saved")
    files["ask.yaml"]["config"]["question"] = "[/b]?"
    assert yaml.safe_load((folder / "ask.yaml").read_text()) == files["ask.yaml"]


async def test_a_fan_out_is_tried_on_a_list_by_a_remapped_key(folder, tmp_path):
    write(tmp_path, {"config/workbench/tui.toml": '[keys]\ntry_node = "f9"'})
    write(folder, {"each.yaml": "graph: {nodes: [{id: all, ref: look_up, over: input}]}"})
    async with opened(folder, SMALL, agent="each") as user:
        await user.press("E", "f9")
        await user.type("[tea, milk]")
        await user.press("ctrl+g")
        await user.sees("Fault 17 is about tea.", "Fault 17 is about milk.", "really runs")
        assert not any(word in user.text() for word in ("Replies", "$", "no real model"))


async def test_a_text_that_cannot_be_shown_as_it_is_cannot_be_changed(folder):
    file = folder / "desk/fixer.yaml"
    file.write_text(yaml.safe_dump({"description": "\u202bשלום\u202c"}))
    async with opened(folder, LARGE, agent="fixer") as user:
        await user.press("E", "tab", "s")
        await user.sees("Change it in your editor")
        assert "unsaved" not in user.text()


async def test_tools_are_imported_again_only_when_their_code_changes(folder):
    log = folder.parent / "imports"
    write(folder, {"tools/noisy.py": f"open({str(log)!r}, 'a').write('x')", "tools/lib/helper.py": ""})
    async with opened(folder, LARGE, agent="fixer") as user:
        await user.press("E", "tab", "tab", "tab", "tab")
        counts = []
        for typed in (", yyy", "z", "z"):
            await user.type(typed)
            await user.sees(f"named 'yyy{'z' * len(counts)}'")
            counts.append(len(log.read_text()))
            if len(counts) == 2:
                write(folder, {"tools/lib/helper.py": "changed = True"})
    assert counts[0] == counts[1] < counts[2]


async def test_a_number_stays_one_and_a_graph_changed_outside_is_not_tried(folder):
    write(folder, {"one.yaml": "graph: {nodes: [{id: limit, value: 5}]}"})
    async with opened(folder, LARGE, agent="one") as user:
        await user.press("E", "enter", "shift+tab", "backspace", "6", "ctrl+g")
        await user.sees("Nodes")
        await user.press("s")
        await user.sees("Saved")
        assert "value: 6}" in (folder / "one.yaml").read_text()
        write(folder, {"one.yaml": "graph: {nodes: [{id: twin, value: 1}, {id: twin, value: 2}]}"})
        await user.press("r")
        await user.sees("was changed by something else")
        await user.press("r")
        await user.sees("cannot be drawn", "'twin'")


async def test_a_click_on_the_edge_of_a_menu_row_chooses_that_row(folder):
    async with opened(folder, LARGE, agent="fixer") as user:
        await user.press("E", "tab", "x", "escape")
        await user.sees("You have unsaved changes")
        await user.press("down", "down")
        await user.settled()
        await user.pilot.click("Rows", offset=(0, 0))
        await user.stops_seeing("You have unsaved changes")
        await user.sees("● unsaved")
