"""Building a workspace from nothing, by keys alone."""

import pytest
import yaml

from tests.support.fake_anthropic import FakeAnthropic
from tests.tui.driving import User, opened
from workbench import Workbench
from workbench.tui.app import WorkbenchApp
from workbench.tui.composer.welcome import Greeter

SMALL = (80, 24)


@pytest.fixture
def api(monkeypatch):
    unsure = {"reasoning": "Vague.", "route": "bug", "confidence": 0.4}
    rules = [
        {"when": {"system": "Sort the message."}, "reply": {"json": unsure}},
        {"when": {"system": "Write a reply.", "user": "It looks odd"}, "reply": {"text": "Here is how."}},
    ]
    with FakeAnthropic(rules) as api:
        monkeypatch.setenv("ANTHROPIC_BASE_URL", api.url)
        monkeypatch.setenv("ANTHROPIC_API_KEY", "test")
        yield api


async def fill(user, *texts):
    """A text for each field in turn."""
    for text in texts:
        await user.type(text)
        await user.press("tab")


async def add_writer(user, name, prompt):
    await user.press("a", "down", "enter")
    await fill(user, name, "", prompt)
    await user.press("ctrl+g", "tab", "down", "enter", "ctrl+g")
    await user.sees("Nodes and edges", name)


async def connect(user, target, route):
    await user.press("c")
    await fill(user, target, route)
    await user.press("enter")
    await user.sees(f"→ {target}  on {route}")


async def test_the_triage_graph_is_built_run_and_answered_from_an_empty_workspace(tmp_path, api):
    folder = tmp_path / "agents"
    folder.mkdir()
    async with opened(folder, SMALL) as user:
        await user.sees("Welcome", "A starter", "All the examples", "A new agent")
        await user.press("4")
        await fill(user, "triage", "Sorts messages.")
        await user.press("ctrl+g")
        await user.sees("No nodes yet")

        await user.press("a", "down", "enter")
        await fill(user, "classify", "", "Sort the message.")
        await user.press("down", "enter", "ctrl+g", "tab", "tab", "tab")
        await user.type("0.8")
        await user.press("ctrl+g")

        await user.press("a", "down", "down", "enter")
        await user.sees("New question")
        await fill(user, "ask", "", "Which is it?", "bug, question")
        await user.press("ctrl+g", "tab", "down", "enter", "ctrl+g")
        await user.sees("run in list order", "→ ask")
        await user.press("k", "enter")
        await user.type("el")
        await user.press("enter", "ctrl+g")
        await user.sees("Nodes and edges", "→ ask  else")

        await add_writer(user, "ticket", "Write a ticket.")
        await add_writer(user, "reply", "Write a reply.")
        await user.press("k", "k")
        await connect(user, "ticket", "bug")
        await connect(user, "reply", "question")
        await user.press("k", "k", "k")
        await connect(user, "ticket", "bug")
        await connect(user, "reply", "question")
        await user.sees("No problems", "unsaved", "u undo")
        assert not (folder / "triage.yaml").exists()

        await user.press("r")
        await user.type("It looks odd")
        await user.press("tab", "down", "down", "enter", "enter")
        await user.sees("paused", "Which is it?")
        await user.press("down", "down", "enter", "enter")
        await user.sees("✓ done", "Here is how.")
        await user.press("escape", "escape")
        await user.sees("1 Agents", "triage")

    graph = yaml.safe_load((folder / "triage.yaml").read_text())["graph"]
    assert graph["nodes"][0] == {"id": "classify", "min_confidence": 0.8}
    assert {(edge["from"], edge["to"], edge["route"]) for edge in graph["edges"]} == {
        ("classify", "ask", "else"),
        *((source, "ticket", "bug") for source in ("classify", "ask")),
        *((source, "reply", "question") for source in ("classify", "ask")),
    }
    async with Workbench.open(folder) as bench:
        assert await bench.check() == []
        [run] = await bench.runs()
        assert (run.agent, run.status) == ("triage", "done")


async def test_a_folder_without_a_workspace_is_greeted_and_left_untouched(tmp_path):
    for key, chosen in (("escape", None), ("1", "starter")):
        app = Greeter(tmp_path / "agents")
        async with app.run_test(size=SMALL) as pilot:
            await User(pilot).sees("There is no workspace here yet", "A starter")
            await pilot.press(key)
        assert app.return_value == chosen
    assert [path.name for path in tmp_path.iterdir()] == ["config"]  # which the tests' own preferences are in


async def test_the_starter_that_was_chosen_is_written_and_selected(tmp_path):
    async with WorkbenchApp(tmp_path, beginning="starter").run_test(size=SMALL, notifications=True) as pilot:
        await User(pilot).sees("Press n to run triage")
        assert pilot.app.session.agent == "triage"
    assert (tmp_path / "triage" / "triage.yaml").is_file()
