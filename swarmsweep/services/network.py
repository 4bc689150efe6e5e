"""Addresses and ports for the servers."""

import random
import socket
from collections.abc import Collection
from contextlib import suppress
from ipaddress import ip_address

import psutil

from swarmsweep.core.errors import SwarmsweepError

LOOPBACK = "127.0.0.1"
EVERY_INTERFACE = "0.0.0.0"
# Below the kernel's range for outgoing connections, one of which could take a stopped server's port.
PORTS = range(20000, 32000)


def listening_address(host: str) -> str:
    """The IPv4 address that `host` stands for, which must be one of this machine's."""
    try:
        address = socket.gethostbyname(host)
        socket.create_server((address, 0)).close()
    except OSError, UnicodeError:
        address = None
    if not host or not address:  # to the socket library, an empty name means every interface
        raise SwarmsweepError(f"Cannot listen on {host!r}: it is not a name or IPv4 address of this machine.")
    return address


def reachable_name(host: str) -> str:
    """The name under which clients reach a server that listens on `host`."""
    if host != EVERY_INTERFACE:
        return host
    name = socket.gethostname()
    with suppress(OSError):
        if not ip_address(socket.gethostbyname(name)).is_loopback:
            return name
    # Only this machine's hosts file knows the name, so others need an address.
    running = {interface for interface, stats in psutil.net_if_stats().items() if stats.isup}
    addresses = (
        entry.address
        for interface, entries in psutil.net_if_addrs().items()
        for entry in entries
        if interface in running and entry.family == socket.AF_INET
    )
    return next((address for address in addresses if not ip_address(address).is_loopback), name)


def port_problem(host: str, port: int) -> str | None:
    """Why a server could not listen there, or None if it could."""
    try:
        socket.create_server((host, port)).close()
    except OSError as error:
        return str(error.strerror).partition(" (")[0].lower()
    return None


def free_port(host: str, avoid: Collection[int | None] = ()) -> int:
    for port in random.SystemRandom().sample(PORTS, len(PORTS)):
        if port not in avoid and not port_problem(host, port):
            return port
    raise SwarmsweepError(f"No port from {PORTS[0]} to {PORTS[-1]} is free on {host}.")
