"""A workspace on real PostgreSQL and Temporal servers."""

import pytest


@pytest.fixture
def store_kind():
    return "postgres"


@pytest.fixture
def ws(ws, temporal):
    ws.use_temporal(temporal.address)
    return ws
