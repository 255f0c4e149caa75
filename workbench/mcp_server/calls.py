"""Handles a client's calls: starts a run or finds it again, waits a while for it, and puts its questions to the user.

A run never belongs to a call, so it goes on when the call returns or is given up. An answer comes only from a form,
which the client shows to its user. No argument that a model writes can be one.
"""

import asyncio
import contextlib
from collections.abc import Sequence
from typing import NamedTuple

from mcp import MCPError, types
from mcp.server.context import ServerRequestContext
from mcp.server.session import ServerSession
from mcp_types.version import MODERN_PROTOCOL_VERSIONS
from pydantic import ValidationError

from workbench.api.client import LocalClient
from workbench.api.resumer import try_resume
from workbench.definitions.script import Script
from workbench.errors import Conflict, NotFound, WorkbenchError
from workbench.mcp_server.forms import form_of, reply_from
from workbench.mcp_server.offers import Offers
from workbench.mcp_server.results import refusal, report
from workbench.records.enums import Status
from workbench.records.results import Question, Result
from workbench.values import JsonObject

# The official client gives up on a call after ten forms.
_MOST_FORMS = 8


class RunOptions(NamedTuple):
    """What the command line sets for every call."""

    wait_seconds: float
    budget: float | None = None
    script: Script | None = None
    stub: bool = False


class _Progress(NamedTuple):
    """How far a call has come. Since protocol 2026-07-28 the client holds this while it shows a form."""

    run_id: str
    forms_shown: int = 0

    def __str__(self) -> str:
        return f"{self.run_id} {self.forms_shown}"

    @classmethod
    def read(cls, text: str) -> "_Progress":
        run_id, _, forms_shown = text.partition(" ")
        if not forms_shown.isdecimal():
            raise WorkbenchError("The client sent a requestState that this server did not give it.")
        return cls(run_id, int(forms_shown))


class Calls:
    """The handlers of `tools/list` and `tools/call`."""

    def __init__(self, client: LocalClient, names: Sequence[str], options: RunOptions) -> None:
        self._client = client
        self._names = names
        self._options = options
        self._open_forms: dict[str, asyncio.Task[bool]] = {}
        """The forms that a client of an earlier protocol is showing, by the question's token."""

    async def list_tools(self, _context: object, _params: object) -> types.ListToolsResult:
        """List the tools as the workspace's files are now."""
        return types.ListToolsResult(tools=(await self._offers()).tools())

    async def call_tool(
        self, context: ServerRequestContext[object], params: types.CallToolRequestParams
    ) -> types.CallToolResult | types.InputRequiredResult:
        """Answer within the time allowed: with the run's result, a form for the user, or the run's id."""
        deadline = asyncio.get_running_loop().time() + self._options.wait_seconds
        try:
            offers = await self._offers()
            if params.request_state is not None:
                return await self._after_form(context.session, offers, params, deadline)
            run_id = await self._start_or_find(offers, params.name, params.arguments or {})
            return await self._follow(context.session, offers, _Progress(run_id), deadline)
        except WorkbenchError as error:
            return refusal(str(error).removesuffix(error.terminal_advice))

    def close(self) -> None:
        """Stop waiting for forms. Their questions stay open."""
        for task in self._open_forms.values():
            task.cancel()

    async def _offers(self) -> Offers:
        return Offers(await self._client.workspace(), self._names)

    async def _start_or_find(self, offers: Offers, tool: str, arguments: JsonObject) -> str:
        if tool == offers.fetcher:
            result = await self._own_run(offers, arguments.get("run_id"))
            # An earlier server may have ended while it ran, or its question may have timed out.
            if result.status in (Status.INTERRUPTED, Status.PAUSED):
                await try_resume(self._client, result.run_id, wait=False)
            return result.run_id
        offer, options = offers.find(tool), self._options
        started = await self._client.run(
            offer.agent.name,
            offer.input_from(arguments),
            budget=options.budget,
            script=options.script,
            stub=options.stub,
            wait=False,
        )
        return started.run_id

    async def _own_run(self, offers: Offers, run_id: object) -> Result:
        """Find a run among those that this server could have started."""
        if not isinstance(run_id, str) or not run_id:
            raise WorkbenchError("Give `run_id`, the text that the call which started the run returned.")
        with contextlib.suppress(NotFound):
            result = await self._client.result(run_id)
            if result.agent in offers.served and result.person == self._client.person:
                return result
        raise NotFound(f"This server has no run {run_id!r:.80}.")

    async def _follow(
        self, session: ServerSession, offers: Offers, progress: _Progress, deadline: float, problem: str | None = None
    ) -> types.CallToolResult | types.InputRequiredResult:
        while True:
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout_at(deadline):
                    await self._client.wait(progress.run_id)
            result = await self._client.result(progress.run_id)
            question = await self._question_for_user(result) if _shows_forms(session) else None
            if question is None:
                return report(result, offers.fetcher, self._client.folder)
            if session.protocol_version not in MODERN_PROTOCOL_VERSIONS:
                form = self._open_form(session, question)
                await asyncio.wait([form], timeout=max(0, deadline - asyncio.get_running_loop().time()))
                if form.done() and form.result():
                    continue
                result = await self._client.result(progress.run_id)
                return report(result, offers.fetcher, self._client.folder, can_ask=not form.done())
            if progress.forms_shown >= _MOST_FORMS:
                return report(result, offers.fetcher, self._client.folder, can_ask=problem is None)
            return types.InputRequiredResult(
                input_requests={question.token: types.ElicitRequest(params=form_of(question, problem))},
                request_state=str(progress._replace(forms_shown=progress.forms_shown + 1)),
            )

    async def _question_for_user(self, result: Result) -> Question | None:
        """Return the run's first open question that is not addressed to someone else."""
        if not result.pending:
            return None
        people, person = (await self._client.catalog()).settings.people, self._client.person
        addressees = [person, *people[person].roles] if person in people else [person]
        # A result lists a question until the run has read its answer. This list drops it at once.
        still_open = [each for each in await self._client.pending(result.agent) if each.run_id == result.run_id]
        return next((each for each in still_open if not people or each.to in addressees), None)

    async def _after_form(
        self, session: ServerSession, offers: Offers, params: types.CallToolRequestParams, deadline: float
    ) -> types.CallToolResult | types.InputRequiredResult:
        """Go on with a call that the client has made again, with the form that its user filled in."""
        progress = _Progress.read(params.request_state or "")
        result = await self._own_run(offers, progress.run_id)
        question = await self._question_for_user(result)
        filled = (params.input_responses or {}).get(question.token) if question else None
        problem = None
        if question and isinstance(filled, types.ElicitResult):
            if filled.action != "accept":
                return report(result, offers.fetcher, self._client.folder)
            problem = await self._answer(question, filled)
        return await self._follow(session, offers, progress, deadline, problem)

    def _open_form(self, session: ServerSession, question: Question) -> asyncio.Task[bool]:
        """Show a form unless it is showing. It outlives the call, as a person may take longer than a client waits."""
        if question.token not in self._open_forms:
            task = self._open_forms[question.token] = asyncio.create_task(self._ask(session, question))
            task.add_done_callback(lambda _: self._open_forms.pop(question.token))
        return self._open_forms[question.token]

    async def _ask(self, session: ServerSession, question: Question) -> bool:
        """Show the form until its answer is taken, and say whether it was."""
        problem = None
        for _ in range(_MOST_FORMS):
            form = form_of(question, problem)
            try:
                filled = await session.elicit_form(form.message, form.requested_schema)
            except (MCPError, ValidationError):
                return False
            if filled.action != "accept":
                return False
            problem = await self._answer(question, filled)
            if problem is None:
                return True
        return False

    async def _answer(self, question: Question, filled: types.ElicitResult) -> str | None:
        """Give the form's answer. Returns why it was refused, if it was."""
        try:
            reply = reply_from(question, filled.content or {})
            with contextlib.suppress(Conflict):  # It was answered elsewhere meanwhile.
                await self._client.answer(
                    question.token, reply.answer, value=reply.value, feedback=reply.feedback, wait=False
                )
        except WorkbenchError as error:
            return f"That answer was not taken. {error}"
        return None


def _shows_forms(session: ServerSession) -> bool:
    offered = session.client_capabilities.elicitation if session.client_capabilities else None
    # A client that names neither mode has forms.
    return offered is not None and (offered.form is not None or offered.url is None)
