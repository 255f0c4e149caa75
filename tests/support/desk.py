"""A small support desk, for the tests of analysis and exams."""

import pytest

SORTED = {
    "type": "object",
    "properties": {"kind": {"enum": ["bug", "question"]}, "confidence": {"type": "number"}},
    "required": ["kind", "confidence"],
}
GUESSES = {
    "crash": ("bug", 0.95),
    "slow": ("bug", 0.85),
    "odd": ("bug", 0.7),
    "hm": ("question", 0.75),
    "pay": ("question", 1),
}


class Desk:
    """A classifier, a person for what it is unsure of, and two desks."""

    def __init__(self, ws):
        self.ws = ws
        ws.agent("sorter", output_schema=SORTED)
        ws.agent("fixer")
        ws.question("ask", "bug", "question")
        self.wire()
        usage = {"input_tokens": 1000}
        cases = [
            {"when": message, "turns": [{"output": {"kind": kind, "confidence": confidence}, "usage": usage}]}
            for message, (kind, confidence) in GUESSES.items()
        ]
        self.script = ws.write("scripts/desk.json", {"sorter": cases, "fixer": [{"turns": [{"text": "A ticket"}]}]})

    def wire(self, threshold=0.8, fix="fix"):
        flow = f"""
            START -> sort
            sort ?(output.kind == 'bug' && output.confidence >= {threshold})-> {fix}
            sort ?(output.kind == 'question' && output.confidence >= {threshold})-> reply
            sort ?else-> ask
            ask ?bug-> {fix}
            ask ?question-> reply
        """
        nodes = [{"id": "sort", "ref": "sorter"}, {"id": fix, "ref": "fixer"}, {"id": "reply", "value": "Yes"}]
        self.ws.graph("desk", flow, *nodes)

    async def run(self, bench, message, answer=None, agent="desk"):
        result = await bench.run(agent, message, script=self.script)
        return await bench.answer(result.pending[0].token, answer) if answer else result

    def exam(self, *tasks, file="desk"):
        common = {"agent": "desk", "input": "crash", "script": "../scripts/desk.json"}
        written = [{"name": f"task {place}"} | common | task for place, task in enumerate(tasks)]
        return self.ws.write(f"exams/{file}.json", [{k: v for k, v in t.items() if v is not None} for t in written])


@pytest.fixture
def desk(ws):
    return Desk(ws)


@pytest.fixture
def drawn():
    return lambda lines: "\n".join("".join(text for text, _ in line).rstrip() for line in lines)
