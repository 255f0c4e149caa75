"""The built-in tools that ask a person or use the run's memory."""

from workbench.definitions.builtins import INTERVIEW
from workbench.definitions.models import Agent, Tool
from workbench.engine.agent import loop, memory
from workbench.engine.failures import Failure
from workbench.engine.questions import QuestionSpec, ask, await_answer
from workbench.engine.scope import Scope
from workbench.records.enums import ErrorKind
from workbench.values import JsonObject

_STEPS_PER_TURN = 2
_LAST_CALL = "(That was your last question. Give `summary` now.)"


async def ask_human(scope: Scope, tool: Tool, arguments: JsonObject) -> JsonObject:
    """Put a question to a person, and wait for the answer."""
    return await await_answer(QuestionSpec.of(tool.config, arguments), scope, arguments)


async def interview(scope: Scope, tool: Tool, arguments: JsonObject) -> JsonObject:
    """Let a model ask a person one question at a time. The run can pause at each question."""
    if scope.run.plan.stub:
        return {"transcript": [], "summary": f"[stub summary of {tool.name}]"}
    max_turns = INTERVIEW.settings(tool).max_turns
    context = arguments.get("context")
    agent = Agent(name=tool.name, max_steps=_STEPS_PER_TURN)
    interviewer = loop.AgentLoop(scope, scope.run.plan.models[tool.name], agent)
    transcript: list[JsonObject] = []
    turn = await interviewer.answer(context or "Begin the interview.")
    while (question := turn.get("question", "").strip()) and len(transcript) < max_turns:
        spec = QuestionSpec(question=question, context=_background(context, transcript))
        answer = await ask(scope, interviewer.transcript.next_path("question"), tool.name, spec)
        transcript.append({"question": question, "answer": answer})
        if len(transcript) == max_turns:
            answer = f"{answer}\n\n{_LAST_CALL}"
        turn = await interviewer.answer(answer)
    summary = turn.get("summary", "").strip()
    if not summary:  # The person's answers are too valuable to lose for want of a summary.
        summary = "\n".join(f"{pair['question']} {pair['answer']}" for pair in transcript)
    if not summary:
        raise Failure(ErrorKind.INVALID_OUTPUT, f"{tool.name} neither asked a question nor gave a summary.")
    return {"transcript": transcript, "summary": summary}


async def remember(scope: Scope, _tool: Tool, arguments: JsonObject) -> JsonObject:
    """Save a note for later runs."""
    return await memory.remember(scope, arguments["text"])


async def recall(scope: Scope, _tool: Tool, arguments: JsonObject) -> list[JsonObject]:
    """Return the notes that match a query, or the latest ones."""
    return await memory.recall(scope, arguments.get("query"), arguments.get("limit"))


def _background(context: str | None, transcript: list[JsonObject]) -> str | None:
    """Return what the person sees beside a question: the caller's context, and the last question and answer."""
    parts = [context] if context else []
    if transcript:
        last = transcript[-1]
        parts.append(f"Q: {last['question']}\nA: {last['answer']}")
    return "\n\n".join(parts) or None
