"""Opening, keys, themes and the small screen."""

import re
from pathlib import Path

import pytest

from tests.tui.driving import opened, run_headless, write
from workbench.tui.actions.table import ACTIONS
from workbench.tui.app import WorkbenchApp
from workbench.tui.preferences import preferences_file


@pytest.mark.parametrize(
    ("files", "options", "reason"),
    [
        ({"workbench.toml": "[people.ines]"}, {"person": "inez"}, "no person 'inez'"),
        ({".workbench/runs.db": "not a database" * 100}, {}, "damaged"),
        ({}, {"agent": "dsek"}, "Did you mean 'desk'"),
    ],
)
async def test_it_exits_with_the_reason_if_it_cannot_open(folder, files, options, reason):
    write(folder, files)
    assert reason in str(await WorkbenchApp(folder, **options).run_async(headless=True))


async def test_every_action_is_harmless_in_an_empty_workspace(tmp_path):
    async with opened(tmp_path) as user:
        await user.sees("Welcome")
        await user.press("escape")
        await user.sees("No agents yet", "No runs yet")
        for pane in "12345d":
            await user.press(pane, *"nacrRxpy[]{}t!><hjklgGJK", "space", "enter", "pagedown", "escape")
        await user.press("q")
        await user.until(lambda: user.app.return_code == 0)


async def test_a_small_screen_has_tabs_and_can_answer(folder):
    await run_headless(folder, "desk", "Odd")
    async with opened(folder, (80, 24)) as user:
        await user.sees("1 waiting", "5 Questions", "⏸ desk Odd")
        assert "○ fix" not in user.text()
        await user.click("3 Graph", "#tabs")
        await user.sees("○ fix")
        await user.press("a")
        await user.sees("Which kind is it?", "Too vague", "2 praise")
        await user.press("2")
        await user.sees("Thank you.")
        await user.pilot.resize_terminal(120, 36)
        await user.sees("✓ thank", "╭─ 1 Agents")
        await user.press("+")
        await user.stops_seeing("╭─ 1 Agents")


async def test_the_theme_is_remembered_and_keys_are_remapped(folder):
    write(preferences_file().parent, {"tui.toml": '# mine\n[keys]\nnew_run = "N"\nhepl = "f1"'})
    async with opened(folder) as user:
        await user.sees("Press N to run", "Did you mean 'help'")
        await user.press("n", "T")
        assert "New run" not in user.text()
        await user.press("N")
        await user.sees("New run")
    assert "# mine" in preferences_file().read_text()
    async with opened(folder) as user:
        assert user.app.theme == "light"


async def test_no_color_leaves_only_greys(folder, monkeypatch):
    monkeypatch.setenv("NO_COLOR", "1")
    await run_headless(folder, "desk", "Odd")
    async with opened(folder) as user:
        await user.sees("⏸ ask", "┏")
        styles = [segment.style for strip in user.app.screen._compositor.render_strips() for segment in strip]
        colours = {colour.triplet for style in styles if style for colour in (style.color, style.bgcolor) if colour}
        assert all(len(set(colour)) == 1 for colour in colours if colour)


async def test_the_palette_and_the_help_offer_the_actions(folder):
    async with opened(folder) as user:
        await user.press("?")
        await user.sees("Start a new run", "new_run")
        await user.press("escape")
        await user.press("ctrl+p")
        await user.sees("Filter the agents")
        await user.type("dark")
        await user.stops_seeing("Filter the agents")
        await user.sees("Switch between dark")
        await user.press("enter")
        await user.until(lambda: user.app.theme == "light")


async def test_a_notice_that_is_repeated_is_shown_once(folder):
    async with opened(folder, size=(80, 24)) as user:
        for message in ["The disk is full."] * 5 + ["Another fault."]:
            user.app.notify(message, severity="error")
        await user.sees("Another fault.")
        await user.until(lambda: user.text().count("The disk is full.") == 1)


def test_keys_are_unique_documented_and_leave_multiplexers_theirs():
    keys = [key for action in ACTIONS.values() for key in action.keys.split(",")]
    inbox_borrows = ["e", "space"]
    search_borrows = ["/", "enter", "n", "N"]
    assert sorted(keys) == sorted([*set(keys), *inbox_borrows, *search_borrows])
    assert not any(re.fullmatch(r"ctrl\+[abhjkls]", key) for key in keys)
    manual = (Path(__file__).parents[2] / "docs/tui.md").read_text()
    assert [id for id in ACTIONS if f"`{id}`" not in manual] == []


async def test_keys_just_behind_others_neither_crash_nor_change_the_input(folder):
    async with opened(folder, demo=True, agent="desk") as user:
        await user.press("ctrl+p", "pageup", "pagedown")
        await user.settled()
        await user.press("escape")
        await user.settled()
        await user.press("n")
        await user.sees("[ ] Use stubs")
        await user.press("enter", "2")
        await user.until(lambda: user.app.session.runs.rows, "the run")
        assert user.app.session.runs.rows[0].preview == "It crashes"
