"""The table of built-in tools, with one record for each.

To add a built-in, write its function, describe it here in a `Builtin`, and list that record in `BUILTINS`. Other code
asks the record for a trait, or compares it with a constant (`builtin_of(tool) is ASK_HUMAN`), and never compares names.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import Enum, auto
from types import MappingProxyType
from typing import Generic, Literal, TypeVar

from pydantic import Field, field_validator

from workbench.definitions.fields import Count, Duration, Model
from workbench.definitions.models import Tool
from workbench.values import JsonObject

SUBMIT = "submit"
"""The one option of a question that has a schema and no options."""

SKILL_SETTING = "skill"
"""Marks the `config` of a tool that the engine made to read one skill's files. No definition can have this key."""

Config_co = TypeVar("Config_co", bound=Model, covariant=True)


class NoConfig(Model):
    """A built-in with this model has no settings."""


class FileConfig(Model):
    """These settings say which folder a file tool works in."""

    root: str | None = None


class CommandConfig(Model):
    """These settings say which program `run_command` starts, and within which limits."""

    command: list[str] = Field(min_length=1)
    cwd: str | None = None
    timeout: Duration = 60.0
    network: bool = True
    allow_options: bool = False


class McpConfig(Model):
    """These settings say how to reach an MCP server, and which of its tools to offer."""

    command: list[str] | None = Field(default=None, min_length=1)
    url: str | None = None
    env: dict[str, str] | None = None
    headers: dict[str, str] | None = None
    token_env: str | None = None
    tools: list[str] | None = Field(default=None, min_length=1)
    timeout: Duration = 60.0


class RemoteConfig(Model):
    """These settings name an agent on another server, and say how to reach it."""

    url: str
    agent: str = Field(min_length=1)
    token_env: str
    timeout: Duration = 600.0


class HttpConfig(Model):
    """These settings fix the request that an `http` tool makes."""

    method: Literal["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"] = "GET"
    url: str
    headers: dict[str, str] | None = None
    timeout: Duration = 30.0

    @field_validator("method", mode="before")
    @classmethod
    def _in_capitals(cls, method: object) -> object:
        return method.upper() if isinstance(method, str) else method

    @property
    def acts(self) -> bool:
        """Say whether the method is one that may change something on the server."""
        return self.method not in ("GET", "HEAD")


class QuestionConfig(Model):
    """These settings fix what `ask_human` asks, whom it asks, and how long it waits."""

    question: str | None = Field(default=None, min_length=1)
    options: list[str] | None = Field(default=None, min_length=1)
    cardinality: Literal["single", "multiple", "text"] | None = None
    timeout: Duration | None = None
    default: str | list[str] | None = None
    to: str | None = None
    form: JsonObject | None = Field(default=None, alias="schema")  # Every pydantic model has a method `schema`.


class InterviewConfig(Model):
    """These settings say what an interview is to find out, and which model leads it."""

    goal: str
    max_turns: Count = 8
    model_tier: str = "default"


class Receives(Enum):
    """This says what a built-in's function is given besides its arguments, and so how it is called."""

    FILES = auto()
    """`function(area, **arguments)` runs on a thread. The `Area` holds the files that it may touch."""
    POLICY = auto()
    """`await function(tool, policy, **arguments)` gets the `PathPolicy`, and knows nothing of the run."""
    SCOPE = auto()
    """`await function(scope, tool, arguments)` is part of the engine, and gets the step's `Scope`."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Builtin(Generic[Config_co]):
    """A record describes one built-in tool: what it takes and gives, how it behaves, and where its code is.

    Code is named as "module:function" and imported on first use, because it lives in higher layers and may need heavy
    libraries.
    """

    name: str
    description: str
    config: type[Config_co]
    """The model of the settings that a definition may give."""
    parameters: JsonObject
    returns: JsonObject | None = None

    function: str
    receives: Receives
    preflight: str | None = None
    """`preflight(tool, workspace, allowed)` gives the reason why the tool cannot work on this machine, or None."""
    preview: str | None = None
    """Raises ToolError for arguments that the tool would refuse, and else gives a diff of the change, or None.

    A file tool's is called like its function. Any other is called as `preview(tool, arguments)`.
    """
    fit_arguments: str | None = None
    """`await fit_arguments(scope, tool, arguments)` adapts the arguments to parameters that only a run can know."""

    acts: bool = False
    """It changes the world. A definition may say otherwise, so ask the `Tool` about a particular tool."""
    idempotent: bool = False
    """Repeating it is harmless. A definition may say otherwise here too."""
    leaves_a_trace: bool = False
    """It stores something even though it does not act, so it is neither cached nor called in a stub run."""
    only_reads_files: bool = False
    """Its result depends on nothing but its arguments and the files."""
    starts_programs: bool = False
    """Its definition can name a program to start."""
    calls_a_server: bool = False
    """Its definition must say how to reach a server."""
    is_a_question: bool = False
    """Its step is itself the question to a person, so it needs no approval, and even a stub run asks it."""
    asks_a_person: bool = False
    """It waits for answers, which the journal keeps, so a crash leaves no doubt about what it did."""
    survives_a_crash: bool = False
    """A call that was cut short is found again by its key, so nobody has to decide whether to repeat it."""

    @property
    def needs_config(self) -> bool:
        """Say whether the built-in can be used only through a definition that gives its settings."""
        return self.calls_a_server or any(field.is_required() for field in self.config.model_fields.values())

    def settings(self, tool: Tool) -> Config_co:
        """Return the tool's `config` as this built-in's model. It was validated when the definition was read.

        The settings that say how to reach a server are not among them. Those are in `Tool.connection`.
        """
        return self.config.model_construct(**tool.config)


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
    """Return the schema of the arguments of `ask_human`. The caller gives what the settings leave out."""
    required = []
    properties = {}
    if config.question is None:
        required.append("question")
        properties["question"] = _text("The question to ask.")
    properties["context"] = _text("What the person needs to know in order to answer.")
    if config.options is None and config.cardinality != "text":
        properties["options"] = _TEXTS | {"description": "Answers to choose from. Leave out for a free answer."}
    properties["draft"] = {"description": "Something for the person to check and edit. It comes back as `value`."}
    return _arguments(*required, **properties)


def question_result(config: QuestionConfig, *, value: JsonObject | None) -> JsonObject:
    """Return the schema of the result of `ask_human` under these settings. `value` is that of its draft, if any."""
    answer = _TEXT
    if config.options:
        answer = _TEXT | {"enum": config.options}
    if config.cardinality == "multiple":
        answer = {"type": "array", "items": answer}
    edit: JsonObject = {} if value is None else {"value": value, "edited": {"type": "boolean"}}
    return _arguments("answer", answer=answer, **edit, feedback=_TEXT)


_FILE = _text("The file's path, relative to this tool's folder.")
_WRITTEN = _result(path=_TEXT, mime_type=_TEXT, bytes_written=_INTEGER)
_PREVIEW_READ = "workbench.tools.builtin.changes:preview_read"
_CHECK_ROOT = "workbench.tools.builtin.paths:root_problem"

READ_FILE = Builtin(
    name="read_file",
    description=(
        "Read a text file, or look at an image. "
        "A long text is cut, with a note that says where; ask for a range of lines to read on."
    ),
    config=FileConfig,
    parameters=_arguments(
        "path",
        path=_FILE,
        start_line=_count("The first line to read, counting from 1."),
        end_line=_count("The last line to read."),
    ),
    returns=_TEXT,
    function="workbench.tools.builtin.files:read_file",
    receives=Receives.FILES,
    preflight=_CHECK_ROOT,
    preview=_PREVIEW_READ,
    only_reads_files=True,
)

LIST_FILES = Builtin(
    name="list_files",
    description="List the files in a folder and in all the folders below it.",
    config=FileConfig,
    parameters=_arguments(
        path=_text("The folder to list, relative to this tool's folder. Leave out for the top."),
        glob=_text("List only paths that match this pattern, such as **/*.md."),
    ),
    returns=_TEXTS,
    function="workbench.tools.builtin.files:list_files",
    receives=Receives.FILES,
    preflight=_CHECK_ROOT,
    preview=_PREVIEW_READ,
    only_reads_files=True,
)

SEARCH_FILES = Builtin(
    name="search_files",
    description="Search text files for a regular expression. Gives each matching line with its file and line number.",
    config=FileConfig,
    parameters=_arguments(
        "pattern",
        pattern=_text("The regular expression."),
        path=_text("The file or folder to search, relative to this tool's folder. Leave out to search it all."),
        max_results=_count("The most lines to return."),
    ),
    returns=_TEXT,
    function="workbench.tools.builtin.search:search_files",
    receives=Receives.FILES,
    preflight=_CHECK_ROOT,
    preview=_PREVIEW_READ,
    only_reads_files=True,
)

READ_PDF = Builtin(
    name="read_pdf",
    description="Read the text of a PDF, page by page. A page that is only a picture, such as a scan, is shown.",
    config=FileConfig,
    parameters=_arguments(
        "path",
        path=_FILE,
        pages={
            "anyOf": [_TEXT, _INTEGER, {"type": "array", "items": _INTEGER}],
            "description": 'The pages to read, counting from 1: "1-3,5", a number or a list. Leave out for all.',
        },
        max_chars=_count("The most characters to return."),
    ),
    returns=_TEXT,
    function="workbench.tools.builtin.pdf:read_pdf",
    receives=Receives.FILES,
    preflight=_CHECK_ROOT,
    preview=_PREVIEW_READ,
    only_reads_files=True,
)

WRITE_FILE = Builtin(
    name="write_file",
    description="Write a text file, replacing any file of that name.",
    config=FileConfig,
    parameters=_arguments("path", "content", path=_FILE, content=_text("The whole text of the file.")),
    returns=_WRITTEN,
    function="workbench.tools.builtin.files:write_file",
    receives=Receives.FILES,
    preflight=_CHECK_ROOT,
    preview="workbench.tools.builtin.changes:preview_write",
    acts=True,
    idempotent=True,
)

EDIT_FILE = Builtin(
    name="edit_file",
    description="Replace one piece of a text file. The piece must occur exactly once.",
    config=FileConfig,
    parameters=_arguments(
        "path",
        "old",
        "new",
        path=_FILE,
        old=_text("The exact text to replace, with enough around it to match one place only.") | {"minLength": 1},
        new=_text("The text to put in its place."),
    ),
    returns=_WRITTEN,
    function="workbench.tools.builtin.changes:edit_file",
    receives=Receives.FILES,
    preflight=_CHECK_ROOT,
    preview="workbench.tools.builtin.changes:preview_edit",
    acts=True,
)

RUN_COMMAND = Builtin(
    name="run_command",
    description="Run a fixed command, without a shell. Gives its exit code and what it printed.",
    config=CommandConfig,
    parameters=_arguments(
        args=_TEXTS | {"description": "Arguments to add after the command."},
        stdin=_text("Text for the command's standard input."),
    ),
    returns=_result(exit_code=_INTEGER, stdout=_TEXT, stderr=_TEXT, route=_TEXT | {"enum": ["pass", "fail"]}),
    function="workbench.tools.builtin.command:run_command",
    receives=Receives.POLICY,
    preflight="workbench.tools.builtin.command:command_problem",
    preview="workbench.tools.builtin.command:refuse_options",
    acts=True,
    starts_programs=True,
)

HTTP = Builtin(
    name="http",
    description="Make a fixed HTTP request. Gives the reply's status and body.",
    config=HttpConfig,
    parameters=_arguments(),  # They follow from its definition's url and method.
    returns=_result(status=_INTEGER, body={}, route=_TEXT | {"enum": ["pass", "fail"]}),
    function="workbench.engine.tool.http:call",
    receives=Receives.SCOPE,
    acts=True,
    calls_a_server=True,
)

MCP = Builtin(
    name="mcp",
    description="The tools of an MCP server.",
    config=McpConfig,
    parameters={"type": "object", "additionalProperties": True},
    function="workbench.engine.tool.mcp:call",
    receives=Receives.SCOPE,
    preflight="workbench.tools.mcp.servers:sdk_problem",
    fit_arguments="workbench.engine.tool.mcp:fitted",
    acts=True,
    starts_programs=True,
    calls_a_server=True,
)

REMOTE = Builtin(
    name="remote",
    description="Hand a piece of work to an agent on another server, which sees only what you give it.",
    config=RemoteConfig,
    parameters=_arguments("input", input={"description": "The task, with all that it needs."}),
    function="workbench.engine.tool.remote:call",
    receives=Receives.SCOPE,
    acts=True,
    calls_a_server=True,
    survives_a_crash=True,
)

ASK_HUMAN = Builtin(
    name="ask_human",
    description="Ask a person a question and wait for the answer.",
    config=QuestionConfig,
    parameters=question_parameters(QuestionConfig.model_construct()),
    returns=question_result(QuestionConfig.model_construct(), value={}),
    function="workbench.engine.tool.builtins:ask_human",
    receives=Receives.SCOPE,
    is_a_question=True,
    asks_a_person=True,
)

INTERVIEW = Builtin(
    name="interview",
    description="Interview a person, one question at a time. Gives the transcript and a summary.",
    config=InterviewConfig,
    parameters=_arguments(context=_text("What is already known, so that it is not asked again.")),
    returns=_result(transcript={}, summary=_TEXT),
    function="workbench.engine.tool.builtins:interview",
    receives=Receives.SCOPE,
    asks_a_person=True,
)

REMEMBER = Builtin(
    name="remember",
    description="Save a note for later runs. Write one fact that will make sense on its own.",
    config=NoConfig,
    parameters=_arguments("text", text=_text("The note.")),
    function="workbench.engine.tool.builtins:remember",
    receives=Receives.SCOPE,
    leaves_a_trace=True,
)

RECALL = Builtin(
    name="recall",
    description="Look up dated notes that earlier runs saved.",
    config=NoConfig,
    parameters=_arguments(
        query=_text("Words to look for. Leave out for the latest notes."), limit=_count("The most notes.")
    ),
    function="workbench.engine.tool.builtins:recall",
    receives=Receives.SCOPE,
)

_ALL: tuple[Builtin[Model], ...] = (
    READ_FILE,
    LIST_FILES,
    SEARCH_FILES,
    READ_PDF,
    WRITE_FILE,
    EDIT_FILE,
    RUN_COMMAND,
    HTTP,
    MCP,
    REMOTE,
    ASK_HUMAN,
    INTERVIEW,
    REMEMBER,
    RECALL,
)

BUILTINS: Mapping[str, Builtin[Model]] = MappingProxyType({builtin.name: builtin for builtin in _ALL})

RESERVED_NAMES = frozenset(
    builtin.name
    for builtin in (
        *(READ_FILE, LIST_FILES, SEARCH_FILES, READ_PDF, WRITE_FILE, RUN_COMMAND),
        *(MCP, REMOTE, ASK_HUMAN, INTERVIEW, REMEMBER, RECALL),
    )
)
"""The names that no workspace may take. Never add to them: a newer built-in gives way to a user's own of its name."""


def builtin_of(tool: Tool) -> Builtin[Model] | None:
    """Return the record of the built-in that the tool is made from, or None for a Python tool."""
    return BUILTINS[tool.implementation] if tool.builtin else None


def leaves_a_trace(tool: Tool) -> bool:
    """Say whether a call of the tool changes anything that outlasts the run."""
    builtin = builtin_of(tool)
    return tool.acts or (builtin is not None and builtin.leaves_a_trace)
