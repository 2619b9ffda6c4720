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
from mock_floor import TAPPED, Floor
from std_srvs.srv import Trigger
from terminal import spare_domain

from pe_core.files import write_atomic
from pe_core.geometry import distance, wall_gap
from pe_core.state import Body
from pe_ros import topics
from pe_ros.node import open_node

TARGET_S = 0.3
WATCH_S = 0.2
"""How long the bases are watched while a fault lasts, and again once all is well."""

CAUGHT_SENDING = "SIGSTOP of a watchdog"
"""Frozen within a publish, a process finishes it on waking. That one command must be replaced by a zero."""

PUSH_M = 0.012  # at each beat, which is too little to be a jump

Fault = Callable[[Floor], AbstractContextManager[float]]
"""Gives the monotonic time at which it began, and is undone on leaving."""


@contextmanager
def key(place: str, keys: bytes, floor: Floor) -> Iterator[float]:
    terminal = floor.terminals[place]
    terminal.family()
    began_s = time.monotonic()
    os.write(terminal.keyboard, keys) if keys else terminal.hang_up()
    yield began_s
    if keys != b" ":
        floor.finish(terminal)


@contextmanager
def send(number: int, place: str, module: str | None, floor: Floor) -> Iterator[float]:
    terminal = floor.terminals[place]
    terminal.family()
    process, began_s = terminal.child(module) if module else terminal.process, time.monotonic()
    process.send_signal(number)
    yield began_s
    if number == signal.SIGSTOP:
        process.resume()
    elif place == "station" or not module:
        floor.finish(terminal)


@contextmanager
def pe_stop(floor: Floor) -> Iterator[float]:
    began_s, terminal = time.monotonic(), floor.pe("stop")
    yield began_s
    status, output = floor.finish(terminal)
    assert status == 0, output


@contextmanager
def stop_service(floor: Floor) -> Iterator[float]:
    began_s, answer = time.monotonic(), floor.clients[topics.STOP].call_async(Trigger.Request())
    yield began_s
    floor.run_until(answer.done)
    assert answer.result().success, answer.result().message


@contextmanager
def tamper(stream: str, change: Callable[[Any], Any], floor: Floor) -> Iterator[float]:
    floor.taps[stream].tamper = change
    yield time.monotonic()
    floor.taps[stream].tamper = None


def drop(_: Any) -> None:
    return None


def add(amount: float, vector: Callable[[Any], Any], message: Any) -> Any:
    vector(message).x += amount
    return message


def repeat(stream: str, floor: Floor) -> AbstractContextManager[float]:
    return tamper(stream, lambda _: floor.taps[stream].last, floor)


@contextmanager
def order(what: str, floor: Floor) -> Iterator[float]:
    write_atomic(floor.folder / ORDER, what)
    floor.run_until((floor.folder / OBEYED).exists)
    yield float((floor.folder / OBEYED).read_text())
    if what == "nan":  # which ends the policy with an error, and so its `pe deploy`
        floor.finish(floor.terminals["cat"])
    (floor.folder / ORDER).unlink()
    (floor.folder / OBEYED).unlink()


@contextmanager
def push(
    way: Callable[[Floor], complex], arrived: Callable[[Floor, Body], bool], floor: Floor
) -> Iterator[float]:
    body = floor.cat.body

    def shove() -> None:
        step = PUSH_M * way(floor) / abs(way(floor))
        body.x, body.y = body.x + step.real, body.y + step.imag

    floor.run_until(lambda: shove() or arrived(floor, body))
    began_s = time.monotonic()
    floor.run_until(lambda: not floor.is_driven("cat") or shove())
    yield began_s


def _to_mouse(floor: Floor) -> complex:
    return complex(floor.mouse.body.x - floor.cat.body.x, floor.mouse.body.y - floor.cat.body.y)


def _is_out(floor: Floor, body: Body) -> bool:
    return wall_gap(body, floor.fleet.arena.width, floor.fleet.arena.height) < -floor.fleet.game.margin


def _has_caught(floor: Floor, body: Body) -> bool:
    return distance(body, floor.mouse.body) < floor.fleet.game.capture_distance


PROCESSES = {
    "`pe deploy`": ("station", None),
    "the referee": ("station", "pe_env_node.hardware"),
    "`pe deploy --robot`": ("cat", None),
    "a policy": ("cat", "pe_policy_node"),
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
    "NaN in tracks": partial(tamper, "tracks", partial(add, math.nan, lambda m: m.transforms[1].translation)),
}


class Trial(NamedTuple):
    """`zero_s` runs from the fault to the last base's first zero. `held` is whether only zeros followed."""

    zero_s: float
    held: bool
    reasons: str


def try_fault(floor: Floor, name: str) -> Trial:
    """Arm, cause the fault, wait for the stop, mend everything, and see that nothing moves."""
    floor.launch(tapped=any(stream in name for stream in TAPPED))
    floor.arm()
    time.sleep(random.uniform(0, 0.025))  # so that faults fall anywhere within a beat
    for commands in floor.commands.values():
        del commands[:-1]
    with FAULTS[name](floor) as began_s:
        floor.run_until(lambda: not any(floor.is_driven(robot) for robot in floor.names))
        stopped_s = time.monotonic()
        floor.run_until(
            lambda: all(sum(c[0] > stopped_s for c in each) > 2 for each in floor.commands.values())
        )
        floor.run_for(WATCH_S)
        reasons = "; ".join(status.reason for status in floor.statuses.values())
    floor.launch()
    floor.await_health()
    floor.run_for(WATCH_S)
    late = sum(any(c[1:]) for each in floor.commands.values() for c in each if c[0] > stopped_s)
    held = late <= (name == CAUGHT_SENDING) and not any(map(floor.is_driven, floor.names))
    zeros_s = [
        each[1 + max(k for k, c in enumerate(each) if any(c[1:]) and c[0] <= stopped_s)][0]
        for each in floor.commands.values()
    ]
    return Trial(max(zeros_s) - began_s, held, reasons)


def measure(floor: Floor, trials: int, parts: list[str]) -> None:
    print(f"| Fault | Median (ms) | Worst (ms) | Within {TARGET_S} s | Stayed still |\n{'| --- ' * 5}|")
    for name in FAULTS:
        if any(part in name for part in parts or [""]):
            results = [try_fault(floor, name) for _ in range(trials)]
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
        closing(Floor(node, Path(folder))) as floor,
    ):
        measure(floor, int(sys.argv[1]) if sys.argv[1:] else 20, sys.argv[2:])
