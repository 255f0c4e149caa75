"""Long loops and long conversations, against servers that refuse what does not fit."""

import json
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.fake_anthropic import ApiError, dumps, file_tokens
from tests.support.file_rules import files_sent
from tests.support.sample_files import image, scan
from tests.support.workspace import PROVIDERS, call, rule
from workbench.analysis import diff, stats
from workbench.engine.agent.conversations import Exchange
from workbench.engine.agent.fitting import LongPrompt, message_tokens, plan_compaction
from workbench.engine.agent.shortening import DROPPED, shortened
from workbench.providers.windows import stated_window

WINDOW = 4000
NOTES = {"when": {"system": "working notes"}, "reply": {"text": "Pages were read."}}
PAGES = '''
from workbench import tool

@tool
def page(number: int, size: int = 600, note: str = "") -> str:
    """Read a page."""
    return f"page {number}: " + "word " * size
'''


def serve(ws, *rules, names_window=True, window=None):
    """Serve the rules, but refuse a prompt that is over WINDOW. `window` is what the tier says of it."""
    ws.write("tools/pages.py", PAGES)
    ws.serve(*rules)
    if window:
        settings = ws.dir / "workbench.toml"
        settings.write_text(settings.read_text().replace("base_url", f"context_window = {window}\nbase_url"))
    match, ws.accepted, ws.refused = ws.api.match, [], []

    def within_window(body):
        if (tokens := len(dumps(body)) // 4 + file_tokens(body)) > WINDOW:
            ws.refused.append(body)
            raise ApiError("prompt is too long" + f": {tokens} tokens > {WINDOW} maximum" * names_window)
        ws.accepted.append(body)
        return match(body)

    ws.api.match = within_window


def reading(pages, **arguments):
    turns = [{"thinking": "Next.", "tools": [call("page", number=number, **arguments)]} for number in range(pages)]
    return [*(rule("reader", turn, times=1) for turn in turns), rule("reader", "Found.")]


def texts(messages):
    blocks = [block for message in messages for block in message["content"]]
    return "".join(str(block.get("text") or block.get("content") or "") for block in blocks).replace("\n", "")


async def compactions(bench, run):
    return [step for step in await bench.steps(run.run_id) if step["kind"] == "compaction"]


async def recorded_prompts(bench, *runs):
    prompts = []
    for run in runs:
        for step in await bench.steps(run.run_id):
            has_summary = step["kind"] == "compaction" and step["output"]["summary"]
            if has_summary or (step["kind"] == "model" and step["status"] == "done"):
                prompts.append((await bench.prompt(run.run_id, step["path"]))["messages"])
    return prompts


async def test_old_results_go_first_and_cost_nothing(ws, bench):
    ws.agent("reader", tools=["page"], max_steps=20)
    serve(ws, *reading(10), window=WINDOW)
    result = await bench.run("reader", "find the word")

    assert result.output == "Found." and not ws.refused
    steps = await compactions(bench, result)
    assert steps and all(step["output"] == {"summary": None} and step["cost_micros"] == 0 for step in steps)
    last = texts(ws.accepted[-1]["messages"])
    assert last.startswith("find the word") and DROPPED in last and "page 9" in last and "page 0" not in last
    assert await recorded_prompts(bench, result) == [body["messages"] for body in ws.accepted]
    context = (await bench.state(result.run_id)).steps["model#11"].detail["context"]
    assert (context["tokens"], context["window"]) == (ws.api.requests[-1].usage["input_tokens"], WINDOW)


@pytest.mark.parametrize(("provider", "names_window"), [("anthropic", True), ("responses", True), ("openai", False)])
async def test_a_loop_learns_the_window_and_has_old_turns_summarised(ws, bench, provider, names_window):
    ws.provider = provider
    ws.agent("reader", tools=["page"], max_steps=13)
    serve(ws, NOTES, *reading(12, size=5, note="note " * 500), names_window=names_window)
    result = await bench.run("reader", "find the word", budget=1)

    assert result.output == "Found." and len(ws.refused) == 1
    assert result.cost_micros == ws.billed()
    assert all(step["cost_micros"] > 0 for step in await compactions(bench, result))
    last = texts(ws.accepted[-1]["messages"])
    assert last.startswith("find the word") and last.count("Pages were read.") == 1
    assert list(map(texts, await recorded_prompts(bench, result))) == [texts(body["messages"]) for body in ws.accepted]


async def test_a_result_that_is_larger_than_the_window_is_cut(ws, bench):
    ws.agent("reader", tools=["page"])
    serve(ws, *reading(1, size=9000))
    assert (await bench.run("reader", "find the word")).output == "Found."
    assert "the rest does not fit" in texts(ws.accepted[-1]["messages"])


@pytest.mark.parametrize("provider", PROVIDERS)
async def test_old_images_go_like_any_result_and_a_judge_is_shown_the_latest(ws, bench, provider):
    ws.provider = provider
    ws.agent("reader", tools=["read_file"], evaluators=[{"judge": "JUDGE"}])
    photos = {colour: image(colour, (800, 800)) for colour in ("red", "green", "blue", "black", "white", "grey")}
    for colour, photo in photos.items():
        ws.write(f"data/{colour}.png", "").write_bytes(photo)
    turns = [{"thinking": "Next.", "tools": [call("read_file", path=f"data/{colour}.png")]} for colour in photos]
    verdict = rule("judge", {"json": {"route": "pass", "feedback": "Fine."}})
    serve(ws, verdict, *(rule("reader", turn, times=1) for turn in turns), rule("reader", "Found."), window=WINDOW)
    result = await bench.run("reader", "find the word", budget=1)

    assert result.output == "Found." and not ws.refused, result.error
    assert photos["red"] not in files_sent(ws.accepted[-2])
    assert files_sent(ws.accepted[-2])[-1] == files_sent(ws.accepted[-1])[-1] == photos["grey"]


async def test_a_results_file_that_is_larger_than_the_window_is_cut_off(ws, bench):
    ws.agent("reader", tools=["read_pdf"])
    ws.write("data/scan.pdf", "").write_bytes(scan(5))
    reads = rule("reader", {"tools": [call("read_pdf", path="data/scan.pdf")]}, times=1)
    serve(ws, reads, rule("reader", "Found."), window=WINDOW)
    assert (await bench.run("reader", "find the word")).output == "Found."
    assert "the rest does not fit" in texts(ws.accepted[-1]["messages"]) and not files_sent(ws.accepted[-1])


async def test_a_reply_that_fills_the_window_is_asked_for_again_after_a_compaction(ws, bench):
    ws.agent("reader", tools=["page"])
    *turns, last = reading(4)
    cut_off = rule("reader", {"text": "The word", "stop_reason": "model_context_window_exceeded"}, times=1)
    serve(ws, *turns, cut_off, last)
    result = await bench.run("reader", "find the word")
    assert result.output == "Found." and len(await compactions(bench, result)) == 1


async def test_the_judge_of_a_compacted_agent_is_shown_what_fits(ws, bench):
    ws.agent("reader", tools=["page"], evaluators=[{"judge": "JUDGE"}])
    serve(ws, rule("judge", {"json": {"route": "pass", "feedback": "Fine."}}), *reading(7), window=WINDOW)
    assert (await bench.run("reader", "find the word")).output == "Found." and not ws.refused
    assert all(f"page {number}:" in texts(ws.accepted[-1]["messages"]) for number in range(7))


async def test_a_judge_with_a_smaller_window_than_its_agent_is_shown_what_fits(ws, bench):
    ws.agent("reader", tools=["page"], evaluators=[{"judge": "JUDGE", "model_tier": "fast"}])
    serve(ws, rule("judge", {"json": {"route": "pass", "feedback": "Fine."}}), *reading(3))
    settings = ws.dir / "workbench.toml"
    settings.write_text(settings.read_text().replace("[models.fast]", "[models.fast]\ncontext_window = 1500"))
    result = await bench.run("reader", "find the word")
    assert result.output == "Found." and not await compactions(bench, result), result.error


async def test_compact_false_fails_with_the_kind_context(ws, bench):
    ws.agent("reader", tools=["page"], compact=False)
    serve(ws, *reading(8))
    result = await bench.run("reader", "find the word")
    assert result.error.kind == "context" and "compact: false" in result.error.message
    assert not await compactions(bench, result)


@pytest.mark.parametrize(
    "summary", [{"text": "Pages were read."}, {"stop_reason": "refusal"}], ids=["given", "refused"]
)
async def test_a_long_conversation_goes_on_and_keeps_its_first_message(ws, bench, summary):
    ws.agent("chat")
    serve(ws, NOTES | {"reply": summary}, rule("chat", {"thinking": "Hm.", "text": "Noted."}), window=WINDOW)
    runs = [await bench.run("chat", f"message {number} " + "word " * 400, conversation="c") for number in range(14)]

    assert [run.output for run in runs] == ["Noted."] * 14 and not ws.refused
    assert 2 <= sum([len(await compactions(bench, run)) for run in runs]) <= 4
    last = ws.accepted[-1]["messages"]
    assert texts(last).startswith("message 0") and texts(last[-1:]).startswith("message 13")
    assert all(one["role"] != other["role"] for one, other in pairwise(last))
    assert await recorded_prompts(bench, *runs) == [body["messages"] for body in ws.accepted]
    trail = await bench.conversation("c")
    assert [len(turn["messages"]) for turn in trail["turns"]] == [2] * 14


@pytest.mark.parametrize(
    ("message", "window", "kind"),
    [("log " * 5000, None, "context"), ("log " * 5000, WINDOW, "context"), ("log of poisons", None, "model")],
    ids=["refused as too long", "known to be too long", "refused"],
)
async def test_one_bad_message_does_not_end_a_conversation(ws, bench, message, window, kind):
    ws.agent("chat")
    serve(ws, rule("chat", {"stop_reason": "refusal"}, last="poisons"), rule("chat", "Noted."), window=window)
    await bench.run("chat", "My order is 17.", conversation="c")
    assert (await bench.run("chat", message, conversation="c")).error.kind == kind
    last = await bench.run("chat", "Which order?", conversation="c")

    assert texts(ws.accepted[-1]["messages"]) == "My order is 17.Noted.Which order?"
    assert await recorded_prompts(bench, last) == [ws.accepted[-1]["messages"]]
    assert not (window and ws.refused)


@pytest.mark.parametrize(
    ("status", "words", "kind"),
    [
        (400, "The response was filtered due to the prompt triggering the content management policy.", "model"),
        (403, "This model requires moderation. Your input was flagged for violence.", "model"),
        (400, "Could not process image", "model"),
        (500, "image input is not supported - hint: you may need to provide the mmproj", "model"),
        (429, "Request too large for gpt-5 on tokens per min (TPM): Limit 1000, Requested 5000.", "context"),
        (400, "The input (5000 tokens) is longer than the model's context length (1000 tokens).", "context"),
        (400, "However, the model is loaded with context length of only 1000 tokens.", "context"),
    ],
)
async def test_a_message_that_a_server_will_never_take_does_not_end_a_conversation(ws, bench, status, words, kind):
    ws.agent("chat")
    ws.serve(rule("chat", "Noted."))
    match = ws.api.match

    def unless_bad(body):
        if "log log" in dumps(body):
            raise ApiError(words, status)
        return match(body)

    ws.api.match = unless_bad
    assert (await bench.run("chat", "log " * 5000, conversation="c")).error.kind == kind
    assert (await bench.run("chat", "Forget that.", conversation="c")).output == "Noted."
    assert len(ws.calls()) == 2


async def test_a_refusal_from_before_refusals_were_noted_is_left_out_of_new_prompts_only(ws, monkeypatch):
    ws.agent("chat")
    refusals = [rule("chat", {"stop_reason": "refusal"}, last=word) for word in ("passing", "lasting", "Hello")]
    serve(ws, *refusals, rule("chat", {"thinking": "Hm.", "text": "Noted."}))
    async with ws.open() as bench:
        with monkeypatch.context() as earlier_version:
            earlier_version.setattr(Exchange, "is_left_out", False)
            earlier_version.setattr(Exchange, "is_old_refusal", False)
            old = [await bench.run("chat", text, conversation="c") for text in ("passing", "A.", "lasting", "Hello")]
    assert ws.sql("UPDATE events SET data = replace(data, '\"refused\":true', '\"incomplete\":false')") == []

    async with ws.open() as bench:
        new = [await bench.run("chat", text, conversation="c") for text in ("B.", "C.")]
        assert texts(ws.accepted[-1]["messages"]) == "passingA.Noted.B.Noted.C."
        prompts = [(await bench.prompt(run.run_id, "model"))["messages"] for run in old + new]
    assert prompts == [body["messages"] for body in ws.accepted]


async def test_a_cap_stops_a_summary_and_a_resume_repeats_nothing(ws, bench):
    ws.agent("reader", tools=["page"], max_steps=20)
    costly = NOTES | {"reply": {"text": "Pages were read. " * 100}}
    serve(ws, costly, *reading(8, size=5, note="note " * 500), window=WINDOW)
    result = await bench.run("reader", "find the word", budget=0.01)
    stopped_at, budget = set(), 0.01
    while result.status == "stopped":
        assert result.cost_micros <= budget * 1e6
        stopped_at |= {step["kind"] for step in await bench.steps(result.run_id) if step["status"] == "stopped"}
        budget += 0.002
        result = await bench.resume(result.run_id, budget=budget)
    assert result.output == "Found." and "compaction" in stopped_at and result.cost_micros == ws.billed()


async def test_a_fork_copies_compactions_or_takes_a_summary_by_hand(ws, bench):
    ws.agent("reader", tools=["page"], max_steps=20)
    serve(ws, NOTES, *reading(10, size=5, note="note " * 500))
    original = await bench.run("reader", "find the word")
    steps = await bench.steps(original.run_id)
    calls = len(ws.accepted)
    ws.define("reader", system_prompt="READER " + "Be thorough. " * 20, tools=["page"], max_steps=20)

    fork = await bench.fork(original.run_id, steps[-1]["path"])
    assert fork.output == "Found." and len(ws.accepted) == calls + 1
    assert all(step["copied"] for step in await compactions(bench, fork))
    assert (await diff(bench, original.run_id, fork.run_id)).parted is None

    by_hand = await bench.fork(original.run_id, "compaction", output="The word is owl.")
    assert by_hand.output == "Found." and "The word is owl." in json.dumps(ws.accepted[-1])
    assert "compaction" in json.dumps((await stats(bench, "reader")).to_dict())


async def test_a_tool_may_be_called_compaction(ws, bench):
    ws.define("compaction", implementation="page")
    ws.agent("reader", tools=["compaction"], max_steps=20)
    turns = [rule("reader", {"tools": [call("compaction", number=number)]}, times=1) for number in range(8)]
    serve(ws, *turns, rule("reader", "Found."), window=WINDOW)
    result = await bench.run("reader", "find the word")
    assert result.output == "Found." and await compactions(bench, result)
    assert await recorded_prompts(bench, result) == [body["messages"] for body in ws.accepted]


SIZES = st.integers(1, 6000)
EXCHANGES = st.lists(st.tuples(SIZES, st.lists(st.tuples(SIZES, SIZES), max_size=4)), min_size=1, max_size=4)


@given(EXCHANGES)
def test_any_plan_fits_keeps_the_task_and_parts_no_call_from_its_result(exchanges):
    messages = []
    for size, turns in exchanges:
        if messages:
            messages.append({"role": "assistant", "content": [{"type": "text", "text": "Done."}]})
        task = len(messages)
        messages.append({"role": "user", "content": [{"type": "text", "text": "x" * size}]})
        for asked, told in turns:
            id = str(len(messages))
            use = {"type": "tool_use", "id": id, "name": "page", "input": "x" * asked}
            result = {"type": "tool_result", "tool_use_id": id, "content": "x" * told}
            messages += [{"role": "assistant", "content": [use]}, {"role": "user", "content": [result]}]
    plan = plan_compaction(LongPrompt(messages, task, 0, message_tokens(messages), 2000), "model")
    if plan is None:
        return
    after = shortened(messages, plan, "A summary.")
    blocks = [block for message in after for block in message["content"]]
    assert message_tokens(after) <= 2000 and after[0]["role"] == after[-1]["role"] == "user"
    assert any(message is messages[task] for message in after)
    calls = [block["id"] for block in blocks if "id" in block]
    assert calls == [block["tool_use_id"] for block in blocks if "tool_use_id" in block]


@pytest.mark.parametrize(
    ("words", "window"),
    [
        ("prompt is too long: 210432 tokens > 200000 maximum", 200_000),
        ("This model's maximum context length is 8,192 tokens. However, you requested 9000 tokens", 8192),
        ("request (5321 tokens) exceeds the available context size (4096 tokens), try increasing it", 4096),
        ("The input token count (1200000) exceeds the maximum number of tokens allowed (1048576).", 1_048_576),
        ("Prompt contains 40000 tokens, too large for model with 32768 maximum context length", 32_768),
        ("Request too large for model `llama` on tokens per minute (TPM): Limit 6000, Requested 9000", 6000),
        ("Your input exceeds the context window of this model.", None),
    ],
)
def test_the_window_is_read_from_a_refusal(words, window):
    assert stated_window(words) == window
