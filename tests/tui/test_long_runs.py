"""Finding, mending, replaying and opening things in long runs, by keys alone."""

import json
import sys
from datetime import date, datetime, time, timedelta

import pytest

from tests.support import long_runs
from tests.tui.driving import opened, run_headless
from workbench.records import events


@pytest.fixture
def editor(tmp_path, monkeypatch):
    """An editor that only notes its arguments."""
    program, noted = tmp_path / "vi", tmp_path / "opened"
    program.write_text(f"#!{sys.executable}\nimport sys\nopen({str(noted)!r}, 'w').write(' '.join(sys.argv[1:]))\n")
    program.chmod(0o755)
    monkeypatch.setenv("VISUAL", str(program))
    return lambda: noted.read_text() if noted.exists() else ""


async def run(ws, name, given):
    async with ws.open() as bench:
        return await bench.run(name, given)


async def test_a_word_is_found_where_it_first_appeared_and_then_in_the_next_prompt(ws):
    long_runs.define(ws)
    await run(ws, "sleuth", "Why is it slow?")
    async with opened(ws.dir, (120, 36)) as user:
        await user.press("enter")
        await user.sees("/ search")
        await user.press("/", *"deadlock", "enter", "p")
        await user.sees("match 1 of 4", "read_log#17 …ERROR: Deadlock", within="#steps")
        await user.sees("Prompt of model#18", "ERROR: Deadlock detected", within="#detail")
        await user.press("escape", "n")
        await user.sees("Deadlock detected in log 23", within="#detail")
        await user.press("/", *"in log 23", "enter")
        await user.sees("read_log#23 …in log 23", within="#steps")  # The row is too narrow for the words before it.
        await user.press("/", *"deadlock", "enter", "N")
        await user.sees("match 4 of 4", within="#steps")

        await user.press("p", "d")
        await user.sees("Prompt of model#31", "message 61 of 61", within="#detail")
        await user.press("/", *"detected", "enter")
        await user.sees("match 1 of 2", "ERROR: Deadlock detected", within="#detail")
        await user.press("/", *"zebra", "enter")
        await user.sees("no match", within="#detail")
        await user.press("escape", "escape", "escape", "escape", "n")
        await user.sees("New run")


async def test_the_key_for_a_failure_brings_its_step_into_view_on_a_narrow_screen(ws):
    long_runs.define(ws)
    await run(ws, "survey", long_runs.tickets(20))
    async with opened(ws.dir, (80, 24)) as user:
        await user.sees("1 item failed")
        await user.press("2", "!")
        await user.sees("✗ [13]", within="#steps")
        await user.press("E")
        await user.sees("compose  rater")


async def test_a_failed_item_is_seen_mended_retried_and_compared_in_three_keys(ws):
    long_runs.define(ws)
    first = await run(ws, "survey", long_runs.tickets(20))
    async with opened(ws.dir, (120, 36)) as user:
        await user.sees("✓ done · ✗ 1 item failed", "19✓ 1✗", "rate 1 failed", "! failure")
        await user.press("!")
        await user.sees("About ticket 13.", "it is not JSON", "P edit & retry")
        await user.press("P")
        await user.sees("the prompt of rater")
        calls = len(ws.calls())
        await user.type(f" {long_runs.MENDED}")
        await user.press("enter")
        await user.sees("Definition of rater", "Before and after: rate[13]", '"stars": 1', "13 steps copied")
        await user.press("/", *"nothing", *["backspace"] * 7, *"rater", "enter", "n")
        await user.sees("match 2 of")
        await user.press("escape", "escape")
        await user.sees(f"fork of {first.run_id[:8]}", "[13] forked", "20/20")
        assert user.app.session.path == "rate[13]"
    assert len(ws.calls()) == calls + 1
    assert json.loads((ws.dir / "rater.json").read_text())["system_prompt"] == f"RATER {long_runs.MENDED}"


async def test_yesterday_afternoons_run_is_found_and_its_replay_tells_what_happened(folder, monkeypatch):
    for days, hour, message in ((3, 15, "crash of old"), (1, 9, "crash at nine"), (1, 15, "crash at three")):
        moment = datetime.combine(date.today() - timedelta(days), time(hour, 4, 5))
        with monkeypatch.context() as then:
            then.setattr(events, "now", lambda moment=moment: int(moment.timestamp() * 1000))
            await run_headless(folder, "desk", message)
    await run_headless(folder, "desk", "crash today")
    async with opened(folder, (160, 40)) as user:
        await user.press("/", *"since:soon")
        await user.sees("'soon' is not a time", within="#runs")
        await user.press(*["backspace"] * 4)
        await user.type("yes until:today")
        await user.sees("1 of 2", f"{moment:%a} 15:04", f"{moment:%a} 09:04", within="#runs")
        await user.press("enter", "{")
        await user.sees("PAST 1/", "yesterday 15:04:05 · desk: begins with crash at three", within="#caption")
        await user.press("]", "]", "]")
        await user.sees("4/", "sort: the model replied", within="#caption")
        await user.press(")")
        await user.sees("sort: is done, on to fix (", within="#caption")
        await user.press(")", "(", "(")
        await user.sees("PAST 1/", within="#caption")
        told = []
        while user.app.session.cursor is not None:
            place = user.app.session.cursor + 1
            await user.sees(f"PAST {place}/")
            told.append(user.text("#caption").split(" · ", 2)[2].strip())
            await user.press("]")
        await user.stops_seeing("PAST")
    assert {"fix: the model asks for look_up", "fix: calls look_up with topic: exports"} < set(told)
    assert "fix: look_up gave Fault 17 is about exports." in told and told[-1] == "the run is done"


async def test_the_file_that_a_run_wrote_is_hinted_at_and_opened(ws, editor):
    ws.graph("job", None, {"id": "write_file", "input": {"path": "reply.md", "content": "Dear Ana"}})
    await run(ws, "job", "go")
    async with opened(ws.dir, (80, 24)) as user:
        await user.sees("F 1 file")
        await user.press("F")
        await user.sees("reply.md", "Dear Ana", "enter open")
        await user.press("enter")
        await user.until(lambda: editor().endswith("reply.md"))


async def test_an_errors_line_opens_in_the_file_of_its_own_tool(ws, editor):
    for team, name in (("a", "fine"), ("b", "broken")):
        source = f'from workbench import tool\n@tool\ndef {name}() -> int:\n    """Divide."""\n    return 1 // 0\n'
        ws.write(f"{team}/tools/sums.py", source)
    ws.graph("job", None, {"id": "broken", "input": {}})
    await run(ws, "job", "go")
    async with opened(ws.dir) as user:
        await user.sees("sums.py:5", "O open line")
        await user.press("O")
        await user.until(editor)
    assert editor() == f"+5 {ws.dir / 'b/tools/sums.py'}"


async def test_composing_an_agents_step_opens_that_agent_and_keeps_the_place(folder):
    [crash] = await run_headless(folder, "desk", "It crashes")
    async with opened(folder) as user:
        await user.press("4", "j", "E")
        await user.sees("sorter · agent", "You sort messages")
        await user.press("tab", *"Sorts", "ctrl+g")
        await user.sees("Saved desk/sorter.yaml", "▌├ ✓ sort")
        assert (user.app.session.run_id, user.app.session.path) == (crash.run_id, "sort")


async def test_a_huge_prompt_opens_at_its_latest_turn_and_all_of_it_can_be_searched(folder):
    lines = [f"row {number} of the crash log" for number in range(40_000)]
    await run_headless(folder, "fixer", "\n".join(lines))
    async with opened(folder) as user:
        await user.press("p")
        await user.sees("message 3 of 3", "Fault 17", within="#detail")
        await user.press("d", "/")
        await user.type("row 31234 ")
        await user.press("enter")
        await user.sees("row 31234 of", "match 1 of 1", within="#detail")
        await user.press("escape", "g")
        await user.sees("You write tickets.", "row 0 of", within="#detail")
        await user.press("G")
        await user.sees("Fault 17", within="#detail")
