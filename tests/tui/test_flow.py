from tests.tui.driving import opened, run_headless


async def test_a_newcomer_starts_answers_and_replays_a_run(folder):
    async with opened(folder, demo=True) as user:
        await user.sees("replies are scripted", "workbench init", "ANTHROPIC_API_KEY", "Press n to run desk")
        await user.press("n")
        await user.sees("The script knows these", "It crashes")
        await user.press("down", "enter")
        await user.sees("Which kind is it?", "It looks odd", "bug · praise", within="#questions")
        await user.sees("✓ sort", "⏸ ask", "○ fix", within="#graph")

        await user.press("a")
        await user.sees("Too vague to place.", "desk › ask", within="#questions")
        await user.press("1")
        await user.sees("✓ done", "scripted", "✓ verified", within="#header")
        await user.sees("Ticket for List<int>", within="#detail")
        await user.sees("sort 1 call", "fix ↻ 2 calls", "look_up exports", "⊘ thank", within="#steps")

        await user.press("{", "]")
        await user.sees("● sort", "○ ask", within="#graph")
        assert "fix" not in user.text("#steps")
        await user.press("]", "]", "]")
        await user.sees("confidence 0.4 is below 0.8", "no other edge fired", within="#detail")
        await user.press("[")
        await user.sees("● sort", within="#graph")


async def test_a_question_left_by_another_process_is_answered_here(folder):
    await run_headless(folder, "desk", "It looks odd")
    async with opened(folder) as user:
        await user.sees("1 waiting")
        await user.press("a", "2")
        await user.sees("✓ done", within="#header")
        await user.sees("Thank you.", within="#detail")
