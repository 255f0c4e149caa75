"""One model step: reserve its worst case, call, settle, and try again if the fault may pass."""

import asyncio
import random
from dataclasses import replace
from functools import partial

from workbench.display.formatting import count, money
from workbench.engine import ledger
from workbench.engine.failures import Failure
from workbench.engine.scope import Scope
from workbench.providers.base import Meter, ModelError, ModelReply, ModelRequest, Unscripted, likely_tokens
from workbench.providers.faults import Fault
from workbench.records import events
from workbench.records.enums import ErrorKind, Status
from workbench.records.messages import ModelOutput, StopReason
from workbench.records.payloads import ChargeData, RetryData
from workbench.records.results import Usage
from workbench.values import Json

MAX_ATTEMPTS = 5
_FIRST_BACKOFF_SECONDS = 0.5
_MAX_RETRY_AFTER_SECONDS = 60
# A provider's count is an estimate too.
_COUNT_MARGIN = 1.02
_COUNT_SLACK = 10
_NOT_RETRIED = (Fault.NO_ACCESS, Fault.CONTEXT_OVERFLOW, Fault.REJECTED)
_COMPLETE = (StopReason.END_TURN, StopReason.TOOL_USE, StopReason.STOP_SEQUENCE)
_CUT_OFF = (StopReason.MAX_TOKENS, StopReason.CONTEXT_FULL)


async def call_model(request: ModelRequest, scope: Scope, _input: Json) -> ModelOutput:
    """Do the work of a model step. Raises Failure unless the model gives a whole reply."""
    attempt = 1
    while True:
        grant = await _reserve(scope, request) if scope.accounts else None
        limited = request._replace(max_tokens=grant.need.output_tokens) if grant else request
        try:
            reply = await _attempt(scope, limited, grant)
        except Unscripted as error:
            raise Failure(ErrorKind.MODEL, f"{request.config.name}: {error}", caught_at=_whole_run(scope)) from None
        except ModelError as error:
            if error.fault in _NOT_RETRIED or attempt == MAX_ATTEMPTS:
                tries = f" (tried {attempt} times)" if attempt > 1 else ""
                raise Failure(ErrorKind.MODEL, f"{request.config.name}: {error}{tries}") from None
            await _back_off(scope, error, attempt)
            attempt += 1
        else:
            _require_whole(reply, limited, grant)
            return {"content": reply.content, "stop_reason": str(reply.stop_reason)}


def _whole_run(scope: Scope) -> str:
    """Return the path of the root step or, in a batch, of the item, which stands for a run of its own."""
    if "batch" in scope.run.state.header:
        return scope.error_boundaries[1]
    return scope.error_boundaries[0]


async def _reserve(scope: Scope, request: ModelRequest) -> ledger.Grant:
    """Reserve the call's worst case under every cap, waiting for other calls to settle if they hold too much."""
    run = scope.run
    need = ledger.Need(request.input_bound(), request.max_tokens, request.config.rates)
    # Counting costs a request, so it is done only when the rough bound does not fit. A script is always asked,
    # because its usage has nothing to do with the size of the request.
    if run.plan.scripted or not ledger.fits(scope.accounts, need):
        counted = await run.providers[request.config.tier].count_tokens(request)
        if counted is not None:
            need = need._replace(input_tokens=int(counted * _COUNT_MARGIN) + _COUNT_SLACK)
    while True:
        scope.raise_if_halted()
        decision = ledger.reserve(scope.accounts, need)
        if isinstance(decision, ledger.Grant):
            return decision
        if isinstance(decision, ledger.OverCap):
            needed = _amount(decision.account, decision.needed)
            raise _cap_reached(decision.account, f"the next call could take {needed}")
        await run.settled.wait()


async def _attempt(scope: Scope, request: ModelRequest, grant: ledger.Grant | None) -> ModelReply:
    """Call the provider once, and charge for the call however it ends."""
    log = scope.run.log
    meter = Meter(partial(log.stream, scope.here))
    if grant:
        # What a resume charges if this process dies before the call is settled.
        need = grant.need
        cost = need.amount(ledger.MONEY) if need.rates else None
        usage = Usage(input_tokens=need.input_tokens, output_tokens=need.output_tokens)
        scope.note(reserved={"usage": usage.to_dict(), "cost_micros": cost})
    reply = None
    try:
        await log.commit()
        reply = await scope.run.providers[request.config.tier].complete(request, meter)
        if reply.stop_reason == StopReason.SCHEMA_BROKEN:
            raise ModelError("The reply broke the schema that the provider was enforcing", Fault.SCHEMA_BROKEN)
        return reply
    except asyncio.CancelledError:
        if grant and meter.usage is None:
            # The provider may have read the request, though it had not yet said so.
            meter.usage = Usage(input_tokens=grant.need.input_tokens)
        raise
    finally:
        log.end_stream(scope.here)
        _settle(scope, request, grant, meter)
        if reply is None or reply.stop_reason in _CUT_OFF:
            _keep_partial(scope, meter)
        elif scope.step.detail.get("incomplete"):
            scope.note(incomplete=False, partial=None)


def _keep_partial(scope: Scope, meter: Meter) -> None:
    if meter.streamed:
        scope.note(incomplete=True, partial={kind: meter.text(kind) for kind in meter.streamed})


def _settle(scope: Scope, request: ModelRequest, grant: ledger.Grant | None, meter: Meter) -> None:
    """Record what the attempt used, and release what was reserved for it."""
    run = scope.run
    usage = meter.usage or Usage()
    if meter.unreported_bytes:
        # A broken stream never gets its final count.
        streamed = likely_tokens(meter.unreported_bytes)
        usage = replace(usage, output_tokens=min(request.max_tokens, max(usage.output_tokens, streamed)))
    rates = request.config.rates
    cost = rates.cost(usage) if rates else None
    if grant or meter.usage:
        charge: ChargeData = {"usage": usage.to_dict(), "cost_micros": cost, "provider_usage": meter.provider_usage}
        if meter.unreported_bytes:
            charge["estimated"] = True
        run.log.append(events.Charged, scope.here, charge)
    if grant:
        ledger.settle(scope.accounts, grant, cost or 0, usage.total)
        run.announce_settlement()


async def _back_off(scope: Scope, error: ModelError, attempt: int) -> None:
    seconds = _FIRST_BACKOFF_SECONDS * 2 ** (attempt - 1) * random.uniform(0.75, 1)
    if error.retry_after is not None and error.retry_after >= 0:
        seconds = min(error.retry_after, _MAX_RETRY_AFTER_SECONDS)
    retry: RetryData = {"attempt": attempt, "message": str(error), "delay_ms": round(seconds * 1000), "discard": True}
    scope.run.log.append(events.Retried, scope.here, retry)
    await asyncio.sleep(seconds)
    scope.raise_if_halted()


def _require_whole(reply: ModelReply, request: ModelRequest, grant: ledger.Grant | None) -> None:
    """Fail if the reply was cut off or refused. If a cap had lowered its limit, that cap stops the work."""
    if reply.stop_reason in _COMPLETE:
        return
    name = request.config.name
    limit = count(request.max_tokens, "token")
    match reply.stop_reason:
        case StopReason.MAX_TOKENS:
            if grant and grant.lowered_by:
                raise _cap_reached(grant.lowered_by, f"the reply was cut off at the {limit} that were left for it")
            message = f"The reply of {name} was cut off at {limit}. Raise max_output_tokens."
        case StopReason.CONTEXT_FULL:
            message = f"The conversation of {name} no longer fits the model. Give it less to read."
        case StopReason.REFUSAL:
            message = f"The model refused to answer {name}. {reply.explanation or ''}".strip()
        case unknown:
            message = f"The reply of {name} ended for an unknown reason: {unknown}."
    raise Failure(ErrorKind.MODEL, message)


def _amount(account: ledger.Account, amount: int) -> str:
    return money(amount) if account.kind == ledger.MONEY else count(amount, "token")


def _cap_reached(account: ledger.Account, reason: str) -> Failure:
    key = "budget" if account.kind == ledger.MONEY else "token_budget"
    spent = _amount(account, account.spent)
    limit = _amount(account, account.limit)
    message = f"{account.owner} ran out of its {key} of {limit}: it has used {spent}, and {reason}."
    return Failure(ErrorKind(account.kind), message, status=Status.STOPPED, caught_at=account.caught_at)
