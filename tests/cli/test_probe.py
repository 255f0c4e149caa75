import pytest

from tests.support.workspace import call
from workbench.api.probe import probe_tiers

SCHEMA = {"when": {"user": "grass"}, "reply": {"json": {"colour": "green", "letters": 5}}}
TOOL = {"when": {"user": "A17", "turn": 0}, "reply": {"tools": [call("order_status", order="A17")]}}
WORDS = {"when": {}, "reply": {"text": "ready"}}


def test_a_capable_model_passes_on_every_tier(ws):
    ws.serve(SCHEMA, TOOL, WORDS)
    probes = [each for each in ws.json("doctor", "--probe") if each["subject"].startswith("probe")]
    assert [each["status"] for each in probes] == ["ok"] * 3
    assert all(each["message"].startswith("answers, holds a schema, calls a tool (4 calls, $") for each in probes)


@pytest.mark.parametrize(
    ("rules", "status", "words"),
    [
        ([SCHEMA, WORDS], "warning", 'does not call a tool: it wrote "ready"'),
        ([TOOL, WORDS], "warning", "does not hold a schema: it is not JSON"),
        ([{"when": {}, "reply": {"status": 401}}], "error", "does not answer"),
    ],
)
async def test_it_says_what_a_model_cannot_do(ws, bench, rules, status, words):
    ws.provider = "openai"
    ws.serve(*rules)
    _, default, best = await probe_tiers(await bench.catalog())
    assert default.status == status and words in default.message
    assert (best.status, best.message) == (status, "the same as probe default")
