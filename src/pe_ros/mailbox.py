"""Datagrams between the processes of one host. They need no ROS and no discovery, so they arrive at once."""

import os
import socket
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from pe_core.errors import PeError

REFEREE = "pe/stop"
PE_STOP = "pe stop"
"""The reason with which that command presses the referee's button."""
REHEARSAL = "pe/rehearsal"
STARTS = "pe/start/"
"""Each `pe start` listens under this, so that a stop reaches it even while there is no referee."""

_LONGEST = 256


def button(robot: str) -> str:
    """Where a robot's watchdog takes a reason to stop."""
    return f"{robot}/stop"


class Mailbox:
    """A name on this host and ROS domain, which is free again as soon as its process ends."""

    def __init__(self, name: str, domain: int | None = None) -> None:
        self._socket = _open()
        try:
            self._socket.bind(_address(name, domain))
        except OSError:
            self.close()
            raise PeError(f"Another process on this host and ROS domain already serves {name}.") from None

    def drain(self, wait_s: float = 0.0) -> Iterator[bytes]:
        """Every datagram that has come, after waiting that long at most for the first."""
        self._socket.settimeout(wait_s)
        with suppress(BlockingIOError, TimeoutError):
            while True:
                yield self._socket.recv(_LONGEST)
                self._socket.settimeout(0.0)

    def close(self) -> None:
        self._socket.close()


def post(name: str, data: bytes, domain: int | None = None) -> None:
    """Never blocks or fails: whoever needs an answer notices the silence."""
    with _open() as sender, suppress(OSError):
        sender.sendto(data, _address(name, domain))


def press(button: str, reason: bytes, domain: int) -> None:
    """A person's stop. It also goes to every `pe start` that is waiting on this host."""
    post(button, reason, domain)
    prefix = f" @{_address(STARTS, domain)[1:]}"
    for line in Path("/proc/net/unix").read_text(errors="replace").splitlines():
        if prefix in line:
            post(STARTS + line.partition(prefix)[2], reason, domain)


def is_served(name: str, domain: int | None = None) -> bool:
    with _open() as caller:
        return caller.connect_ex(_address(name, domain)) == 0


def _open() -> socket.socket:
    return socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM | socket.SOCK_NONBLOCK)


def _address(name: str, domain: int | None) -> str:
    """In Linux's abstract namespace. A launcher has set the domain for each of its nodes."""
    return f"\0pe/{os.environ.get('ROS_DOMAIN_ID', '0') if domain is None else domain}/{name}"
