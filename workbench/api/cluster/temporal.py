"""The connection to Temporal, and what to say when it fails."""

import asyncio
import contextlib
import os
from collections.abc import AsyncIterator
from datetime import timedelta
from functools import cache

from temporalio.api.workflowservice.v1 import DescribeNamespaceRequest
from temporalio.client import Client
from temporalio.common import WorkflowIDConflictPolicy
from temporalio.runtime import Runtime, TelemetryConfig
from temporalio.service import RPCError, RPCStatusCode

from workbench.api.cluster.workflow import SegmentWorkflow, Ticket
from workbench.definitions.settings import Cluster
from workbench.errors import Unavailable, WorkbenchError

_PATIENCE_SECONDS = 5
_LONGEST_WORKFLOW_TASK_SECONDS = 10


class Temporal:
    """The Temporal server that `[cluster]` names, and one store's task queue on it."""

    def __init__(self, cluster: Cluster, task_queue: str) -> None:
        self.task_queue = task_queue
        self._cluster = cluster
        self._client: Client | None = None
        self._connecting = asyncio.Lock()

    async def client(self) -> Client:
        """Return the SDK's client, which mends its own connection once it has had one. Raises Unavailable."""
        cluster = self._cluster
        assert cluster.temporal
        async with self._explaining(), self._connecting:
            self._client = self._client or await Client.connect(
                cluster.temporal,
                namespace=cluster.namespace,
                api_key=_api_key(cluster),
                tls=cluster.tls,
                runtime=_quiet_runtime(),
            )
        return self._client

    async def check(self) -> None:
        """Raise Unavailable unless the server answers, and has the namespace."""
        client = await self.client()
        async with self._explaining():
            await client.workflow_service.describe_namespace(DescribeNamespaceRequest(namespace=client.namespace))

    async def start(self, run_id: str, segment: int, delay_ms: int) -> None:
        """Start a segment's workflow, unless it is running. Raises Unavailable."""
        client, takeover = await self.client(), self._cluster.takeover
        async with self._explaining():
            await client.start_workflow(
                SegmentWorkflow.run,
                Ticket(run_id, segment, takeover),
                id=f"{self.task_queue}-{run_id}-{segment}",
                task_queue=self.task_queue,
                id_conflict_policy=WorkflowIDConflictPolicy.USE_EXISTING,
                start_delay=timedelta(milliseconds=delay_ms) if delay_ms > 0 else None,
                # A frozen worker may be handed the workflow's own task too.
                task_timeout=timedelta(seconds=min(takeover, _LONGEST_WORKFLOW_TASK_SECONDS)),
            )

    @contextlib.asynccontextmanager
    async def _explaining(self) -> AsyncIterator[None]:
        cluster = self._cluster
        unreachable = f"Cannot reach Temporal at {cluster.temporal}"
        way_out = "Check that it is running, and `temporal` and `tls` under [cluster]."
        try:
            async with asyncio.timeout(_PATIENCE_SECONDS):
                yield
        except TimeoutError:
            raise Unavailable(f"{unreachable}: no answer in {_PATIENCE_SECONDS} seconds. {way_out}") from None
        except RPCError as error:
            if error.status == RPCStatusCode.NOT_FOUND:
                raise Unavailable(
                    f"Temporal at {cluster.temporal} has no namespace {cluster.namespace!r}. Create it there, or set "
                    "`namespace` under [cluster]."
                ) from None
            if error.status in (RPCStatusCode.UNAUTHENTICATED, RPCStatusCode.PERMISSION_DENIED):
                way_out = "Check `api_key_env` and `namespace` under [cluster]."
            raise Unavailable(f"{unreachable}: {error.message.rstrip('.')}. {way_out}") from None
        except (RuntimeError, ValueError):  # The SDK's text is a dump of its inner errors.
            raise Unavailable(f"{unreachable}. {way_out}") from None


def _api_key(cluster: Cluster) -> str | None:
    if cluster.api_key_env is None:
        return None
    if key := os.environ.get(cluster.api_key_env, "").strip():
        return key
    raise WorkbenchError(f"[cluster] reads Temporal's key from {cluster.api_key_env}, which is not set.")


@cache
def _quiet_runtime() -> Runtime:
    """During an outage the SDK's core would print each retry. The worker says it once."""
    return Runtime(telemetry=TelemetryConfig(logging=None), worker_heartbeat_interval=None)
