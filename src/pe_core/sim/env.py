"""The batched simulator: many episodes of one game, stepped together in compiled code."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from pe_core.dice import MAX_SEED
from pe_core.errors import PeError, blaming_the_user, unknown
from pe_core.game import Game
from pe_core.games.registry import load_game
from pe_core.jit.records import records
from pe_core.play.steps import EXTERNAL
from pe_core.policies.actor import checked_actions
from pe_core.sim import batch
from pe_core.sim.backend import Backend, backend_named
from pe_core.sim.interpreter import Interpreter
from pe_core.state import FAILURE, SUCCESS, TIMEOUT, Array, Episode

MAX_STATE_BYTES = 4 * 2**30
ENDLESS = 2**62
CHECKED_ROBOT_TICKS = 2000


@dataclass(frozen=True)
class Step:
    """The result of one decision. Mappings are by team; the first axis is always the environment."""

    obs: dict[str, Array]
    """(envs, agents, features). Where an episode has ended, this is the next one's start."""
    final_obs: dict[str, Array]
    """As `obs`, but before any restart."""
    reward: dict[str, Array]
    """(envs, agents)."""
    terms: dict[str, Array]
    """(envs, agents, terms): the parts of the reward, named by `game.reward_terms`."""
    terminated: Array
    truncated: Array
    success: Array
    rival_success: Array
    """The second team's: any other end, unless the game has draws."""
    measures: Array
    """(envs, measures) so far, named by `game.measures`."""
    episode: Array
    """The index of the episode that was stepped."""
    ticks: Array
    """Its length so far."""
    contacts: Array
    """Its contacts so far."""
    true_obs: dict[str, Array] = field(default_factory=dict)
    """In a privileged `Env`, as `obs`, but of the true bodies: no range, noise or loss. For critics alone."""
    final_true_obs: dict[str, Array] = field(default_factory=dict)


class Env:
    """Environment `i` plays episodes `i`, `i + num_envs`, and so on, of its seed."""

    def __init__(
        self,
        game: Game,
        num_envs: int = 1,
        seed: int = 0,
        *,
        episodes: int = ENDLESS,
        reuse: bool = False,
        privileged: bool = False,
        backend: str | type[Backend] = "cpu",
    ) -> None:
        """Only the first `episodes` are played. With `reuse`, each step overwrites the last one's arrays.

        If `privileged`, steps also hold what each robot would observe of the true bodies.
        """
        with blaming_the_user(f"The game '{game.name}' failed"):
            bodies, features = records(game.bodies()), game.most_features
        seen = records(list(game.blank_view().values()))[: 0 if game.sensor.exact else None]
        drives, minds = (records([each] * game.robots) for each in (game.drive(), game.mind()))
        each = (
            (game.robots + 1) * (seen.nbytes + 16 * features) + bodies.nbytes + drives.nbytes + minds.nbytes
        )
        each += 4 * game.robots * game.memory_size
        if not 1 <= num_envs <= MAX_STATE_BYTES // each:
            raise PeError(
                f"num_envs must be from 1 to {MAX_STATE_BYTES // each} for this game, not {num_envs}."
            )
        self.game, self.num_envs = game, num_envs
        self.state = batch.Batch(
            episodes=np.tile(records([Episode()]), num_envs),
            bodies=np.tile(bodies, (num_envs, 1)),
            drives=np.tile(drives, (num_envs, 1)),
            minds=np.tile(minds, (num_envs, 1)),
            views=np.tile(seen, (num_envs, game.robots + 1, 1)),
            players=np.full((num_envs, game.robots), EXTERNAL),
            actions=np.zeros((num_envs, game.robots, game.action_space.size), np.float32),
            memories=np.zeros((num_envs, game.robots, game.memory_size), np.float32),
        )
        self._slices = {team: slice(members.start, members.stop) for team, members in game.teams.items()}
        self.episode_limit, self._reuse, self._privileged = episodes, reuse, privileged
        self._results = self._new_results()
        backend = backend_named(backend) if isinstance(backend, str) else backend
        self._open = partial(
            backend, state=self.state, results=self._results, check=partial(check_rules, game)
        )
        self._seeded: Any = None
        self.reset(seed)
        self._begun = False  # so that the caller's first reset gives these same episodes

    def script(self, team: str, name: str | None, envs: Any = slice(None)) -> None:
        """Let a scripted player play `team`, in all or some environments. `None` takes it back."""
        scripts = self.game.scripts.get(self.game.check_team(team), ())
        if name is not None and name not in scripts:
            raise unknown(f"scripted {team}", name, scripts)
        self.state.players[envs, self._slices[team]] = EXTERNAL if name is None else scripts.index(name)

    def reset(self, seed: int | None = None, first: int = 0) -> dict[str, Array]:
        """Start the episodes of `seed` from `first`, or with none the next. Returns observations by team."""
        if seed is not None:
            if not 0 <= seed <= MAX_SEED:
                raise PeError(f"The seed must be from 0 to {MAX_SEED}, not {seed}.")
            self.seed, seeded = int(seed), self.game.for_seed(int(seed))
            if seeded is not self._seeded:
                self._seeded, self._backend = seeded, self._open(seeded)
        if seed is not None or not self._begun:
            self.state.episodes["index"] = np.arange(first - self.num_envs, first)
        self.state.episodes["outcome"] = batch.IDLE
        self._begun = True
        start = self._run()
        self.true_obs = start.true_obs
        return start.obs

    def step(self, actions: Mapping[str, Array]) -> Step:
        """Play one decision, given (envs, agents, action size) for each team that is not scripted."""
        space, self._begun = self.game.action_space, True
        for team in actions.keys() - self._slices.keys():
            raise unknown("team", team, self._slices)
        for team, members in self._slices.items():
            if team in actions:
                shape = (self.num_envs, members.stop - members.start, space.size)
                checked = checked_actions(actions[team], shape, team, space)
                _assign(self.state.actions[:, members], checked)
            elif self.state.players[:, members.start].min() == EXTERNAL:
                raise PeError(f"There are no actions for the {team} team, and no script plays it.")
        return self._run()

    def last_actions(self, team: str) -> Array:
        """The actions of the last step. A script's is its mean over the step's ticks."""
        return self.state.actions[:, self._slices[team]].copy()

    def state_dict(self) -> dict[str, Array]:
        """A copy of every environment's state, as plain arrays named such as `bodies.x`."""
        self._backend.pull()
        return {name: array.copy() for name, array in _leaves(self.state._asdict())}

    def load_state_dict(self, saved: Mapping[str, Array]) -> None:
        """Take up what `state_dict` gave. What `saved` lacks stays as it is."""
        self._backend.pull()
        for name, array in _leaves(self.state._asdict()):
            if name in saved:
                array[...] = saved[name]
        self._backend.push()

    @property
    def _bodies(self) -> Array:
        self._backend.pull()
        return self.state.bodies

    @property
    def positions(self) -> Array:
        """(envs, agents, 2), in the arena frame."""
        return _pairs(self._bodies[:, : self.game.robots], "x", "y")

    @property
    def velocities(self) -> Array:
        """(envs, agents, 2), in the arena frame."""
        return _pairs(self._bodies[:, : self.game.robots], "vx", "vy")

    @property
    def headings(self) -> Array:
        """(envs, agents), in radians."""
        return self._bodies["yaw"][:, : self.game.robots].copy()

    @property
    def obstacles(self) -> Array:
        """(envs, obstacles, 2), their centres."""
        return _pairs(self._bodies[:, self.game.robots :], "x", "y")

    def _new_results(self) -> batch.Results:
        game, agents = self.game, (self.num_envs, self.game.robots)
        # As several blocks, malloc would give them back to the system at each step, which halves the speed.
        obs = (2, 1 + (self._privileged and not game.sensor.exact), *agents, game.most_features)
        shapes = obs, (*agents, game.term_count), agents, (self.num_envs, len(game.measures))
        arrays = [np.empty(shape, np.float32) for shape in shapes]
        return batch.Results._make([*arrays, np.empty((4, self.num_envs), np.int64)])

    def _run(self) -> Step:
        obs, terms, reward, measures, report = results = self._results if self._reuse else self._new_results()
        self._seeded.prepare(self.state.episodes["index"], self.episode_limit)
        self._backend.step(results, self.seed, self.episode_limit)
        teams, features, outcome = self._slices.items(), self.game.features, report[0]
        observed = [
            {team: obs[when, truth, :, members, : features[team]] for team, members in teams}
            for truth in (0, -1)[: 1 + self._privileged]
            for when in range(2)
        ]
        success = outcome == SUCCESS
        return Step(
            observed[0],
            observed[1],
            {team: reward[:, members] for team, members in teams},
            {team: terms[:, members] for team, members in teams},
            success | (outcome == FAILURE),
            outcome == TIMEOUT,
            success,
            self.game.wins(next(reversed(self._slices)), outcome),
            measures,
            *report[1:],
            *observed[2:],
        )


def check_rules(game: Game) -> None:
    """Play a user's game for a moment uncompiled, with every script, so that a mistake names its line."""
    if type(game).__module__.startswith("pe_core."):
        return
    env = Env(game, 1 + max(map(len, game.scripts.values()), default=0), backend=Interpreter)
    for team, scripts in game.scripts.items():
        for at, name in enumerate(scripts):
            env.script(team, name, at)
    random, space = np.random.default_rng(0), game.action_space
    draw: Any = partial(random.integers, space.choices) if space.choices else partial(random.uniform, -1, 1)
    for _ in range(1 + CHECKED_ROBOT_TICKS // (game.robots * game.decision_ticks * env.num_envs)):
        step = env.step({team: draw(size=env.last_actions(team).shape) for team in game.teams})
        for team in game.teams:
            for names, values in ((game.layout(team).names, step.final_obs), (game.reward_terms, step.terms)):
                for at in np.flatnonzero(~np.isfinite(values[team]).all((0, 1))).tolist():
                    raise PeError(
                        f"The rules of '{game.name}' give '{names[at]}' a value that is not finite."
                    )


def make(
    game: str | Path | Game,
    num_envs: int = 1,
    seed: int = 0,
    *,
    scripts: Mapping[str, str] | None = None,
    reuse: bool = False,
    **fields: Any,
) -> Env:
    """A batched simulator. `scripts` maps teams to scripted players; other keywords override game fields."""
    env = Env(load_game(game, **fields), num_envs, seed, reuse=reuse)
    for team, name in (scripts or {}).items():
        env.script(team, name)
    return env


def _assign(target: Array, source: Array) -> None:
    """NumPy starts a loop for each short row that it copies. So a whole row goes as one item, if it can."""
    if target[0].flags.c_contiguous and source.flags.c_contiguous:
        row = np.dtype((np.void, source[0].nbytes))
        target, source = (part.reshape(len(part), -1).view(row) for part in (target, source))
    target[...] = source


def _leaves(arrays: Mapping[str, Array]) -> Iterator[tuple[str, Array]]:
    for name, array in arrays.items():
        if array.dtype.names:
            yield from _leaves({f"{name}.{field}": array[field] for field in array.dtype.names})
        else:
            yield name, array


def _pairs(bodies: Array, x: str, y: str) -> Array:
    return np.stack([bodies[x], bodies[y]], axis=-1)
