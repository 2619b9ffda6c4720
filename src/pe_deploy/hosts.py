"""Whether a base that never stops by itself would still get its zero with the network gone."""

from collections.abc import Iterator, Mapping, Sequence

from pe_deploy.fleet import Fleet
from pe_deploy.spec import Robot

_FAST_DDS = bytes([1, 15])  # how its endpoints' ids begin. The next two bytes tell the host.


def check_last_zero(
    fleet: Fleet, robot: Robot, drivers: Sequence[bytes], senders: Mapping[bytes, str]
) -> Iterator[str]:
    """What is in the way, given the ids of its driver's endpoints, and those of the nodes that send the zero.

    Fast DDS reaches its own host over loopback. Cyclone DDS uses the network interface's address even for
    that, and so delivers nothing once the address is gone.
    """
    if robot.base.stops_after_s is not None:
        return
    cause = "its base never stops by itself, and its"
    for gid, name in {**dict.fromkeys(drivers, "driver"), **senders}.items():
        if not gid.startswith(_FAST_DDS):
            yield (
                f"{cause} {name} does not use Fast DDS, so a zero may not arrive once the network is gone."
                " Set RMW_IMPLEMENTATION=rmw_fastrtps_cpp for the driver and for pe"
            )
            return
        if any(gid[:4] != driver[:4] for driver in drivers) and gid in senders:
            yield (
                f"{cause} {name} is on another machine. Run `pe deploy {fleet.path.name} --robot"
                f" {robot.name}` on the robot. If you did, restart both it and the driver"
            )
