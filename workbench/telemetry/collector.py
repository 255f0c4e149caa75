"""Sends spans to a collector by OTLP: protobuf over HTTP, which every collector takes."""

import os
from contextlib import suppress
from importlib.metadata import version
from typing import Self
from urllib.parse import urlsplit

import httpx2
from google.protobuf.message import DecodeError
from opentelemetry.proto.collector.trace.v1 import trace_service_pb2
from opentelemetry.proto.trace.v1.trace_pb2 import Span

from workbench.definitions.servers import url_fault
from workbench.definitions.settings import Telemetry
from workbench.definitions.variables import UnsetVariable, expanded
from workbench.display.text import one_line
from workbench.errors import WorkbenchError
from workbench.proxies import http_client
from workbench.telemetry.spans import key_values

_PATH = "/v1/traces"
_PROTOBUF = "application/x-protobuf"
_TIMEOUT_SECONDS = 10
_PASSING_STATUSES = (429, 502, 503, 504)
_ADVICE = {
    401: "Check `headers`",
    403: "Check `headers`",
    413: "Raise its limit on requests, or turn `content` off",
}


class CollectorDown(WorkbenchError):
    """The collector cannot take spans just now, and may later."""


class Collector:
    """The receiver that the settings name. Its errors never quote its address or headers, which may hold secrets."""

    def __init__(self, settings: Telemetry) -> None:
        """Raises WorkbenchError if a setting cannot be used."""
        try:
            url = expanded(settings.otlp_url or "").strip()
            headers = {name: expanded(text).strip() for name, text in settings.headers.items()}
        except UnsetVariable as error:
            raise WorkbenchError(f"{error} [telemetry] in workbench.toml reads it.") from None
        if fault := url_fault(url, bare=False):
            raise WorkbenchError(f"`otlp_url` under [telemetry] cannot be used. {fault}")
        for name, value in headers.items():
            if not ((name + value).isascii() and (name + value).isprintable()):
                raise WorkbenchError(f"The header {name!r} under [telemetry] must be one line of plain ASCII text.")
        address = urlsplit(url)
        self._url = address._replace(path=address.path.rstrip("/").removesuffix(_PATH) + _PATH).geturl()
        self._headers = httpx2.Headers(headers)
        self._headers["Content-Type"] = _PROTOBUF
        self._version = version("agent-workbench")
        self._http = http_client(self._url, httpx2.AsyncClient)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._http.aclose()

    async def send(self, spans: list[Span]) -> None:
        """Make one request. Raises WorkbenchError unless every span was taken."""
        try:
            response = await self._http.post(
                self._url, content=self._request(spans), headers=self._headers, timeout=_TIMEOUT_SECONDS
            )
        except (httpx2.HTTPError, httpx2.InvalidURL) as error:
            raise CollectorDown(
                f"The collector did not answer ({type(error).__name__}). Check that it runs, and that `otlp_url` under "
                "[telemetry] is its address for OTLP over HTTP, which usually has the port 4318."
            ) from None
        _require_taken(response)

    def _request(self, spans: list[Span]) -> bytes:
        request = trace_service_pb2.ExportTraceServiceRequest()
        resource = request.resource_spans.add()
        service = os.environ.get("OTEL_SERVICE_NAME") or "workbench"
        resource.resource.attributes.extend(key_values({"service.name": service}))
        scope = resource.scope_spans.add(spans=spans).scope
        scope.name, scope.version = "workbench", self._version
        return request.SerializeToString()


def _require_taken(response: httpx2.Response) -> None:
    status = response.status_code
    if status in _PASSING_STATUSES:
        raise CollectorDown(f"The collector is busy or down (HTTP {status}).")
    if not response.is_success:
        advice = _ADVICE.get(status, "Check `otlp_url`")
        raise WorkbenchError(f"The collector refused the spans (HTTP {status}). {advice} under [telemetry].")
    content_type = response.headers.get("Content-Type", "")
    if content_type.startswith("text/html") and response.content:
        raise WorkbenchError("`otlp_url` under [telemetry] leads to a web page. Give the address for OTLP over HTTP.")
    if content_type.startswith(_PROTOBUF):
        with suppress(DecodeError):
            partial = trace_service_pb2.ExportTraceServiceResponse.FromString(response.content).partial_success
            if partial.rejected_spans:
                reason = one_line(partial.error_message, 200) or "it gave no reason"
                raise WorkbenchError(f"The collector refused {partial.rejected_spans:,} of the spans: {reason}")
