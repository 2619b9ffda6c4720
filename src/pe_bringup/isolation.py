"""Keeps a simulated command from reaching a real robot or another run: a locked domain, on loopback."""

import fcntl
import os
import shlex
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path

from filelock import FileLock, Timeout

from pe_core.errors import PeError
from pe_ros import middleware

# Not the user's own temporary folder: every user of this host must see the same locks.
_LOCKS = Path("/tmp")
_LAST_DOMAIN = 232
_GAZEBO_PORTS = 6900  # two for each domain, just below those of ROS
_SPARE_DOMAINS = range(101, 0, -1)  # higher ones use ports that Linux hands out to other programs

_LOOPBACK = {
    "RMW_IMPLEMENTATION": "rmw_fastrtps_cpp",
    "ROS_AUTOMATIC_DISCOVERY_RANGE": "SYSTEM_DEFAULT",  # that is, as the profile says
    "SKIP_DEFAULT_XML_FILE": "1",
    "GZ_IP": "127.0.0.1",
}
_WAYS_OUT = (
    "FASTDDS_",
    "FASTRTPS_",
    "RMW_FASTRTPS_",
    "ROS2_EASY_MODE",
    "ROS_DISCOVERY_SERVER",
    "ROS_LOCALHOST_ONLY",
    "ROS_STATIC_PEERS",
    "ROS_SUPER_CLIENT",
    "GZ_DISCOVERY_",
    "GZ_RELAY",
    "GZ_TRANSPORT_",
    "IGN_",
)


def require_rclpy() -> None:
    if not find_spec("rclpy"):
        raise PeError('This needs rclpy. Source a ROS 2, or install the extra `ros`: pip install ".[ros]".')


def on_loopback(environment: Mapping[str, str], *, shared_memory: bool = True) -> dict[str, str]:
    """`environment`, changed so that neither ROS nor Gazebo can find, or be found by, another host."""
    kept = {key: value for key, value in environment.items() if not key.startswith(_WAYS_OUT)}
    return kept | _LOOPBACK | middleware.profile("loopback" if shared_memory else "loopback_udp")


def in_domain(environment: Mapping[str, str], domain: int) -> dict[str, str]:
    """`environment`, with that ROS domain and a Gazebo partition and discovery ports of its own.

    On its usual ports Gazebo answers any machine that lists this one as a relay, whatever `GZ_IP` says.
    """
    return {
        **environment,
        "ROS_DOMAIN_ID": str(domain),
        "GZ_PARTITION": f"pe-{uuid.uuid4().hex[:8]}",
        "GZ_DISCOVERY_MSG_PORT": str(_GAZEBO_PORTS + 2 * domain),
        "GZ_DISCOVERY_SRV_PORT": str(_GAZEBO_PORTS + 2 * domain + 1),
    }


def joining(environment: Mapping[str, str]) -> str:
    """The start of a shell command that runs a ROS program inside a run's isolation."""
    dropped = [f"--unset={name}" for name in os.environ if name not in environment]
    needed = ("ROS_DOMAIN_ID", *_LOOPBACK, *middleware.profile(""))
    kept = [f"{name}={environment[name]}" for name in needed if name in environment]
    return shlex.join(["env", *dropped, *kept])


def user_domain(environment: Mapping[str, str]) -> int:
    text = environment.get("ROS_DOMAIN_ID", "").strip() or "0"
    if not text.isdecimal() or int(text) > _LAST_DOMAIN:
        raise PeError(f"ROS_DOMAIN_ID is {text!r}; it must be a whole number from 0 to {_LAST_DOMAIN}")
    return int(text)


@contextmanager
def share_domain(domain: int) -> Iterator[None]:
    """Keep simulations out of a ROS domain. The parts of one deployment may all hold it."""
    path = _lock_file(domain)
    # Linux refuses O_CREAT on another user's file in /tmp, even to read it.
    with os.fdopen(os.open(path, os.O_RDONLY if path.exists() else os.O_CREAT, 0o666)) as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            raise PeError(
                f"A simulation on this host holds ROS domain {domain}. End it before you deploy there."
            ) from None
        yield


def _lock_file(domain: int) -> Path:
    return _LOCKS / f"pe-ros-domain-{domain}.lock"


@contextmanager
def claim_domain(wanted: int) -> Iterator[int]:
    """Lock the wanted ROS domain on this host, or else a free one. The lock dies with the process."""
    for domain in (wanted, *_SPARE_DOMAINS):
        lock = FileLock(_lock_file(domain), mode=0o666)
        try:
            lock.acquire(blocking=False)
        except (Timeout, PermissionError):
            continue
        try:
            yield domain
        finally:
            lock.release()
        return
    raise PeError("Every ROS domain on this host is held by another run.")
