"""Fixtures for the tests that start real processes. All their ROS and Gazebo traffic stays on loopback."""

import json
import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
import psutil
import pytest

DEADLINE_S = 120
"""For anything that should take a few seconds. Only a hang reaches it, however loaded the machine."""

# A shell starts a background job with Ctrl-C ignored, which every program started here would inherit.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """One worker runs all that uses ROS, in order, while the other takes the rest."""
    for item in items:
        if "domain" in item.fixturenames or item.path.parent.name in {"bag", "deploy", "ros"}:
            item.add_marker(pytest.mark.xdist_group("ros"))


class Program:
    """A process in a session of its own, whose output goes to files."""

    def __init__(self, arguments, folder, environment):
        folder.mkdir()
        self._stdout, self._stderr = folder / "stdout", folder / "stderr"
        self._descendants = set()
        with self._stdout.open("w") as stdout, self._stderr.open("w") as stderr:
            self.process = subprocess.Popen(
                [str(word) for word in arguments],
                env={**os.environ, **environment},
                cwd=folder.parent,
                stdin=subprocess.DEVNULL,
                stdout=stdout,
                stderr=stderr,
                start_new_session=True,
            )

    @property
    def stdout(self):
        return self._stdout.read_text()

    @property
    def output(self):
        return self.stdout + self._stderr.read_text()

    def descendants(self):
        """Every process seen below this one so far."""
        if self.process.poll() is None:
            with suppress(psutil.NoSuchProcess):
                self._descendants.update(psutil.Process(self.process.pid).children(recursive=True))
        return self._descendants

    def survivors(self):
        alive = []
        for process in self.descendants():
            with suppress(psutil.NoSuchProcess):
                if process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                    alive.append(process)
        return alive

    def wait_until(self, condition):
        deadline = time.monotonic() + DEADLINE_S
        while not condition():
            assert time.monotonic() < deadline, self.output
            time.sleep(0.02)

    def wait_for(self, text):
        self.wait_until(lambda: self.process.poll() is not None or text in self.output)
        assert text in self.output

    def finish(self):
        """The exit status."""
        status = self.process.wait(DEADLINE_S)
        assert "Traceback" not in self.output
        return status

    def result(self):
        assert self.finish() == 0, self.output
        return json.loads(self.stdout)

    def kill(self):
        for process in self.survivors():
            with suppress(psutil.NoSuchProcess):
                process.kill()
        self.process.kill()
        self.process.wait()


@pytest.fixture(scope="session")
def domain():
    """Puts this process, and all that it starts, on loopback in a ROS domain that it holds."""
    from pe_bringup import isolation

    with isolation.claim_domain(60) as number, pytest.MonkeyPatch.context() as patch:
        isolated = isolation.in_domain(isolation.on_loopback(os.environ), number)
        for name in os.environ.keys() - isolated.keys():
            patch.delenv(name)
        for name, value in isolated.items():
            patch.setenv(name, value)
        yield number


@pytest.fixture
def programs():
    """The test's programs. Whatever is left of them afterwards is killed."""
    programs = []
    yield programs
    for program in programs:
        program.kill()


@pytest.fixture
def start(domain, programs, tmp_path):
    """Starts a `Program` in `tmp_path`."""

    def start(*arguments, **environment):
        programs.append(Program(arguments, tmp_path / f"program_{len(programs)}", environment))
        return programs[-1]

    return start


@pytest.fixture
def start_module(start):
    return lambda *arguments, **environment: start(sys.executable, "-m", *arguments, **environment)


@pytest.fixture
def start_pe(start_module):
    return lambda *arguments, **environment: start_module("pe_bringup", *arguments, **environment)


@pytest.fixture
def node(domain):
    from pe_ros.node import open_node

    with open_node("test", "/") as node:
        yield node


@pytest.fixture
def spin(node, programs):
    """Spins the test's node until a condition holds, calling `again` now and then, as discovery is slow."""
    from pe_ros.node import spin_until

    def spin(condition, again=lambda: None):
        deadline = time.monotonic() + DEADLINE_S
        again()
        while not spin_until(node, condition, 0.2):
            assert time.monotonic() < deadline
            assert not [program.output for program in programs if program.process.poll() == 1]
            again()

    return spin


@pytest.fixture
def listen(node):
    """Subscribes the test's node to a topic, and returns the list that its messages join."""

    def listen(topic):
        messages = []
        node.create_subscription(topic.type, topic.name, messages.append, replace(topic, depth=1000).qos)
        return messages

    return listen


@pytest.fixture
def fetch_types():
    """Whether some nodes run Fast DDS's type lookup, which now and then loses a publisher for good."""

    def fetch_types(nodes):
        threads = []
        for node in nodes:
            for name in Path(f"/proc/{node.pid}/task").glob("*/comm"):
                with suppress(OSError):  # the thread has ended
                    threads.append(name.read_text())
        assert any(name.startswith("dds.") for name in threads)
        return any(name.startswith("dds.tls") for name in threads)

    return fetch_types


@pytest.fixture
def linear_policy():
    """Makes a one-layer policy: random weights of this `scale`, and a constant `bias`."""
    from pe_core.policies.policy import Policy

    def make(game, team="pursuer", scale=0.0, bias=(0.0, 0.0), **settings):
        weights = scale * np.random.default_rng(0).normal(size=(1, game.features[team], 2))
        return Policy(
            game,
            team,
            {"net.weight_0": weights.astype("f4"), "net.bias_0": np.array([[bias]], "f4")},
            **settings,
        )

    return make
