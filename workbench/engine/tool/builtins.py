"""`interview`: a model asks a person one question at a time, each a durable pause."""

from workbench.definitions.models import Agent, Tool
from workbench.engine.agent import loop
from workbench.engine.failures import Failure
from workbench.engine.questions import QuestionSpec, ask
from workbench.engine.scope import Scope
from workbench.values import JsonObject

_STEPS_PER_TURN = 2
_LAST_CALL = "(That was your last question. Give `summary` now.)"


async def run_interview(scope: Scope, tool: Tool, context: str | None) -> JsonObject:
    if scope.run.plan.stub:
        return {"transcript": [], "summary": f"[stub summary of {tool.name}]"}
    interviewer = Agent(name=tool.name, max_steps=_STEPS_PER_TURN)
    talk = loop.AgentLoop(scope, scope.run.plan.models[tool.name], interviewer)
    transcript: list[JsonObject] = []
    turn = await talk.answer(context or "Begin the interview.")
    while (question := turn.get("question", "").strip()) and len(transcript) < tool.config["max_turns"]:
        so_far = [context, *(f"Q: {pair['question']}\nA: {pair['answer']}" for pair in transcript[-1:])]
        wording = QuestionSpec(question, "\n\n".join(filter(None, so_far)) or None)
        answer = await ask(scope, talk.transcript.next_path("question"), tool.name, wording)
        transcript.append({"question": question, "answer": answer})
        turn = await talk.answer(f"{answer}\n\n{_LAST_CALL}" if len(transcript) == tool.config["max_turns"] else answer)
    # The person's answers are worth more than a missing summary.
    answers = "\n".join(f"{pair['question']} {pair['answer']}" for pair in transcript)
    if not (summary := turn.get("summary", "").strip() or answers):
        raise Failure("invalid_output", f"{tool.name} neither asked a question nor gave a summary.")
    return {"transcript": transcript, "summary": summary}
