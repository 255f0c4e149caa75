"""Checks `[telemetry]` in `workbench.toml`. What is found here stops no run."""

from workbench.definitions.parsing.document import Document, Where
from workbench.definitions.problems import Problem
from workbench.definitions.servers import HEADER_NAME, url_fault
from workbench.definitions.settings import Telemetry
from workbench.definitions.variables import without_variables


def check_telemetry(settings: Telemetry, document: Document) -> list[Problem]:
    """Return the problems of the table, without adding them to those of the settings."""
    apart = Document(document.path, root=document.root)
    url = settings.otlp_url or ""
    texts: dict[Where, str] = {("telemetry", "otlp_url"): url}
    if not url and (settings.headers or settings.content):
        apart.report(("telemetry",), "Nothing is sent until this has an `otlp_url`.", severity="warning")
    if url and "$" not in url and (fault := url_fault(url, bare=False)):
        apart.report(("telemetry", "otlp_url"), fault)
    for name, value in settings.headers.items():
        texts["telemetry", "headers", name] = value
        if not HEADER_NAME.fullmatch(name):
            apart.report(("telemetry", "headers", name), f"{name!r} cannot be the name of a header.")
    for where, text in texts.items():
        if "$" in without_variables(text):
            apart.report(where, "A '$' starts the name of an environment variable. Write '$$' for the sign itself.")
    return apart.problems
