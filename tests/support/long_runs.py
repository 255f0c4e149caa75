"""Runs that are too long to read: an agent that reads 30 logs, and a fan-out in which one item fails."""

from tests.support.workspace import call, rule

LOGS = 30
FIRST_DEADLOCK = 17
BAD_ITEM = 13
MENDED = "Reply in JSON only."
READ_LOG = '''
from workbench import tool

@tool
def read_log(number: int) -> str:
    """Read one log."""
    lines = [f"log {number} line {line}: checkpoint complete, wrote {line * 7} buffers" for line in range(80)]
    if number in (17, 23):
        lines[60] = f"ERROR: Deadlock detected in log {number}"
    return "\\n".join(lines)
'''


def define(ws):
    """`sleuth` reads the logs. `survey` has `rater` rate each ticket, who fails on one until its prompt is mended."""
    ws.write("tools/read_log.py", READ_LOG)
    ws.agent("sleuth", tools=["read_log"], max_steps=LOGS + 1)
    ws.agent("rater", output_schema={"type": "object", "required": ["stars"]})
    rate = {"id": "rate", "ref": "rater", "over": "input", "on_item_error": "collect"}
    ws.graph("survey", None, rate, {"id": "sum_up", "value": "All rated."})
    ws.serve(
        *(rule("sleuth", {"tools": [call("read_log", number=turn + 1)]}, turn=turn) for turn in range(LOGS)),
        rule("sleuth", "A deadlock between two writers."),
        {"when": {"system": MENDED}, "reply": {"json": {"stars": 1}}},
        rule("rater", "I would rather not say.", user=f"ticket {BAD_ITEM}."),
        rule("rater", {"json": {"stars": 4}}),
    )


def mend(ws):
    ws.define("rater", system_prompt=f"RATER {MENDED}", output_schema={"type": "object", "required": ["stars"]})


def tickets(total=20):
    return [f"About ticket {number}." for number in range(total)]
