"""A user's own game: its terms and parts, its mistakes, and its compiled code on disk."""

import importlib
import os
import subprocess
import sys
import textwrap
from typing import ClassVar

import numpy as np
import pytest

import pe_core
from pe_core import Game, PeError
from pe_core.games.pursuit import Pursuit
from pe_core.geometry import length
from pe_core.jit import compiler, machine_code
from pe_core.play.match import Match
from pe_core.play.pilot import Pilot
from pe_core.policies.user_player import UserPlayer
from pe_core.sim.fingerprint import fingerprint
from pe_core.spaces import Box
from pe_core.state import RUNNING, Body
from pe_core.terms import feature, reward

DOT = """
import math
from typing import ClassVar
from pe_core import Game
from pe_core.kernel import kernel
from pe_core.state import RUNNING, Body
from pe_core.terms import feature

class Dot(Game):
    reward_terms: ClassVar[tuple[str, ...]] = ("pay",)

    def team_sizes(self):
        return {"agent": 2}

    def bodies(self):
        return [Body(), Body()]

    def start(self, episode, bodies, drives):
        pass

    def move(self, bodies, drives):
        pass

    @feature
    def one(self, view, me):
        return 1.0

    def judge(self, episode, bodies, drives, terms):
        terms[0, 0] += 1.0
        return RUNNING
"""


@pytest.fixture
def module(tmp_path, monkeypatch):
    """Writes a module and imports it anew. Compiled code goes to an empty folder."""
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setattr(machine_code, "_loaded", {})
    names = set()

    def module(name, text):
        (tmp_path / f"{name}.py").write_text(textwrap.dedent(text))
        importlib.invalidate_caches()
        sys.modules.pop(name, None)
        names.add(name)
        return importlib.import_module(name)

    module("dot", DOT)
    yield module
    for name in names:
        sys.modules.pop(name, None)


def paid(game):
    return pe_core.make(game).step({"agent": np.zeros((1, 2, 2))}).reward["agent"][0].tolist()


class Centred(Pursuit):
    @feature
    def from_centre(self, view, me):
        return length(view[me].x, view[me].y)

    @reward
    def straying(self, episode, bodies, drives, me):
        return -0.01 * self.from_centre(bodies, me)

    def judge(self, episode, bodies, drives, terms):
        terms[0, self.column.teammate] += 1.0
        return super().judge(episode, bodies, drives, terms)


def test_a_subclass_adds_a_feature_and_a_reward_term_and_calls_its_parent():
    scripts = {"pursuer": "lead", "evader": "potential"}
    parent, env = (
        pe_core.make(game, 3, scripts=scripts, decision_ticks=1) for game in ("pursuit", Centred())
    )
    old, new = parent.step({}), env.step({})
    assert env.game.reward_terms == (*parent.game.reward_terms, "straying")
    assert env.game.layout("evader").names == [*parent.game.layout("evader").names, "from_centre"]
    assert np.array_equal(new.obs["pursuer"][..., :-1], old.obs["pursuer"])
    distances = np.linalg.norm(env.positions[:, :3], axis=-1)
    assert new.obs["pursuer"][..., -1] == pytest.approx(distances)
    assert new.reward["pursuer"] == pytest.approx(
        old.reward["pursuer"] - 0.01 * distances + [1, 0, 0], abs=1e-6
    )


def test_an_edit_to_anything_that_is_compiled_changes_the_rules(module, tmp_path):
    def game(near="1.0", bonus="0.0", helper="0.0"):
        module(
            "consts", f"from pe_core.kernel import kernel\nNEAR = {near}\n@kernel\ndef f(): return {helper}"
        )
        module("mixin", f"class Rule:\n    def bonus(self): return {bonus}")
        return module(
            "mine",
            """
            import consts
            from consts import NEAR
            from dot import Dot
            from mixin import Rule

            class Mine(Rule, Dot):
                def judge(self, episode, bodies, drives, terms):
                    terms[1, 0] += NEAR + self.bonus() + consts.f()
                    return Dot.judge(self, episode, bodies, drives, terms)
            """,
        ).Mine()

    edits = [{}, {"near": "2.0"}, {"bonus": "4.0"}, {"helper": "8.0"}]
    assert len({fingerprint(game(**edit)) for edit in [*edits, {}]}) == len(edits)
    imported = game()
    (tmp_path / "consts.py").write_text("NEAR = 16.0")  # saved between the import and the compilation
    assert paid(imported) == [1.0, 1.0]
    sys.modules["mine"].NEAR = 3.0  # as in a notebook
    assert paid(imported) == [1.0, 3.0]
    assert paid(game(bonus="4.0", helper="8.0")) == [1.0, 13.0]


@pytest.mark.parametrize("harm", ["none", "cut", "flipped", "unwritable"])
def test_a_cache_that_cannot_be_used_means_compiling_again(module, tmp_path, monkeypatch, harm):
    game, compiled = sys.modules["dot"].Dot(), []
    paid(game)
    (file,) = (tmp_path / "cache/pe").iterdir()
    data = file.read_bytes()
    file.write_bytes({"cut": data[:5000], "flipped": data[:5000] + b"\xff" * 8 + data[5008:]}.get(harm, data))
    if harm == "unwritable":
        monkeypatch.setenv("NUMBA_CACHE_DIR", str(file))
    compile_ = compiler.teach
    monkeypatch.setattr(compiler, "teach", lambda *given: compiled.append(1) or compile_(*given))
    machine_code._loaded.clear()
    assert paid(game) == [1.0, 0.0]
    assert bool(compiled) == (harm != "none")


def test_a_game_on_standard_input_may_call_its_parent(tmp_path):
    program = DOT + textwrap.dedent("""
        class Twice(Dot):
            def judge(self, episode, bodies, drives, terms):
                super().judge(episode, bodies, drives, terms)
                return super(Twice, self).judge(episode, bodies, drives, terms)

        import pe_core
        print(pe_core.make(Twice()).step({"agent": [[[0, 0], [0, 0]]]}).reward["agent"].tolist())
        """)
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    done = subprocess.run(
        [sys.executable], input=program, env=environment, capture_output=True, text=True, check=False
    )
    assert done.stdout == "[[2.0, 0.0]]\n", done.stderr


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("terms[0, 1] += 1.0", "IndexError"),
        ("terms[0, 0] += bodies[0].speed", "no attribute 'speed'"),
        ("terms[0, 0] += 1.0 / bodies[0].x", "division by zero"),
        ("terms[0, 0] += self.wdith", "wdith"),
        ("terms[0, 0] += sum([body.x for body in bodies])", "cannot be compiled"),
        ("terms[0, 0] += self.wdith if episode.tick > 10**6 else 0.0", "cannot be compiled.*wdith"),
        ("terms[0, int(episode.index > 0)] += 1.0", "IndexError"),  # only after the first check has passed
    ],
)
def test_a_mistake_gets_a_short_error_that_names_its_line(module, line, cause):
    text = f"from dot import *\nclass Mine(Dot):\n def judge(self, episode, bodies, drives, terms):\n  {line}"
    game = module("mine", text + "\n  return RUNNING").Mine(time_limit_s=3600)
    with pytest.raises(PeError, match=cause) as raised:
        pe_core.make(game, 2).step({"agent": np.zeros((2, 2, 2))})
    assert "mine.py, line 4" in str(raised.value)
    assert len(str(raised.value).splitlines()) <= 3


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("action_size = 3", "action_space = Box"),
        ("disc_actions: ClassVar[bool] = True", "Disc"),
        ("walled: bool = False", "Arena"),
        ("sees_all = False", "Sensor"),
        ("def judge(self, *given): pass", "must return RUNNING"),
        ("def one(self, view, me): return math.inf", "'one' a value that is not finite"),
        ("def bodies(self): return bodys", "line 3.*bodys"),
        ("move = Game.move", "must define `move`"),
    ],
)
def test_a_game_that_cannot_work_is_told_what_to_do(module, body, cause):
    with pytest.raises(PeError, match=cause):
        pe_core.make(module("mine", f"from dot import *\nclass Mine(Dot):\n  {body}").Mine())


class Holonomic(Game):
    """Its names are another game's: `room` a method with other parameters, and `aim` a field."""

    action_space: ClassVar = Box(4)
    aim: float = 10.0

    def team_sizes(self):
        return {"agent": 1}

    def bodies(self):
        return [Body()]

    @feature
    def room(self, view, me):
        return view[me].x + self.aim * view[me].y + 100 * view[me].yaw

    def start(self, episode, bodies, drives):
        bodies[0].x = bodies[0].y = bodies[0].yaw = 0.0

    def command(self, view, me, mind):
        return mind.action[0], mind.action[1], mind.action[2] + mind.action[3]

    def move(self, bodies, drives):
        bodies[0].x, bodies[0].y, bodies[0].yaw = (
            drives[0].command_0,
            drives[0].command_1,
            drives[0].command_2,
        )

    def judge(self, episode, bodies, drives, terms):
        return RUNNING


class Steady:
    def __init__(self, game, team):
        pass

    def act(self, obs):
        return np.broadcast_to([0.5, 0.25, 0.125, 1.0], (*obs.shape[:2], 4))


def test_every_number_of_an_action_arrives_in_the_simulator_and_through_a_pilot(monkeypatch):
    game, _ = pe_core.load_game(Holonomic()), pe_core.make("formation")
    assert pe_core.make(game).step({"agent": Steady(game, "").act(np.zeros((1, 1)))}).obs["agent"] == 115.5
    monkeypatch.setitem(sys.modules, "own", sys.modules[__name__])
    match, pilot = Match(game, 0), Pilot(game, 0, UserPlayer(game, "agent", "own:Steady"))
    match.begin(0)
    match.step([pilot.step(match.all_tracks()[0])[0]])
    assert game.room(match.bodies, 0) == 115.5
