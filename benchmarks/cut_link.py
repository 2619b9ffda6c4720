"""How soon robots stop when a link is cut. The station and each robot has a network namespace of its own.

python benchmarks/cut_link.py [TRIALS]

It needs `ip`, `unshare` and `nsenter`, and user namespaces. The namespaces have no way out of this machine.
"""

import random
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import NamedTuple

from terminal import PATIENCE_S, PE, Terminal, spare_domain

FLEET = """
arena: {width: 6.0, height: 4.0}
rules: {time_limit_s: 3600}
robots:
  - {name: cat, team: pursuer, profile: turtlebot3_burger, start: {x: -2, y: 0}, pose_source: mocap,
     policy: "circler:Circler", cmd_vel_type: Twist}
  - {name: mouse, team: evader, profile: create3, start: {x: 2, y: 0}, pose_source: mocap,
     policy: "circler:Circler"}
"""
ROBOTS = ("cat", "mouse")
NEW_HOST = (
    "--net",
    "--mount",
    "sh",
    "-c",
    "mount -t tmpfs none /dev/shm && ip link set lo up && echo && cat",
)
_LOOPBACK_ONLY = ("-u", "FASTDDS_DEFAULT_PROFILES_FILE", "-u", "FASTRTPS_DEFAULT_PROFILES_FILE")
_WATCH_S = 0.5

CUTS = {
    "A Burger's link goes silent": ("cat", "station", "link set cat master void", "link set cat master air"),
    "A Burger's interface goes down": ("cat", "cat", "link set wlan down", "link set wlan up"),
    "A Burger loses its address": ("cat", "cat", "addr flush dev wlan", "addr add 192.0.2.2/24 dev wlan"),
    "A Create 3's link goes silent": (
        "mouse",
        "station",
        "link set mouse master void",
        "link set mouse master air",
    ),
}
"""The robot that is cut off, the host on which `ip` does that, and its words to cut and to mend."""


class Beat(NamedTuple):
    """A line of `logged_base`."""

    time_s: float
    command: float
    speed: float


class Lab:
    """A station with a bridge, and the robots on it. Each runs its base, and the Burger its own nodes too."""

    def __init__(self, folder: Path, extra_yaml: str = "") -> None:
        (folder / "lab.yaml").write_text(FLEET + extra_yaml)
        self._folder = folder
        self._hosts: dict[str, subprocess.Popen[bytes]] = {}
        self._terminals: list[Terminal] = []
        self._bases: dict[str, Terminal] = {}

    def build(self) -> None:
        self._add_host("station", "unshare", "--map-root-user")
        self.ip(
            "station",
            "link add air up address 02:00:00:00:00:01 type bridge mcast_snooping 0",
            "addr add 192.0.2.1/24 dev air",
            "link add void type bridge",  # which is down. A port on no bridge would still reach the station
        )
        for number, name in enumerate(ROBOTS, 2):
            self._add_host(name, *self._on("station"), "unshare")
            pair = f"link add {name} up master air type veth peer name wlan netns {self._hosts[name].pid}"
            self.ip("station", pair)
            self.ip(name, f"addr add 192.0.2.{number}/24 dev wlan", "link set wlan up")
            self._bases[name] = self.run(name, "logged_base", "lab.yaml", name)
        self.station = self.run("station", PE, "deploy", "lab.yaml")

    def ip(self, host: str, *lines: str) -> None:
        subprocess.run([*self._on(host), "ip", "-batch", "-"], input="\n".join(lines), text=True, check=True)

    def run(self, host: str, *words: str) -> Terminal:
        self._terminals.append(Terminal(self._folder, *words, via=[*self._on(host), "env", *_LOOPBACK_ONLY]))
        return self._terminals[-1]

    def pe(self, *words: str) -> tuple[int, str]:
        """Run a command on the station, to its end."""
        terminal = self.run("station", PE, *words)
        status = terminal.process.wait(2 * PATIENCE_S)
        terminal.hang_up()
        return status, terminal.log.read_text()

    def beats(self, name: str, since_s: float) -> list[Beat]:
        lines = self._bases[name].log.read_text().split("\n")[-2000:-1]
        beats = [Beat(*map(float, line.split()[1:])) for line in lines if line.startswith("beat")]
        return [beat for beat in beats if beat.time_s > since_s]

    def wait_until(self, done: Callable[[], object]) -> None:
        deadline = time.monotonic() + PATIENCE_S
        while not done():
            if time.monotonic() > deadline:
                raise TimeoutError("\n".join(each.log.read_text()[-1000:] for each in self._terminals))
            time.sleep(0.2)

    def close(self) -> None:
        for terminal in self._terminals:
            terminal.close()
        for host in self._hosts.values():
            host.communicate()

    def _add_host(self, name: str, *words: str) -> None:
        """A host lasts until its input is closed. It prints a line once its namespaces are ready."""
        host = subprocess.Popen([*words, *NEW_HOST], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        if not host.stdout.readline():
            raise PermissionError("This machine does not let a user make network namespaces.")
        self._hosts[name] = host

    def _on(self, host: str) -> list[str]:
        spaces = "--user", "--net", "--mount", "--preserve-credentials"
        return ["nsenter", f"--target={self._hosts[host].pid}", *spaces, f"--wd={self._folder}"]


class Trial(NamedTuple):
    """Times run from the cut. `zero_s` is the last zero to reach a base that anything can still reach."""

    zero_s: float
    rest_s: float
    stop_failed: bool
    held: bool


def try_cut(lab: Lab, name: str) -> Trial:
    """Arm, cut, see that `pe stop` names the lost robot, mend the link, and see that nothing moves."""
    lost, host, cut, mend = CUTS[name]
    status, output = lab.pe("start", "--wait", str(PATIENCE_S))
    assert status == 0, output
    armed_s = time.monotonic()
    lab.wait_until(lambda: all(any(beat.speed > 0.05 for beat in lab.beats(r, armed_s)) for r in ROBOTS))
    time.sleep(random.uniform(0.2, 0.225))
    cut_s = time.monotonic()
    lab.ip(host, cut)
    assert all(lab.beats(robot, armed_s)[-1].speed for robot in ROBOTS)
    lab.wait_until(lambda: not any(lab.beats(robot, armed_s)[-1].speed for robot in ROBOTS))
    still_s = time.monotonic()
    status, output = lab.pe("stop")
    stop_failed = status != 0 and f"confirmed by {lost}" in output
    lab.ip(host, mend)
    lab.wait_until(lambda: lab.pe("stop")[0] == 0)
    time.sleep(_WATCH_S)
    reached = [robot for robot in ROBOTS if robot == "cat" or robot != lost]
    return Trial(
        max(next(beat.time_s for beat in lab.beats(r, cut_s) if not beat.command) for r in reached) - cut_s,
        max(next(beat.time_s for beat in lab.beats(r, cut_s) if not beat.speed) for r in ROBOTS) - cut_s,
        stop_failed,
        not any(beat.speed for robot in ROBOTS for beat in lab.beats(robot, still_s)),
    )


def measure(lab: Lab, trials: int) -> None:
    print("| Cut | Zero, median (ms) | Worst (ms) | At rest, worst (ms) | `pe stop` failed | Stayed still |")
    print(f"{'| --- ' * 6}|")
    for name in CUTS:
        zeros_s, rests_s, failed, held = zip(*(try_cut(lab, name) for _ in range(trials)), strict=True)
        times = " | ".join(f"{1e3 * each:.0f}" for each in (median(zeros_s), max(zeros_s), max(rests_s)))
        print(f"| {name} | {times} | {sum(failed)} | {sum(held)} |", flush=True)


if __name__ == "__main__":
    with spare_domain(), TemporaryDirectory(prefix="pe-cut-") as folder, closing(Lab(Path(folder))) as lab:
        lab.build()
        lab.run("cat", PE, "deploy", "lab.yaml", "--robot", "cat")
        measure(lab, int(sys.argv[1]) if sys.argv[1:] else 20)
