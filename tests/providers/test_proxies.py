"""Which calls go through the proxy that the environment sets, and what is said when it cannot be used."""

import os

import httpx2
import pytest

from tests.support.fake_anthropic import FakeAnthropic
from tests.support.workspace import PROVIDERS, rule
from workbench.proxies import http_client, proxy_for


@pytest.fixture(autouse=True)
def no_proxy_settings(monkeypatch):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)


@pytest.mark.parametrize(
    ("url", "variable"),
    [
        ("https://models.example/v1", "HTTPS_PROXY"),
        ("http://models.example/v1", "ALL_PROXY"),
        ("http://localhost:11434", None),
        ("http://[::1]:8000", None),
        ("https://gpu.office.example", None),
        ("https://backoffice.example", "HTTPS_PROXY"),
        ("http://192.0.2.7:8000", None),
    ],
)
def test_the_proxy_is_chosen_by_scheme_and_no_proxy(monkeypatch, url, variable):
    monkeypatch.setenv("HTTPS_PROXY", "proxy.example:3128")
    monkeypatch.setenv("ALL_PROXY", "socks5://proxy.example:1080")
    monkeypatch.setenv("NO_PROXY", ".office.example, 192.0.2.0/24")
    proxy = proxy_for(url)
    assert (proxy and proxy.variable) == variable


@pytest.mark.parametrize("provider", PROVIDERS)
async def test_a_call_to_this_machine_passes_every_proxy_by(ws, bench, monkeypatch, provider):
    ws.provider = provider
    ws.agent("talker")
    ws.serve(rule("talker", "ok"))
    with FakeAnthropic([]) as proxy:
        monkeypatch.setenv("HTTP_PROXY", proxy.url)
        monkeypatch.setenv("ALL_PROXY", proxy.url.replace("http", "socks5"))
        assert (await bench.run("talker", "go")).output == "ok" and proxy.requests == []


async def test_a_call_to_another_machine_goes_through_the_proxy(ws, bench, monkeypatch):
    monkeypatch.setattr("workbench.proxies._is_loopback", lambda host: False)
    ws.agent("talker")
    ws.serve(rule("talker", "ok"))
    with FakeAnthropic([]) as proxy:
        monkeypatch.setenv("HTTP_PROXY", proxy.url)
        await bench.run("talker", "go")
    assert [request.path for request in proxy.requests] == [f"{ws.api.url}/v1/messages"] and ws.api.requests == []


async def test_a_proxy_that_cannot_be_used_is_named_without_its_password(ws, monkeypatch):
    monkeypatch.setattr("workbench.proxies._is_loopback", lambda host: False)
    monkeypatch.setenv("ALL_PROXY", "ftp://ines:secret@127.0.0.1")
    ws.serve()
    async with http_client(ws.api.url, httpx2.AsyncClient) as client:
        with pytest.raises(httpx2.ConnectError, match="Correct ALL_PROXY") as raised:
            await client.post(ws.api.url)
    assert "secret" not in str(raised.value)
