"""Bags of every game, bags as other people's tools write them, and `pe bag` in this process."""

import json
import math
import subprocess
import sys
from contextlib import closing
from functools import cache
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from click.testing import CliRunner
from mcap.reader import make_reader
from rosbags.rosbag2 import CompressionFormat, CompressionMode, StoragePlugin, Writer

from pe_analysis.bag.storage.cdr import typestore
from pe_analysis.bag.writer import BagWriter
from pe_bringup.commands.bag import command
from pe_core import load_game
from pe_core.games.registry import PRESETS

EPOCH_S = 1_700_000_000
EPISODES = 2
RUNS = {
    "pursuit": (["time_limit_s=6", "pose_noise=0.02", "width=3", "height=3"], ["learned", "learned"]),
    "seek": (
        ["time_limit_s=12", "pursuers=2", "evaders=2", "message_loss=0.3", "capture_distance=1.5"],
        ["divide", "still"],
    ),
    "tag": ([], ["learned", "potential"]),
    "shadow": (["time_limit_s=20"], ["learned", "random"]),
    "chase": (
        ["start_spread=0", "start_x=2"],
        [str(Path(__file__).parents[1] / "fixtures/export_v1.onnx"), "flee"],
    ),
    "formation": ([], ["learned"]),
    "escort": (["mask_degrees=2"], ["convoy"]),
}
"""Each game's overrides and players."""


def ros(name, *fields):
    return typestore().types[name.replace("/", "/msg/")](*fields)


class Messages(list):
    """Each is a topic, a log time in seconds, and a message or else a type's name and bytes."""

    def odometry(self, topic, t, x, y=0.0, yaw=0.0, speed=0.0, clock_s=EPOCH_S, **twist):
        pose = ros("geometry_msgs/PoseWithCovariance", self._pose(x, y, yaw), np.zeros(36))
        twist = ros("geometry_msgs/TwistWithCovariance", self._twist(speed, **twist), np.zeros(36))
        header = self._header(clock_s + t, "odom")
        self.append((topic, t, ros("nav_msgs/Odometry", header, "base_link", pose, twist)))

    def pose(self, topic, t, x, y, yaw, frame="world"):
        header = self._header(EPOCH_S + t, frame)
        self.append((topic, t, ros("geometry_msgs/PoseStamped", header, self._pose(x, y, yaw))))

    def tf(self, t, *edges, topic="/tf"):
        """Each edge is a parent, a child, and the child's x, y and yaw."""
        transforms = []
        for parent, child, x, y, yaw in edges:
            place = ros("geometry_msgs/Vector3", x, y, 0.0), self._pose(x, y, yaw).orientation
            header, transform = self._header(EPOCH_S + t, parent), ros("geometry_msgs/Transform", *place)
            transforms.append(ros("geometry_msgs/TransformStamped", header, child, transform))
        self.append((topic, t, ros("tf2_msgs/TFMessage", transforms)))

    def command(self, topic, t, speed, turn=0.0):
        self.append((topic, t, self._twist(speed, turn)))

    def json(self, topic, t, **fields):
        self.append((topic, t, ros("std_msgs/String", json.dumps(fields))))

    def drive(self, home="", seconds=10, speed=0.2):
        """Straight along x, with 20 poses and 10 commands a second."""
        for step in range(20 * seconds + 1):
            self.odometry(f"{home}/odom", step / 20, speed * step / 20, speed=speed)
        for step in range(10 * seconds):
            self.command(f"{home}/cmd_vel", step / 10, speed)

    def write(self, path, storage="MCAP", compression="NONE", version=8):
        writer = Writer(path, version=version, storage_plugin=StoragePlugin[storage])
        writer.set_compression(CompressionMode[compression], CompressionFormat.ZSTD)
        connections = {}
        with writer:
            for topic, t, message in sorted(self, key=lambda entry: entry[1]):
                if isinstance(message, tuple):
                    kind, data = message
                else:
                    kind, data = message.__msgtype__, typestore().serialize_cdr(message, message.__msgtype__)
                if topic not in connections:
                    own = {"msgdef": "uint8 level", "rihs01": "RIHS01_" + "0" * 64}
                    known = {"typestore": typestore()} if kind in typestore().types else own
                    connections[topic] = writer.add_connection(topic, kind, **known)
                writer.write(connections[topic], EPOCH_S * 10**9 + round(t * 1e9), data)
        return path

    def _header(self, seconds, frame):
        stamp = ros("builtin_interfaces/Time", *divmod(round(seconds * 1e6) * 1000, 10**9))
        return ros("std_msgs/Header", stamp, frame)

    def _pose(self, x, y, yaw):
        rotation = ros("geometry_msgs/Quaternion", 0.0, 0.0, math.sin(yaw / 2), math.cos(yaw / 2))
        return ros("geometry_msgs/Pose", ros("geometry_msgs/Point", x, y, 0.0), rotation)

    def _twist(self, speed, turn=0.0, left=0.0):
        vectors = [ros("geometry_msgs/Vector3", *values) for values in ((speed, left, 0.0), (0.0, 0.0, turn))]
        return ros("geometry_msgs/Twist", *vectors)


@pytest.fixture
def messages():
    return Messages()


@pytest.fixture(scope="session")
def run_of(domain, tmp_path_factory):
    """Records a game's run when it is first asked for. That of `seek` also draws a picture."""

    @cache
    def run_of(name):
        (overrides, players), folder = RUNS[name], tmp_path_factory.mktemp("run")
        words = [f"--{option}={spec}" for option, spec in zip(("policy", "opponent"), players, strict=False)]
        words += [*(f"--set={each}" for each in overrides), f"--episodes={EPISODES}", f"--record={name}"]
        words += ["--picture=run.png"] * (name == "seek")
        words = [sys.executable, "-m", "pe_bringup", "run", name, "--sim=builtin", "--patience=100", *words]
        done = subprocess.run(words, cwd=folder, capture_output=True, text=True, timeout=300, check=False)
        assert done.returncode == 0, done.stderr
        game = load_game(name, overrides)
        return SimpleNamespace(game=game, players=players, bag=folder / name, printed=done.stderr)

    return run_of


@pytest.fixture(params=sorted({game.rules for game in PRESETS.values()}))
def run(request, run_of):
    return run_of(request.param)


@pytest.fixture
def recorded():
    """Format 1: `pe run pursuit --sim builtin --policy pure --opponent random --episodes 2 --seed 3`.

    The game has pursuers=2, obstacles=1, width=2, height=2 and time_limit_s=4.
    """
    return Path(__file__).parents[1] / "fixtures/bag_v1"


@pytest.fixture
def rehearsed():
    """Format 1: a rehearsal with `--wheel-delay 0.2 --wheel-gain 0.8`, until tom's policy node was killed."""
    return Path(__file__).parents[1] / "fixtures/bag_v1_floor"


@pytest.fixture
def rewritten():
    def rewritten(bag, path, change):
        """A copy of our bag. `change` takes and gives a message's topic, bytes, log time and publish time."""
        channels = {}
        with next(bag.glob("*.mcap")).open("rb") as file, closing(BagWriter(path)) as copy:
            for schema, channel, m in make_reader(file).iter_messages():
                topic, *message = change(channel.topic, m.data, m.log_time, m.publish_time)
                channels[topic] = channels.get(topic) or copy.add_topic(topic, schema.name)
                copy.write(channels[topic], *message)
        return path

    return rewritten


@pytest.fixture
def pe_bag(tmp_path, monkeypatch):
    """Runs `pe bag` in `tmp_path`, and returns its JSON, or with `text` what it prints."""
    monkeypatch.chdir(tmp_path)

    def run(*words, text=False):
        words = [*map(str, words), *["--json"] * (not text)]
        result = CliRunner().invoke(command, words, catch_exceptions=False, standalone_mode=False)
        return result.output if text else json.loads(result.stdout)

    return run
