"""Decides whether an HTTP client goes through a proxy. Importing this module loads `httpx2`, so import it late."""

import ipaddress
import ssl
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import NamedTuple
from urllib.parse import urlsplit
from urllib.request import getproxies

import httpx2
from socksio import SOCKSError

# A client's own default of 100 connections would hold back a wide fan-out. These are the limits of the models' SDKs.
_LIMITS = httpx2.Limits(max_connections=1000, max_keepalive_connections=100)


class Proxy(NamedTuple):
    """A proxy's address, which may hold a password, and the environment variable that sets it."""

    url: str
    variable: str


def http_client(url: str, make: Callable[..., httpx2.AsyncClient]) -> httpx2.AsyncClient:
    """Make a client for the server at `url`. A request raises `httpx2.ConnectError` if its proxy cannot be used.

    `make` is the client's class, with any options of its own bound by `partial`.
    """
    # Left to itself, the library sends loopback calls to the proxy, and fails on a bad proxy that it would never use.
    # Telling it to ignore the environment would also drop SSL_CERT_FILE, so the certificates are loaded here.
    certificates = httpx2.create_ssl_context()
    make = partial(make, trust_env=False, verify=certificates)
    proxy = proxy_for(url)
    if proxy is None:
        return make()
    return make(transport=_ProxyTransport(proxy, certificates))


def proxy_for(url: str) -> Proxy | None:
    """Return the proxy that the environment sets for an address, or None if calls to it go direct."""
    address = urlsplit(url)
    host = (address.hostname or "").removesuffix(".")
    port = address.port or (443 if address.scheme == "https" else 80)
    settings = getproxies()
    exceptions = settings.get("no", "").lower().replace(",", " ").split()
    if _is_loopback(host) or any(_covers(entry, host, port) for entry in exceptions):
        return None
    for scheme in (address.scheme, "all"):
        if proxy := settings.get(scheme):
            return Proxy(url=proxy if "://" in proxy else f"http://{proxy}", variable=f"{scheme.upper()}_PROXY")
    return None


def _is_loopback(host: str) -> bool:
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return host == "localhost" or host.endswith(".localhost")
    # A server that listens on 0.0.0.0 prints that as its address, and a call to it stays on this machine.
    return address.is_loopback or address.is_unspecified


def _covers(entry: str, host: str, port: int) -> bool:
    """Say whether an entry of NO_PROXY covers a host: `*`, a network, or a name with its subdomains."""
    name = entry.rpartition("://")[2].removesuffix(f":{port}").strip("[]")
    with suppress(ValueError):
        return ipaddress.ip_address(host) in ipaddress.ip_network(name, strict=False)
    return name == "*" or f".{host}".endswith(f".{name.lstrip('*.')}")


class _ProxyTransport(httpx2.AsyncBaseTransport):
    """Sends requests through a proxy, and names the proxy in a failure, which would otherwise seem the server's."""

    def __init__(self, proxy: Proxy, certificates: ssl.SSLContext) -> None:
        self._variable = proxy.variable
        self._transport: httpx2.AsyncHTTPTransport | None = None
        with suppress(ValueError, httpx2.InvalidURL):
            address = urlsplit(proxy.url)
            if address.hostname and address.port != 0:
                self._transport = httpx2.AsyncHTTPTransport(proxy=proxy.url, verify=certificates, limits=_LIMITS)

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        """Send one request."""
        if self._transport is None:
            raise self._failure("it is not an address such as http://proxy:3128 or socks5://proxy:1080")
        try:
            response = await self._transport.handle_async_request(request)
        except (httpx2.ConnectError, httpx2.ConnectTimeout, httpx2.ProxyError, SOCKSError) as error:
            raise self._failure(str(error).removesuffix(".") or "there was no answer") from None
        if response.status_code == httpx2.codes.PROXY_AUTHENTICATION_REQUIRED:
            await response.aclose()
            raise self._failure("407 Proxy Authentication Required")
        return response

    async def aclose(self) -> None:
        """Close the connections to the proxy."""
        if self._transport is not None:
            await self._transport.aclose()

    def _failure(self, reason: str) -> httpx2.ConnectError:
        advice = f"Correct {self._variable}, or add the server's host to NO_PROXY"
        return httpx2.ConnectError(f"no connection was made through the proxy in {self._variable}: {reason}. {advice}")
