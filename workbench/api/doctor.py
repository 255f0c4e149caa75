"""Checks what is set up on this machine and what is missing, for `workbench doctor`. It calls no model."""

import platform
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from workbench.api.client import LocalClient
from workbench.api.notifier import services_in
from workbench.definitions.parsing.includes import advice_to_include
from workbench.definitions.settings import Telemetry, Tier
from workbench.display.formatting import count, local_time
from workbench.errors import WorkbenchError
from workbench.providers.endpoint import endpoint_of
from workbench.providers.prices import rates_of
from workbench.records.enums import Status, Word
from workbench.records.events import timestamp
from workbench.records.listings import ClusterStatus
from workbench.records.triggers import TriggerStatus
from workbench.telemetry import require_extra
from workbench.tools.builtin.isolation import offline_wrapper


class Health(Word):
    """Says how well one part of the set-up is."""

    OK = "ok"
    WARNING = "warning"
    ERROR = "error"


class Diagnosis(NamedTuple):
    """Says what was found about one part of the set-up."""

    subject: str
    status: Health
    message: str


def diagnose_python() -> Diagnosis:
    """Name the Python and the system in use. This needs no workspace."""
    return Diagnosis("python", Health.OK, f"{platform.python_version()} on {platform.system()}")


async def diagnose_workspace(client: LocalClient) -> list[Diagnosis]:
    """Check the definitions, the store, each tier of models, and whether commands can be kept off the network."""
    catalog = await client.catalog()
    found = [Diagnosis("workspace", Health.OK, f"{catalog.folder}, as {client.person}")]
    if errors := sum(problem.severity == "error" for problem in await client.check()):
        found.append(Diagnosis("definitions", Health.ERROR, f"{count(errors, 'error')}. `workbench check` lists them."))
    else:
        found.append(Diagnosis("definitions", Health.OK, count(len(catalog.agents), "agent")))
    if advice := advice_to_include(catalog.folder):
        found.append(Diagnosis("include", Health.WARNING, advice))
    found += await _diagnose_store(client)
    found += await _diagnose_triggers(client)
    for url_env in dict.fromkeys(rule.url_env for rule in catalog.settings.notify):
        found.append(await _diagnose_channel(client, url_env))
    if catalog.settings.telemetry.otlp_url:
        found.append(await _diagnose_telemetry(catalog.settings.telemetry))
    found += _diagnose_tiers(catalog.settings.models)
    found.append(_diagnose_commands())
    return found


async def _diagnose_store(client: LocalClient) -> list[Diagnosis]:
    try:
        location = await client.check_store()
        cluster = await client.cluster_status()
        questions = await client.pending()
        interrupted = await client.runs(status=Status.INTERRUPTED, limit=1)
    except WorkbenchError as error:
        return [Diagnosis("store", Health.ERROR, str(error))]
    found = [Diagnosis("store", Health.OK, f"{location}, with {count(len(questions), 'open question')}")]
    if interrupted:
        advice = "Some are interrupted. `workbench resume --all` carries them on."
        found.append(Diagnosis("runs", Health.WARNING, advice))
    return [*found, *(_diagnose_cluster(cluster) if cluster else ())]


def _diagnose_cluster(cluster: ClusterStatus) -> Iterator[Diagnosis]:
    from workbench.api.cluster.dispatch import NO_WORKER

    if cluster.temporal_fault:
        yield Diagnosis("temporal", Health.ERROR, cluster.temporal_fault)
    else:
        yield Diagnosis("temporal", Health.OK, cluster.temporal)
    queued = f"{count(cluster.queued, 'run')} {'is' if cluster.queued == 1 else 'are'} queued."
    if cluster.workers:
        lines = [
            f"{each.name}, with {each.runs} of {each.max_runs} runs, since {local_time(timestamp(each.started_at))}"
            for each in cluster.workers
        ]
        yield Diagnosis("workers", Health.OK, "\n".join([*lines, queued] if cluster.queued else lines))
    elif cluster.queued:
        yield Diagnosis("workers", Health.ERROR, f"{NO_WORKER} {queued}")
    else:
        yield Diagnosis("workers", Health.WARNING, NO_WORKER)
    for problem, runs in cluster.problems.items():
        yield Diagnosis("queue", Health.ERROR, f"{count(runs, 'run')} held up. {problem}")


async def _diagnose_triggers(client: LocalClient) -> list[Diagnosis]:
    try:
        return [_diagnose_trigger(status) for status in await client.triggers()]
    except WorkbenchError:  # The settings or the store are at fault, which their own lines say.
        return []


def _diagnose_trigger(status: TriggerStatus) -> Diagnosis:
    subject = f"trigger {status['name']}"
    if status["error"]:
        return Diagnosis(subject, Health.ERROR, status["error"])
    if status["failed"]:
        message = f"{count(status['failed'], 'event')} could not be run. `workbench triggers` says why."
        return Diagnosis(subject, Health.WARNING, message)
    return Diagnosis(subject, Health.OK, f"{status['source']}, for {status['agent']}")


async def _diagnose_channel(client: LocalClient, url_env: str) -> Diagnosis:
    try:
        services = services_in(url_env)
        status = await client.channel_status(url_env)
    except WorkbenchError as error:
        return Diagnosis("notify", Health.ERROR, str(error))
    if status["error"]:
        return Diagnosis("notify", Health.ERROR, f"{count(status['waiting'], 'notice')} unsent. {status['error']}")
    return Diagnosis("notify", Health.OK, f"{url_env}, to {', '.join(str(each.service_name) for each in services)}")


async def _diagnose_telemetry(settings: Telemetry) -> Diagnosis:
    try:
        require_extra()
        from workbench.telemetry.collector import Collector

        async with Collector(settings):
            detail = "with" if settings.content else "without"
            return Diagnosis("traces", Health.OK, f"{detail} prompts. `workbench export RUN` tries the collector.")
    except WorkbenchError as error:
        return Diagnosis("traces", Health.ERROR, str(error))


def _diagnose_tiers(tiers: Mapping[str, Tier]) -> Iterator[Diagnosis]:
    explained = False
    for name, tier in tiers.items():
        subject = f"tier {name}"
        try:
            host = endpoint_of(name, tier).host
        except WorkbenchError as error:
            message = str(error)
            # The ways to reach a model take several lines. After the first time, only the first sentence is kept.
            if "\n" in message:
                if explained:
                    message = message.partition(". ")[0] + "."
                explained = True
            yield Diagnosis(subject, Health.WARNING, message)
            continue
        model = f"{tier.model} at {host}"
        if rates_of(tier):
            yield Diagnosis(subject, Health.OK, model)
        else:
            yield Diagnosis(subject, Health.WARNING, f"{model}; it has no `price`, so it cannot run under a budget")


def _diagnose_commands() -> Diagnosis:
    if offline_wrapper() is None:
        message = "`network: false` cannot be enforced here, so runs that use it are refused."
        return Diagnosis("commands", Health.WARNING, message)
    return Diagnosis("commands", Health.OK, "`network: false` can be enforced")
