"""What the calling model is told of a run."""

import shlex
from pathlib import Path

from mcp import types

from workbench.records.enums import UNSUCCESSFUL, Status
from workbench.records.results import Question, Result, error_data
from workbench.values import JsonObject, as_text


def refusal(message: str) -> types.CallToolResult:
    """Report a call that started nothing."""
    return types.CallToolResult(content=[types.TextContent(text=message)], is_error=True)


def report(result: Result, fetcher: str, workspace: Path, *, can_ask: bool = False) -> types.CallToolResult:
    """Report a run as it stands. `can_ask` says that fetching it again will go on asking the user its question."""
    data: JsonObject = {"run_id": result.run_id, "status": result.status.value, "cost_micros": result.cost_micros}
    if result.status == Status.DONE:
        text = as_text(result.output)
        data["output"] = result.output
    else:
        text = _state_and_next_step(result, fetcher, workspace, can_ask)
        data |= {"error": error_data(result.error), "message": text}  # Some clients show their model only the data.
    return types.CallToolResult(
        content=[types.TextContent(text=text)], structured_content=data, is_error=result.status in UNSUCCESSFUL
    )


def _state_and_next_step(result: Result, fetcher: str, workspace: Path, can_ask: bool) -> str:
    run = result.run_id
    command = f"workbench --dir {shlex.quote(str(workspace))}"
    fetch = f'call {fetcher} with run_id "{run}"'
    if result.status == Status.CANCELLED:
        return f"Run {run} was cancelled."
    if result.status in UNSUCCESSFUL:
        reason = result.error.message if result.error else ""
        return f"Run {run} has {result.status}: {reason}\nThe user can go on with it: {command} resume {run}"
    if can_ask:
        return f"Run {run} waits for the user to answer its question in a form. To go on, {fetch}."
    if result.pending:
        questions = "\n".join(_where_to_answer(question, command) for question in result.pending)
        return (
            f"Run {run} waits for a person. Do not answer for them, and do not start it again. Tell the user this:\n"
            f"{questions}\nOnce it is answered, {fetch}."
        )
    return f"Run {run} has not finished yet. Do not start it again. To wait for its result, {fetch}."


def _where_to_answer(question: Question, command: str) -> str:
    options = f" ({', '.join(question.options)})" if question.options else ""
    return (
        f"- For {question.to}: {question.question}{options}\n"
        f"  Answer in the workbench's inbox, or in a terminal: {command} answer {question.token} ANSWER"
    )
