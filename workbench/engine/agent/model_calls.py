"""One model step: reserve its worst case, call, settle, and try again after a passing fault."""

import asyncio
import random
from dataclasses import asdict, replace
from functools import partial

from workbench.display.formatting import count, money
from workbench.engine import ledger
from workbench.engine.failures import Failure
from workbench.engine.scope import Scope
from workbench.providers.base import Meter, ModelError, ModelReply, ModelRequest, Unscripted, likely_tokens
from workbench.records import events
from workbench.records.results import Usage
from workbench.values import Json, JsonObject

MAX_ATTEMPTS = 5
_FIRST_BACKOFF_SECONDS = 0.5
_MAX_RETRY_AFTER_SECONDS = 60
# A provider's count is an estimate too.
_COUNT_MARGIN = 1.02
_COUNT_SLACK = 10
_CUT_OFF = ("max_tokens", "model_context_window_exceeded")


async def call_model(request: ModelRequest, scope: Scope, _input: Json) -> JsonObject:
    attempt = 1
    while True:
        grant = await _reserve(scope, request) if scope.accounts else None
        limited = request._replace(max_tokens=grant.need.output_tokens) if grant else request
        try:
            reply = await _attempt(scope, limited, grant)
        except Unscripted as error:
            is_item = "batch" in scope.run.state.header  # which stands for a run of its own
            raise Failure("model", f"{request.speaker.name}: {error}", caught_at=scope.catchers[is_item]) from None
        except ModelError as error:
            if not error.passing or attempt == MAX_ATTEMPTS:
                tries = f" (tried {attempt} times)" if attempt > 1 else ""
                raise Failure("model", f"{request.speaker.name}: {error}{tries}") from None
            await _back_off(scope, error, attempt)
            attempt += 1
        else:
            _require_whole(reply, limited, grant)
            return {"content": reply.content, "stop_reason": reply.stop_reason}


async def _reserve(scope: Scope, request: ModelRequest) -> ledger.Grant:
    run = scope.run
    need = ledger.Need(request.input_bound(), request.max_tokens, request.speaker.rates)
    # A script's usage has nothing to do with the size of the request.
    if run.plan.scripted or not ledger.fits(scope.accounts, need):
        counted = await run.providers[request.speaker.tier].count_tokens(request)
        if counted is not None:
            need = need._replace(input_tokens=int(counted * _COUNT_MARGIN) + _COUNT_SLACK)
    while True:
        scope.check()
        decision = ledger.reserve(scope.accounts, need)
        if isinstance(decision, ledger.Grant):
            return decision
        if isinstance(decision, ledger.Refusal):
            raise _stop(decision.account, f"the next call could take {_amount(decision.account, decision.needed)}")
        await run.settled.wait()


async def _attempt(scope: Scope, request: ModelRequest, grant: ledger.Grant | None) -> ModelReply:
    log = scope.run.log
    meter = Meter(partial(log.stream, scope.here))
    if grant:
        # What a resume charges if this process dies before the call is settled.
        need = grant.need
        cost = need.amount(ledger.MONEY) if need.rates else None
        scope.note(reserved={"usage": asdict(Usage(need.input_tokens, need.output_tokens)), "cost_micros": cost})
    reply = None
    try:
        await log.commit()
        reply = await scope.run.providers[request.speaker.tier].complete(request, meter)
        if reply.stop_reason == "schema_enforcement_failed":
            raise ModelError("The reply broke the schema that the provider was enforcing", passing=True)
        return reply
    except asyncio.CancelledError:
        if grant and meter.usage is None:  # the provider may have read the request, though it had not yet said so
            meter.usage = Usage(grant.need.input_tokens)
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
        scope.note(incomplete=True, partial={kind: "".join(parts) for kind, parts in meter.streamed.items()})


def _settle(scope: Scope, request: ModelRequest, grant: ledger.Grant | None, meter: Meter) -> None:
    run, rates = scope.run, request.speaker.rates
    usage = meter.usage or Usage()
    charge: JsonObject = {"provider_usage": meter.provider_usage}
    if meter.unreported_bytes:
        # A broken stream never gets its final count.
        streamed = likely_tokens(meter.unreported_bytes)
        usage = replace(usage, output_tokens=min(request.max_tokens, max(usage.output_tokens, streamed)))
        charge["estimated"] = True
    cost = rates.cost(usage) if rates else None
    if grant or meter.usage:
        run.log.append(events.Charged, scope.here, {"usage": asdict(usage), "cost_micros": cost} | charge)
    if grant:
        ledger.settle(scope.accounts, grant, cost or 0, usage.total)
        run.announce_settlement()


async def _back_off(scope: Scope, error: ModelError, attempt: int) -> None:
    seconds = _FIRST_BACKOFF_SECONDS * 2 ** (attempt - 1) * random.uniform(0.75, 1)
    if error.retry_after is not None and error.retry_after >= 0:
        seconds = min(error.retry_after, _MAX_RETRY_AFTER_SECONDS)
    retry = {"attempt": attempt, "message": str(error), "delay_ms": round(seconds * 1000), "discard": True}
    scope.run.log.append(events.Retried, scope.here, retry)
    await asyncio.sleep(seconds)
    scope.check()


def _require_whole(reply: ModelReply, request: ModelRequest, grant: ledger.Grant | None) -> None:
    name, reason = request.speaker.name, reply.stop_reason
    if reason in ("end_turn", "tool_use", "stop_sequence"):
        return
    limit = count(request.max_tokens, "token")
    if reason == "max_tokens" and grant and grant.lowered_by:
        raise _stop(grant.lowered_by, f"the reply was cut off at the {limit} that were left for it")
    messages = {
        "max_tokens": f"The reply of {name} was cut off at {limit}. Raise max_output_tokens.",
        "model_context_window_exceeded": f"The conversation of {name} no longer fits the model. Give it less to read.",
        "refusal": f"The model refused to answer {name}. {reply.explanation or ''}".strip(),
    }
    raise Failure("model", messages.get(reason, f"The reply of {name} ended for an unknown reason: {reason}."))


def _amount(account: ledger.Account, amount: int) -> str:
    return money(amount) if account.kind == ledger.MONEY else count(amount, "token")


def _stop(account: ledger.Account, reason: str) -> Failure:
    key = "budget" if account.kind == ledger.MONEY else "token_budget"
    spent, limit = _amount(account, account.spent), _amount(account, account.limit)
    message = f"{account.owner} ran out of its {key} of {limit}: it has used {spent}, and {reason}."
    return Failure(account.kind, message, status="stopped", caught_at=account.caught_at)
