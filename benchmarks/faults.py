"""The fault table: how soon every base is sent a zero after each fault, and whether it then stays still.

python benchmarks/faults.py [TRIALS] [PART OF A FAULT'S NAME]...
"""

import math
import os
import random
import signal
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager
from functools import partial
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from circler import OBEYED, ORDER
from fault_rig import FOREIGN_SPEED, TAPPED, Rig
from geometry_msgs.msg import TwistStamped
from sensor_msgs.msg import MultiDOFJointState
from std_msgs.msg import String
from std_srvs.srv import Trigger
from terminal import spare_domain

from pe_core.files import write_atomic
from pe_core.geometry import distance, wall_gap
from pe_core.state import Body
from pe_deploy.signals import Heartbeat
from pe_ros import topics
from pe_ros.node import PeNode, open_node

TARGET_S = 0.3
WATCH_S = 0.2
"""How long the bases are watched while a fault lasts, and again once all is well."""

CAUGHT_SENDING = "SIGSTOP of a watchdog"
"""Frozen within a publish, a process finishes it on waking. That one command must be replaced by a zero."""

START_ATTEMPTS = 20  # a new referee takes a moment to hear every robot
PUSH_M = 0.012  # at each beat, which is too little to be a jump

Fault = Callable[[Rig], AbstractContextManager[float]]
"""Gives the monotonic time at which it began, and is undone on leaving."""


@contextmanager
def key(place: str, keys: bytes, rig: Rig) -> Iterator[float]:
    terminal = rig.terminals[place]
    terminal.family()
    began_s = time.monotonic()
    os.write(terminal.keyboard, keys) if keys else terminal.hang_up()
    yield began_s
    if keys != b" ":
        rig.finish(terminal)


@contextmanager
def send(number: int, place: str, module: str | None, rig: Rig) -> Iterator[float]:
    terminal = rig.terminals[place]
    terminal.family()
    process, began_s = terminal.child(module) if module else terminal.process, time.monotonic()
    process.send_signal(number)
    yield began_s
    if number == signal.SIGSTOP:
        process.resume()
    elif place == "station" or not module:
        rig.finish(terminal)


@contextmanager
def pe_stop(rig: Rig) -> Iterator[float]:
    began_s, terminal = time.monotonic(), rig.pe("stop")
    yield began_s
    status, output = rig.finish(terminal)
    assert status == 0, output


@contextmanager
def stop_service(rig: Rig) -> Iterator[float]:
    began_s, answer = time.monotonic(), rig.clients[topics.STOP].call_async(Trigger.Request())
    yield began_s
    rig.run_until(answer.done)
    assert answer.result().success, answer.result().message


@contextmanager
def tamper(stream: str, change: Callable[[Any], Any], rig: Rig) -> Iterator[float]:
    rig.taps[stream].tamper = change
    yield time.monotonic()
    rig.taps[stream].tamper = None


def drop(_: Any) -> None:
    return None


def add(amount: float, vector: Callable[[Any], Any], message: Any) -> Any:
    vector(message).x += amount
    return message


def repeat(stream: str, rig: Rig) -> AbstractContextManager[float]:
    return tamper(stream, lambda _: rig.taps[stream].last, rig)


@contextmanager
def lose_scans(rig: Rig, *, again: bool = False) -> Iterator[float]:
    """It begins when the first scan that fails was due."""
    due_s, tap = [], rig.taps["scan"]
    tap.tamper = lambda _: due_s.append(time.monotonic()) or (tap.last if again else None)
    rig.run_until(lambda: due_s)
    yield due_s[0]
    tap.tamper = None


@contextmanager
def order(what: str, rig: Rig) -> Iterator[float]:
    write_atomic(rig.folder / ORDER, what)
    rig.run_until((rig.folder / OBEYED).exists)
    yield float((rig.folder / OBEYED).read_text())
    if what == "nan":  # which ends the policy with an error, and so its `pe deploy`
        rig.finish(rig.terminals["cat"])
    (rig.folder / ORDER).unlink()
    (rig.folder / OBEYED).unlink()


@contextmanager
def push(way: Callable[[Rig], complex], arrived: Callable[[Rig, Body], bool], rig: Rig) -> Iterator[float]:
    body = rig.cat.body

    def shove() -> None:
        step = PUSH_M * way(rig) / abs(way(rig))
        body.x, body.y = body.x + step.real, body.y + step.imag

    rig.run_until(lambda: shove() or arrived(rig, body))
    began_s = time.monotonic()
    rig.run_until(lambda: not rig.is_driven("cat") or shove())
    yield began_s


@contextmanager
def start_waiting(fault: Fault, rig: Rig) -> Iterator[float]:
    """A `pe start --wait` is typed before the fault, and afterwards the fleet is made ready for it."""
    terminal = rig.pe("start", "--wait", "60")
    rig.run_until(lambda: f"start_{terminal.process.pid}" in rig.node.get_node_names())
    rig.run_for(random.uniform(0.0, 0.6))  # so that it may have found the referee, or not yet
    with fault(rig) as began_s:
        yield began_s
    rig.stage.carry()
    rig.run_until(lambda: rig.call(topics.PLACED) or terminal.process.poll() == 0)
    status, output = rig.finish(terminal)
    assert status == 0 or "cancelled" in output, output


@contextmanager
def restart(rig: Rig) -> Iterator[float]:
    """Nobody carries the robots back, so the new referee must refuse a start."""
    with key("station", b"\x03", rig) as began_s:
        yield began_s
    rig.launch()
    rig.await_health()
    for _ in range(START_ATTEMPTS):
        status, output = rig.finish(rig.pe("start", "--wait", "1"))
        if status == 0 or "--placed" in output:
            return
    raise TimeoutError(output)


@contextmanager
def intrude(name: str, topic: topics.Topic, message: Any, rig: Rig) -> Iterator[float]:
    """A node of that name publishes at every beat. Once it has ended, the bases must come to rest."""
    node, began_s = PeNode(name, "/"), time.monotonic()
    rig.each_beat = partial(topic.publisher(node).publish, message)
    yield began_s
    rig.each_beat = lambda: None
    node.destroy_node()
    rig.run_until(lambda: not any(base.body.vx or base.body.turn for base in (rig.cat, rig.mouse)))


def _to_mouse(rig: Rig) -> complex:
    return complex(rig.mouse.body.x - rig.cat.body.x, rig.mouse.body.y - rig.cat.body.y)


def _is_out(rig: Rig, body: Body) -> bool:
    return wall_gap(body, rig.fleet.arena.width, rig.fleet.arena.height) < -rig.fleet.game.margin


def _has_caught(rig: Rig, body: Body) -> bool:
    return distance(body, rig.mouse.body) < rig.fleet.game.capture_distance


PROCESSES = {
    "`pe deploy`": ("station", None),
    "the referee": ("station", "pe_env_node.hardware"),
    "`pe deploy --robot`": ("cat", None),
    "a policy": ("cat", "pe_policy_node"),
    "a perception node": ("cat", "pe_policy_node.perception"),
    "a watchdog": ("cat", "pe_policy_node.watchdog"),
    "a guard": ("cat", "pe_policy_node.guard"),
}
POSITIONS = {
    "motion capture": ("mocap", lambda message: message.pose.position),
    "odometry": ("odometry", lambda message: message.pose.pose.position),
}
FAULTS: dict[str, Fault] = {
    "The space bar": partial(key, "station", b" "),
    "The space bar, on a robot": partial(key, "cat", b" "),
    "`pe stop`, from the start of its process": pe_stop,
    "The service `/pe/stop`": stop_service,
    "A capture": partial(push, _to_mouse, _has_caught),
    "Leaving the arena": partial(push, lambda _: -1, _is_out),
    "Ctrl-C": partial(key, "station", b"\x03"),
    "Ctrl-C, on a robot": partial(key, "cat", b"\x03"),
    "A robot's terminal hangs up": partial(key, "cat", b""),
    "SIGTERM to `pe deploy`": partial(send, signal.SIGTERM, "station", None),
    "SIGTERM to `pe deploy --robot`": partial(send, signal.SIGTERM, "cat", None),
    **{f"`kill -9` of {name}": partial(send, signal.SIGKILL, *where) for name, where in PROCESSES.items()},
    **{f"SIGSTOP of {name}": partial(send, signal.SIGSTOP, *where) for name, where in PROCESSES.items()},
    "A policy hangs": partial(order, "hang"),
    "A policy gives NaN": partial(order, "nan"),
    "NaN on `cmd_vel_raw`": partial(tamper, "joystick", partial(add, math.nan, lambda m: m.twist.linear)),
    **{
        f"{what} in {name}": partial(tamper, stream, partial(add, amount, vector))
        for what, amount in (("NaN", math.nan), ("A jump of 0.3 m", 0.3))
        for name, (stream, vector) in POSITIONS.items()
    },
    **{f"No {name}": partial(tamper, stream, drop) for name, (stream, _) in POSITIONS.items()},
    **{f"No {stream}": partial(tamper, stream, drop) for stream in TAPPED},
    **{f"The same {stream} again and again": partial(repeat, stream) for stream in TAPPED},
    "No scan": lose_scans,
    "The same scan again and again": partial(lose_scans, again=True),
    "NaN in tracks": partial(tamper, "tracks", partial(add, math.nan, lambda m: m.transforms[1].translation)),
}
_DRIVE = TwistStamped()
_DRIVE.twist.linear.x = FOREIGN_SPEED
_OLD_BEAT = Heartbeat(fleet="", stamp_s=1.0, armed=True, reason="", referee="old").model_dump_json()
_REPLAYED = {
    "`cmd_vel`": (topics.cmd_vel("mouse"), _DRIVE),
    "`cmd_vel_raw`": (topics.cmd_vel_raw("cat"), _DRIVE),
    "`/cat/tracks`": (topics.tracks("cat"), MultiDOFJointState()),
    "`/pe/heartbeat`": (topics.HEARTBEAT, String(data=_OLD_BEAT)),
}
FAULTS |= {
    **{
        f"{name}, with a start waiting": partial(start_waiting, FAULTS[name])
        for name in (
            "The space bar",
            "The space bar, on a robot",
            "The service `/pe/stop`",
            "NaN in odometry",
        )
    },
    "Ctrl-C, a restart and `pe start`": restart,
    **{f"A bag plays {name}": partial(intrude, "rosbag2_player", *each) for name, each in _REPLAYED.items()},
    "An allowed joystick is used": partial(intrude, "joystick", topics.cmd_vel("mouse"), _DRIVE),
}


class Trial(NamedTuple):
    """`zero_s` runs from the fault to the last base's first zero. `held` is whether only zeros followed."""

    zero_s: float
    held: bool
    reasons: str


def try_fault(rig: Rig, name: str) -> Trial:
    """Arm, cause the fault, wait for the stop, mend everything, and see that nothing moves."""
    rig.launch(tapped=any(f" {stream}" in name for stream in TAPPED))
    rig.arm()
    time.sleep(random.uniform(0, 0.025))  # so that faults fall anywhere within a beat
    for commands in rig.commands.values():
        del commands[:-1]
    with FAULTS[name](rig) as began_s:
        rig.run_until(lambda: not any(rig.is_driven(robot) for robot in rig.names))
        stopped_s = time.monotonic()
        rig.run_until(lambda: all(sum(c[0] > stopped_s for c in each) > 2 for each in rig.commands.values()))
        rig.run_for(WATCH_S)
        reasons = "; ".join(status.reason for status in rig.statuses.values())
    rig.launch()
    rig.await_health()
    rig.run_for(WATCH_S)
    late = sum(any(c[1:]) for each in rig.commands.values() for c in each if c[0] > stopped_s)
    held = late <= (name == CAUGHT_SENDING) and not any(map(rig.is_driven, rig.names))
    zeros_s = [
        each[1 + max(k for k, c in enumerate(each) if any(c[1:]) and c[0] <= stopped_s)][0]
        for each in rig.commands.values()
    ]
    return Trial(max(zeros_s) - began_s, held, reasons)


def measure(rig: Rig, trials: int, parts: list[str]) -> None:
    print(f"| Fault | Median (ms) | Worst (ms) | Within {TARGET_S} s | Stayed still |\n{'| --- ' * 5}|")
    for name in FAULTS:
        if any(part in name for part in parts or [""]):
            results = [try_fault(rig, name) for _ in range(trials)]
            times_ms = [1e3 * result.zero_s for result in results]
            prompt, held = sum(r.zero_s <= TARGET_S for r in results), sum(r.held for r in results)
            print(
                f"| {name} | {median(times_ms):.0f} | {max(times_ms):.0f} | {prompt} | {held} |", flush=True
            )
            print(
                *(f"{each:.0f}" for each in times_ms),
                Counter(result.reasons for result in results),
                file=sys.stderr,
            )


if __name__ == "__main__":
    with (
        spare_domain(),
        TemporaryDirectory(prefix="pe-faults-") as folder,
        open_node("bases", "/") as node,
        closing(Rig(node, Path(folder))) as rig,
    ):
        measure(rig, int(sys.argv[1]) if sys.argv[1:] else 20, sys.argv[2:])
