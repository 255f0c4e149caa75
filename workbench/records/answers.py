"""What counts as an answer to a question. A front end can check one before it sends it."""

from workbench.errors import WorkbenchError
from workbench.records.results import Question
from workbench.values import Json, as_text, clean_text


def validate_answer(question: Question, answer: object) -> Json:
    """Return the answer as it is recorded. Raises WorkbenchError if the question does not accept it."""
    given = list(answer) if isinstance(answer, list | tuple) else [answer]
    if not all(isinstance(value, str | int | float) for value in given):
        raise WorkbenchError("An answer is text, or a list of texts.")
    values = [clean_text(as_text(value)) for value in given]
    if question.cardinality == "text":
        if not "".join(values).strip():
            raise WorkbenchError("The answer is empty.")
        return " ".join(values)
    options = ", ".join(question.options)
    for value in values:
        if value not in question.options:
            raise WorkbenchError(f"{value!r} is not one of the options: {options}.")
    if question.cardinality == "multiple":
        return [option for option in question.options if option in values]
    if len(values) != 1:
        raise WorkbenchError(f"Choose exactly one of: {options}.")
    return values[0]
