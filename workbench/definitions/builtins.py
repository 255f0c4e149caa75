"""The built-in tools as a caller sees them: their settings, arguments and results."""

from typing import Literal, NamedTuple

from pydantic import Field

from workbench.definitions.fields import Count, Duration, Model
from workbench.definitions.servers import McpConfig, RemoteConfig
from workbench.values import JsonObject


class NoConfig(Model):
    pass


class FileConfig(Model):
    root: str | None = None


class CommandConfig(Model):
    command: list[str] = Field(min_length=1)
    cwd: str | None = None
    timeout: Duration = 60.0
    network: bool = True
    allow_options: bool = False


class QuestionConfig(Model):
    question: str | None = Field(default=None, min_length=1)
    options: list[str] | None = Field(default=None, min_length=1)
    cardinality: Literal["single", "multiple", "text"] | None = None
    timeout: Duration | None = None
    default: str | list[str] | None = None
    to: str | None = None


class InterviewConfig(Model):
    goal: str
    max_turns: Count = 8
    model_tier: str = "default"


class Builtin(NamedTuple):
    description: str
    config: type[Model]
    parameters: JsonObject
    returns: JsonObject | None = None
    acts: bool = False
    idempotent: bool = False

    @property
    def needs_config(self) -> bool:
        return self.config is McpConfig or any(field.is_required() for field in self.config.model_fields.values())


_TEXT: JsonObject = {"type": "string"}
_INTEGER: JsonObject = {"type": "integer"}
_TEXTS: JsonObject = {"type": "array", "items": _TEXT}


def _text(description: str) -> JsonObject:
    return _TEXT | {"description": description}


def _count(description: str) -> JsonObject:
    return _INTEGER | {"minimum": 1, "description": description}


def _arguments(*required: str, **properties: JsonObject) -> JsonObject:
    return {"type": "object", "properties": properties, "required": list(required), "additionalProperties": False}


def _result(**properties: JsonObject) -> JsonObject:
    return _arguments(*properties, **properties)


def question_parameters(config: QuestionConfig) -> JsonObject:
    """What the config leaves out is for the caller to give."""
    asked = {"question": _text("The question to ask.")} if config.question is None else {}
    properties = asked | {"context": _text("What the person needs to know in order to answer.")}
    if config.options is None and config.cardinality != "text":
        properties["options"] = _TEXTS | {"description": "Answers to choose from. Leave out for a free answer."}
    return _arguments(*asked, **properties)


def question_result(config: QuestionConfig) -> JsonObject:
    one = _TEXT | {"enum": config.options} if config.options else _TEXT
    return _result(answer={"type": "array", "items": one} if config.cardinality == "multiple" else one)


_FILE = _text("The file's path, relative to this tool's folder.")

BUILTINS = {
    "read_file": Builtin(
        "Read a text file. A long file is cut, with a note that says where; ask for a range of lines to read on.",
        FileConfig,
        _arguments(
            "path",
            path=_FILE,
            start_line=_count("The first line to read, counting from 1."),
            end_line=_count("The last line to read."),
        ),
        _TEXT,
    ),
    "list_files": Builtin(
        "List the files in a folder and in all the folders below it.",
        FileConfig,
        _arguments(
            path=_text("The folder to list, relative to this tool's folder. Leave out for the top."),
            glob=_text("List only paths that match this pattern, such as **/*.md."),
        ),
        _TEXTS,
    ),
    "search_files": Builtin(
        "Search text files for a regular expression. Gives each matching line with its file and line number.",
        FileConfig,
        _arguments(
            "pattern",
            pattern=_text("The regular expression."),
            path=_text("The file or folder to search, relative to this tool's folder. Leave out to search it all."),
            max_results=_count("The most lines to return."),
        ),
        _TEXT,
    ),
    "read_pdf": Builtin(
        "Read the text of a PDF, page by page.",
        FileConfig,
        _arguments(
            "path",
            path=_FILE,
            pages={
                "anyOf": [_TEXT, _INTEGER, {"type": "array", "items": _INTEGER}],
                "description": 'The pages to read, counting from 1: "1-3,5", a number or a list. Leave out for all.',
            },
            max_chars=_count("The most characters to return."),
        ),
        _TEXT,
    ),
    "write_file": Builtin(
        "Write a text file, replacing any file of that name.",
        FileConfig,
        _arguments("path", "content", path=_FILE, content=_text("The whole text of the file.")),
        _result(path=_TEXT, mime_type=_TEXT, bytes_written=_INTEGER),
        acts=True,
        idempotent=True,
    ),
    "run_command": Builtin(
        "Run a fixed command, without a shell. Gives its exit code and what it printed.",
        CommandConfig,
        _arguments(
            args=_TEXTS | {"description": "Arguments to add after the command."},
            stdin=_text("Text for the command's standard input."),
        ),
        _result(exit_code=_INTEGER, stdout=_TEXT, stderr=_TEXT, route=_TEXT | {"enum": ["pass", "fail"]}),
        acts=True,
    ),
    "mcp": Builtin(
        "The tools of an MCP server.", McpConfig, {"type": "object", "additionalProperties": True}, acts=True
    ),
    "remote": Builtin(
        "Hand a piece of work to an agent on another server, which sees only what you give it.",
        RemoteConfig,
        _arguments("input", input={"description": "The task, with all that it needs."}),
        acts=True,
    ),
    "ask_human": Builtin(
        "Ask a person a question and wait for the answer.",
        QuestionConfig,
        question_parameters(QuestionConfig.model_construct()),
        question_result(QuestionConfig.model_construct()),
    ),
    "interview": Builtin(
        "Interview a person, one question at a time. Gives the transcript and a summary.",
        InterviewConfig,
        _arguments(context=_text("What is already known, so that it is not asked again.")),
        _result(transcript={}, summary=_TEXT),
    ),
    "remember": Builtin(
        "Save a note for later runs. Write one fact that will make sense on its own.",
        NoConfig,
        _arguments("text", text=_text("The note.")),
    ),
    "recall": Builtin(
        "Look up dated notes that earlier runs saved.",
        NoConfig,
        _arguments(query=_text("Words to look for. Leave out for the latest notes."), limit=_count("The most notes.")),
    ),
}
