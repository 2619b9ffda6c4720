"""The compiled simulator, plain Python, the nodes' logic and transitions all see and do the same."""

import sys

import numpy as np
import pytest

import pe_core
from pe_core.games.registry import PRESETS
from pe_core.play.joiner import Joiner
from pe_core.play.match import Match
from pe_core.play.pilot import Pilot
from pe_core.sim.env import Env
from pe_core.sim.evaluation import play_episodes
from pe_core.sim.interpreter import Interpreter
from pe_core.state import SUCCESS, TIMEOUT

FLAWED = {"vary": True, "sensing_range": 1.5, "track_loss": 0.2}
GAMES = pytest.mark.parametrize(
    ("name", "fields"), [*((name, {}) for name in PRESETS), ("pursuit", FLAWED)], ids=str
)


def short(name, decisions, **fields):
    game = pe_core.load_game(name, **fields)
    return game.replace(time_limit_s=decisions * game.decision_ticks * game.tick_s)


def play(match, pilots, episode):
    """As the nodes do. Returns the episode's transitions."""
    joiner, joined = Joiner(match.game), []
    match.begin(episode)
    for pilot in pilots:
        pilot.begin(episode)
    while match.running:
        joiner.sensed(episode, tracks := match.all_tracks())
        commands, decisions = zip(*map(Pilot.step, pilots, tracks), strict=True)
        joined += [joiner.decided(episode, decisions)] if decisions[0] else []
        joiner.rewarded(match.step(commands))
    joiner.sensed(episode, match.all_tracks())
    return [*joined[1:], joiner.ended(match.episode.outcome)]


def seated(game, specs):
    players = {team: pe_core.load_player(game, team, spec) for team, spec in specs.items()}
    return players, [Pilot(game, robot, players[game.team_of(robot)], seed=3) for robot in range(game.robots)]


@GAMES
def test_compiled_and_uncompiled_rules_give_the_same_steps(name, fields):
    game = short(name, 12, **fields)
    envs = [Env(game, 5, 1, backend=backend, privileged=True) for backend in ("cpu", Interpreter)]
    for env in envs:
        for team, scripts in game.scripts.items():
            for at, script in enumerate(scripts):
                env.script(team, script, at)
    random, choices = np.random.default_rng(0), game.action_space.choices
    for _ in range(15):
        shapes = {team: envs[0].last_actions(team).shape for team in game.teams}
        actions = {
            t: random.integers(choices, size=s) if choices else random.normal(size=s)
            for t, s in shapes.items()
        }
        compiled, plain = (env.step(actions) for env in envs)
        assert np.array_equal(compiled.ticks, plain.ticks)
        for part in ("obs", "final_obs", "true_obs", "terms"):
            for team in game.teams:
                assert getattr(compiled, part)[team] == pytest.approx(getattr(plain, part)[team], abs=1e-4)


@GAMES
def test_transitions_hold_what_the_simulator_gives(name, fields):
    game = short(name, 10, **fields)
    scripts = {team: names[-1] for team, names in game.scripts.items()}
    env, (_, pilots) = pe_core.make(game, seed=3, scripts=scripts), seated(game, scripts)
    for episode in range(2):
        for transition in play(Match(game, 3), pilots, episode):
            step = env.step({})
            for team in game.teams:
                assert transition.next_obs[team] == pytest.approx(step.final_obs[team][0], abs=1e-4)
                assert transition.terms[team] == pytest.approx(step.terms[team][0], abs=1e-4)
        assert step.terminated[0] or step.truncated[0]


def test_a_time_out_does_not_show_an_evader_that_no_pursuer_sensed():
    game = short("pursuit", 2, sensing_range=0.6)
    last = play(Match(game, 3), seated(game, {"pursuer": "pure", "evader": "random"})[1], 0)[-1]
    present = game.layout("pursuer").names.index("opponent_0.present")
    assert (last.outcome, last.next_obs["pursuer"][:, present].tolist()) == (TIMEOUT, [0, 0, 0])
    env = Env(game, 1, 3, privileged=True)
    assert env.true_obs["pursuer"][0, :, present].tolist() == [1, 1, 1]


class Relay:
    """Member 0 waits, and the others charge once the episode is as many decisions old as their number."""

    def __init__(self, game, team):
        self.at = game.layout(team).names.index("opponent_0.position.x")
        self.age = 0

    def reset(self, ended):
        self.age = np.where(ended, 0, self.age)

    def act(self, obs):
        assert obs.shape[1] == 1
        self.age += 1
        return (
            100
            * obs[..., self.at : self.at + 2]
            * (self.age > 3 * self.member)[:, None, None]
            * (self.member > 0)
        )


def test_a_users_player_is_the_same_in_the_simulator_and_in_the_nodes(monkeypatch):
    monkeypatch.setitem(sys.modules, "own", sys.modules[__name__])
    monkeypatch.setattr("pe_core.sim.evaluation.ROBOTS_PER_BATCH", 12)  # so that environments restart
    game = pe_core.load_game("tag")
    players, pilots = seated(game, {"pursuer": "own:Relay", "evader": "potential"})
    match, plain = Match(game, 3), []
    for episode in range(12):
        play(match, pilots, episode)
        plain.append((match.episode.outcome == SUCCESS, pytest.approx(match.seconds)))
    scores = play_episodes(game, players, 12, seed=3)
    assert list(zip(scores.success, scores.seconds, strict=True)) == plain
    assert len(set(scores.seconds)) > 3
