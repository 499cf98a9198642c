"""Keeps URLs that strangers chose away from the networks that the service runs in."""

import errno
import socket
from collections.abc import Sequence
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network, ip_address

import aiohttp

from search_o1.http import user_agent
from search_o1.settings import Settings

_NAT64 = IPv6Network("64:ff9b::/96")
_GLOBAL_UNICAST = IPv6Network("2000::/3")


class RefusedAddress(aiohttp.ClientError):
    """Raised before any connection is made."""


def allowed(host: str, networks: Sequence[IPv4Network | IPv6Network] = ()) -> bool:
    """Whether an IP address is public or inside `networks`. Names and spellings such as `0x7f.1` are neither."""
    try:
        address = ip_address(host)
    except ValueError:
        return False
    if isinstance(address, IPv6Address):
        address = address.ipv4_mapped or address
    return any(address in network for network in networks) or _is_public(address)


def _is_public(address: IPv4Address | IPv6Address) -> bool:
    if isinstance(address, IPv4Address):
        return address.is_global and not address.is_multicast
    if address in _NAT64:
        return _is_public(IPv4Address(address.packed[-4:]))
    return address in _GLOBAL_UNICAST and address.is_global and not address.sixtofour


def guarded_session(settings: Settings) -> aiohttp.ClientSession:
    """A session that speaks only http(s), to allowed addresses, redirects included. It keeps no cookies."""

    # The check sits at the socket, after the name is resolved, so DNS has no second chance to answer otherwise.
    def open_socket(target: aiohttp.AddrInfoType) -> socket.socket:
        family, kind, protocol, _, address = target
        if not allowed(address[0], settings.fetch_allow):
            raise _Barred(errno.EACCES, "not a public address")
        return socket.socket(family, kind, protocol)

    return aiohttp.ClientSession(
        connector=aiohttp.TCPConnector(limit=0, socket_factory=open_socket),
        cookie_jar=aiohttp.DummyCookieJar(),
        headers={"User-Agent": user_agent(settings.contact)},
        middlewares=[_name_refusals],
        trust_env=False,
        max_field_size=2**16,  # Some sites send a security policy longer than the default of 8 KB.
    )


class _Barred(OSError):
    """An OSError, so that the connector goes on to the name's other addresses."""


async def _name_refusals(request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType) -> aiohttp.ClientResponse:
    if request.url.scheme not in ("http", "https"):
        raise RefusedAddress("only http and https URLs are fetched")
    try:
        return await send(request)
    except aiohttp.ClientConnectorError as error:
        if not isinstance(error.os_error, _Barred):
            raise
        raise RefusedAddress(
            f"{request.url.host} is not a public address, and SEARCH_O1_FETCH_ALLOW does not cover it"
        ) from None
