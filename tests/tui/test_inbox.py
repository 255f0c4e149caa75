import pytest

from tests.tui.driving import opened, run_headless, write
from workbench import Workbench


def asker(folder, config):
    write(
        folder,
        {"poll.yaml": "graph: {nodes: [{id: put}]}", "put.yaml": f"{{implementation: ask_human, config: {config}}}"},
    )


async def outputs(folder, *results):
    async with Workbench.open(folder) as bench:
        return [(await bench.result(result.run_id)).output for result in results]


async def all_done(user):
    await user.until(lambda: all(run.status == "done" for run in user.app.session.runs.rows), "the runs to finish")


async def test_a_key_answers_only_a_question_that_was_on_the_screen(folder):
    runs = await run_headless(folder, "desk", *(f"Message {number}" for number in range(12)))
    async with opened(folder) as user:
        await user.press("5")
        await user.sees("1 of 12", "Too vague to place.", "confidence 0.4", within="#questions")
        await user.press(*"a2" * 12)
        await user.sees("not on the screen yet", "1 of 11")
        await user.press("1")
        for left in range(10, 0, -1):
            await user.sees(f"1 of {left} ", within="#questions")
            await user.press("a", "2")
        await user.sees("When a run needs you")
        await all_done(user)
    assert await outputs(folder, *runs) == ["Thank you.", "**Ticket** for List<int>", *["Thank you."] * 10]


async def test_a_digit_answers_only_the_question_that_was_taken_up(folder):
    first, _ = await run_headless(folder, "desk", "First", "Second")
    async with opened(folder) as user, Workbench.open(folder) as elsewhere:
        await user.press("5", "2", "a")
        await user.sees("Press a number", "1 of 2")
        await elsewhere.answer(first.pending[0].token, "praise", resume=False)
        await user.sees("1 of 1", "Second", within="#questions")
        await user.press("1")
        await user.sees("✓ desk First", within="#runs")
        assert [question.context for question in await elsewhere.pending()] == ["Second"]


@pytest.mark.parametrize("by_mouse", [False, True])
async def test_several_options_are_ticked_then_sent(folder, by_mouse):
    asker(folder, "{question: Colours, options: [red, green, blue], cardinality: multiple}")
    runs = await run_headless(folder, "poll", "x")
    async with opened(folder) as user:
        await user.sees("Colours", within="#questions")
        if by_mouse:
            await user.press("a")
            for button in ("[ ] blue", "[ ] red", "Send"):
                await user.click(button, "#questions")
        else:
            await user.press("a", "3", "2", "space", "left", "space", "enter")
        await all_done(user)
    assert await outputs(folder, *runs) == [{"answer": ["red", "blue"]}]


async def test_one_option_is_clicked(folder, monkeypatch):
    monkeypatch.setattr("workbench.tui.state.sightings._CLICK_SECONDS", 0)
    runs = await run_headless(folder, "desk", "Odd")
    async with opened(folder) as user:
        await user.click("Which kind", "#questions")
        await user.click("2 praise", "#questions")
        await all_done(user)
    assert await outputs(folder, *runs) == ["Thank you."]


async def test_a_text_answer_takes_keys_that_are_otherwise_actions_and_keeps_its_draft(folder):
    asker(folder, "{question: Your name}")
    runs = await run_headless(folder, "poll", "x", "y")
    async with opened(folder) as user:
        await user.press("a", "enter")
        await user.type("quinn [2]")
        await user.press("escape", "j", "a")
        await user.type("jan?")
        await user.press("enter")
        await user.click("quinn [2]", "#questions")
        await user.sees("enter send")
        await user.press("enter")
        await all_done(user)
    assert await outputs(folder, *runs) == [{"answer": "quinn [2]"}, {"answer": "jan?"}]


async def test_a_question_that_times_out_is_carried_on(folder):
    asker(folder, "{question: Go on, options: [go, stop], timeout: 700ms, default: go}")
    runs = await run_headless(folder, "poll", "x")
    async with opened(folder) as user:
        await all_done(user)
        await user.sees("When a run needs you")
    assert await outputs(folder, *runs) == [{"answer": "go"}]


async def test_a_refused_answer_says_why_and_the_question_returns(folder):
    await run_headless(folder, "desk", "Odd")
    (folder / "desk/tools/look_up.py").unlink()
    async with opened(folder) as user:
        await user.sees("1 waiting")
        await user.press("a", "1")
        await user.sees("was not sent", "'look_up'", "1 waiting")


async def test_a_new_question_rings_and_retitles_but_leaves_the_focus(folder, monkeypatch):
    async with opened(folder) as user:
        written = []
        monkeypatch.setattr(user.app._driver, "write", written.append)
        monkeypatch.setattr(user.app, "bell", lambda: written.append("bell"))
        user.app.app_focus = False
        await run_headless(folder, "desk", "Odd")
        await user.sees("1 waiting")
        assert written == ["bell", "\x1b]2;(1) workbench\x07"]
        assert user.app.main.pane is user.app.main.agents


async def test_typing_on_after_a_question_is_answered_elsewhere_answers_nothing(folder):
    asker(folder, "{question: Your name}")
    [typed] = await run_headless(folder, "poll", "x")
    await run_headless(folder, "desk", "Second")
    async with opened(folder) as user, Workbench.open(folder) as elsewhere:
        await user.press("a")
        await user.type("It took ")
        await elsewhere.answer(typed.pending[0].token, "other")
        await user.sees("closed elsewhere")
        await user.type("maybe 2")
        await user.sees("It took maybe 2")
        await user.press("ctrl+c")
        await user.stops_seeing("closed elsewhere")
        assert len(await elsewhere.pending()) == 1


async def test_neither_a_repeated_enter_nor_a_double_click_answers_unread(folder, monkeypatch):
    monkeypatch.setattr("workbench.tui.state.sightings._CLICK_SECONDS", 60)
    await run_headless(folder, "desk", "First", "Second", "Third")
    async with opened(folder) as user:
        await user.press("5", *["enter"] * 4)
        await user.sees("1 of 3", "Press a number", within="#questions")
        await user.press("right", "enter")
        await user.sees("1 of 2", within="#questions")
        await user.press("a")
        for _ in range(2):
            await user.click("2 praise", "#questions")
        await user.sees("only just come up")
        await user.sees("1 of 1", within="#questions")
