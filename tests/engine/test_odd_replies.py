"""Replies that are not quite as asked: what is plain is taken at no extra step, and the rest goes back."""

import json

import pytest

from tests.support import fake_anthropic
from tests.support.workspace import PROVIDERS, call, rule

KIND = {"type": "object", "properties": {"kind": {"type": "string"}}, "required": ["kind"]}
BUG = '{"kind": "bug"}'
WRITTEN = '{"name": "mark", "arguments": {"name": "a"}}'
ORDER = '''
from workbench import tool

@tool
def order(ids: list[int], code: str, rush: bool = False, note: str | None = "none", extra: dict = {}) -> list:
    """Return the arguments."""
    return [ids, code, rush, note, extra]
'''


@pytest.fixture(params=PROVIDERS)
def provider(request, ws):
    ws.provider = request.param


async def answer_to(ws, bench, text, *, message="go", **keys):
    """Return what the model's first reply gave, or the correction that it was sent."""
    ws.agent("talker", tools=["mark"], **keys)
    ws.serve(rule("talker", {"text": text, "chunk_size": 3}, times=1), rule("talker", BUG))
    result = await bench.run("talker", message)
    return result.output if len(ws.calls()) == 1 else ws.calls()[1]["messages"][-1]["content"][-1]["text"]


async def test_tagged_reasoning_is_shown_as_such_and_is_not_sent_back(ws, bench, provider):
    ws.agent("talker")
    ws.serve(rule("talker", {"text": "\n<think>She is cross.</think>\n\nIt ships today.", "chunk_size": 3}))
    events = []
    result = await bench.run("talker", "Where is it?", conversation="c", on_event=events.append)
    streamed = ["".join(event["delta"] for event in events if event["type"] == kind) for kind in ("reasoning", "text")]
    assert streamed == ["She is cross.", result.output] and result.output == "It ships today."
    assert (await bench.run("talker", "Sure?", conversation="c")).status == "done"
    assert "cross" not in json.dumps(ws.api.requests[-1].body)


async def test_text_is_taken_without_its_reasoning_and_otherwise_as_it_is(ws, bench):
    for text in (
        "Hm, so.\n</think>\n\nYes",
        "<think></think>Yes",
        "[THINK]Hm.[/THINK]Yes",
        "<thinking>A</thinking>Yes",
        "<|channel|>analysis<|message|>Hm.<|end|><|start|>assistant<|channel|>final<|message|>Yes",
    ):
        assert await answer_to(ws, bench, text) == "Yes"
    for text in (
        "<think> is the tag that such models use.",
        "Close it with `</think>`.",
        "Models write <think>this</think> first.",
        "<th>Name</th>",
        f"A call looks like this:\n```\n<tool_call>{WRITTEN}</tool_call>\n```",
        '{"name": "Ana", "arguments": 3}',
        f"I sent {WRITTEN} and it went well.",
        "  Spaces stay. ",
    ):
        assert await answer_to(ws, bench, text) == text
    asked = "<reasoning>A</reasoning> B"
    assert await answer_to(ws, bench, asked, message="Put your grounds in <reasoning> tags.") == asked


async def test_one_value_among_sentences_is_the_answer(ws, bench):
    for text in (
        f"Here is my verdict:\n\n```json\n{BUG}\n```",
        f"```\n{BUG}\n```\nSee [1], and tell me if {{name}} needs more.",
        f'<think>Not {{"kind": "praise"}}.</think>Sure: {BUG}',
    ):
        assert await answer_to(ws, bench, text, output_schema=KIND) == {"kind": "bug"}


async def test_what_is_empty_ambiguous_or_half_formed_goes_back(ws, bench):
    for text, schema, words in [
        (" \n", None, "it is empty"),
        ("\u200b<|im_end|>", None, "it is empty"),
        ("```json\n```", None, "it is empty"),
        (f"I will mark it.\n```json\n{WRITTEN}\n```", None, "written as text"),
        (f"{WRITTEN}; {WRITTEN}", None, "written as text"),
        (f'[{{"type": "function", "function": {WRITTEN}}}]', None, "written as text"),
        (f"<tools>\n{WRITTEN}\n</tools>", None, "written as text"),
        ('mark("a")', None, "written as text"),
        ("<think>I wonder whether", None, "it is empty"),
        (f"Let me look.\n<tool_call>\n{WRITTEN}\n</tool_call>", None, "written as text"),
        (f"<tool_call>{WRITTEN}</tool_call>", KIND, "written as text"),
        (f"```json\n{WRITTEN}\n```", None, "written as text"),
        ('[TOOL_CALLS]mark{"name": "a"}', None, "written as text"),
        ("<function=mark>\n<parameter=name>a</parameter>", None, "written as text"),
        ('mark(name="a")', None, "written as text"),
        (f'Either {BUG} or {{"kind": "idea"}}', KIND, "2 JSON values"),
        (f'```json\n{BUG}\n```\nor\n```json\n{{"kind": "idea"}}\n```', KIND, "2 JSON values"),
        (f'Here: {{"all": [{BUG}, ', KIND, "not JSON"),
    ]:
        assert words in await answer_to(ws, bench, text, **({"output_schema": schema} if schema else {})), text
    assert not ws.marks()


async def test_an_answer_that_stays_empty_fails(ws, bench, provider):
    ws.agent("talker", max_steps=2)
    ws.serve(rule("talker", {"thinking": "Hm."}))
    failed = await bench.run("talker", "go")
    assert (failed.error.kind, len(ws.calls())) == ("invalid_output", 2) and "empty" in failed.error.message


@pytest.mark.parametrize(
    ("tool", "keys", "output"),
    [("send", {}, ""), ("mark", {}, BUG), ("send", {"output_schema": KIND}, {"kind": "bug"})],
)
async def test_only_after_acting_may_a_model_have_nothing_to_add(ws, bench, tool, keys, output):
    ws.agent("talker", tools=[tool], **keys)
    ws.serve(
        rule("talker", {"tools": [call(tool, name="a")]}, turn=0), rule("talker", {}, times=1), rule("talker", BUG)
    )
    assert (await bench.run("talker", "go")).output == output


async def test_a_script_is_taken_as_written(ws, bench):
    ws.agent("talker", tools=["mark"])
    for text in ("", "<think>Hm.</think>Yes", f"<tool_call>{WRITTEN}</tool_call>"):
        assert (await bench.run("talker", "go", script=ws.script(talker=[{"text": text}]))).output == text


async def test_a_resumed_run_keeps_to_what_earlier_rules_decided(ws, bench, monkeypatch):
    ws.agent("talker", tools=["send"], approval="acts", output_schema=KIND)
    ws.serve(
        rule("talker", f"Perhaps: {BUG}", turn=0),
        rule("talker", {"tools": [call("send", name="a")]}, turn=1),
        rule("talker", {"json": {"kind": "idea"}}),
    )
    with monkeypatch.context() as earlier:
        earlier.setattr("workbench.engine.agent.answers._values_in", lambda _: ())
        paused = await bench.run("talker", "go")
    async with ws.open() as later:
        assert (await later.answer(paused.pending[0].token, "approve")).output == {"kind": "idea"}


async def test_arguments_in_another_spelling_are_read_as_meant(ws, bench, provider):
    ws.write("tools/order.py", ORDER)
    ws.agent("talker", tools=["order"])
    made = [
        call("order", ids="[2, 3]", code=17, rush="True", extra='{"a": null}'),
        call("order", ids=["2"], code="[1]", rush=None, note=None),
        call("order", IDs=[2], code="", Rush="", note=""),
        call("order", ids="two", code="x"),
        call("order", ids=None, code="x"),
    ]
    ws.serve(rule("talker", {"tools": made}, turn=0), rule("talker", "ok"))
    await bench.run("talker", "go")
    first, second, third, *wrong = ws.calls()[-1]["messages"][-1]["content"]
    assert json.loads(first["content"]) == [[2, 3], "17", True, "none", {"a": None}]
    assert json.loads(second["content"]) == [[2], "[1]", False, None, {}]
    assert json.loads(third["content"]) == [[2], "", False, "", {}]
    assert all(result["is_error"] and "ids" in result["content"] for result in wrong)
    assert ws.calls()[-1]["messages"][1]["content"][0]["input"] == made[0]["input"]


async def test_a_schema_that_is_too_complex_to_enforce_is_still_checked(ws, bench, monkeypatch):
    def check_schemas(schemas, _model):
        fake_anthropic.refuse(schemas, "Schema is too complex for compilation.")

    monkeypatch.setattr(fake_anthropic, "check_schemas", check_schemas)
    ws.agent("talker", output_schema=KIND)
    ws.serve(rule("talker", "{}", turn=0), rule("talker", BUG))
    assert (await bench.run("talker", "go")).output == {"kind": "bug"}
    assert [request.status for request in ws.api.requests] == [400, 200, 200]


async def test_a_broken_enforcement_is_repeated_once(ws, bench, monkeypatch):
    monkeypatch.setattr("workbench.engine.agent.model_calls._FIRST_BACKOFF_SECONDS", 0.001)
    ws.agent("talker", output_schema=KIND)
    ws.serve(rule("talker", {"text": BUG, "stop_reason": "schema_enforcement_failed"}))
    assert ((await bench.run("talker", "go")).error.kind, len(ws.calls())) == ("model", 2)
