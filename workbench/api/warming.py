"""Loads ahead of time what a process would otherwise load during its first run."""

import asyncio
from contextlib import suppress
from importlib import import_module

from workbench.api.client import LocalClient
from workbench.errors import WorkbenchError
from workbench.providers.endpoint import endpoint_of
from workbench.providers.pool import Providers
from workbench.providers.prices import rates_of


async def warm_up(client: LocalClient) -> None:
    """Load the engine, and the SDK and prices of each tier that can be reached. Nothing is sent.

    Whatever is wrong with the settings is left for a run to report.
    """
    providers = Providers()
    try:
        with suppress(WorkbenchError):
            tiers = (await client.catalog()).settings.models
            await asyncio.to_thread(import_module, "workbench.engine.driver")
            for name, tier in tiers.items():
                with suppress(Exception):  # An SDK raises errors of its own, as for a bad proxy.
                    await providers.get(endpoint_of(name, tier))
                    await asyncio.to_thread(rates_of, tier)
    finally:
        await providers.close()
