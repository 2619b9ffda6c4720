"""Scores players in the batched simulator."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from pe_core.errors import PeError
from pe_core.game import Game
from pe_core.play.match import has_fixed_start
from pe_core.play.scores import Scores
from pe_core.policies import provenance
from pe_core.policies.actor import Controller
from pe_core.policies.players import (
    Player,
    Script,
    ladder,
    load_player,
    missing_rungs,
    opponents_met,
    own_team,
)
from pe_core.sim.env import Env
from pe_core.state import Array

MAX_EPISODES = 10_000_000
ROBOTS_PER_BATCH = 2048
LISTED_FAILURES = 10


def env_for(game: Game, episodes: int, seed: int, backend: str = "cpu") -> Env:
    """A simulator of exactly episodes 0 to `episodes - 1` of the seed."""
    if not 1 <= episodes <= MAX_EPISODES:
        raise PeError(f"The number of episodes must be from 1 to {MAX_EPISODES}, not {episodes}.")
    return Env(
        game,
        min(episodes, ROBOTS_PER_BATCH // game.robots),
        seed,
        episodes=episodes,
        reuse=True,
        backend=backend,
    )


def play_episodes(
    game: Game, players: Mapping[str, Player], episodes: int, seed: int, *, rival: bool = False
) -> Scores:
    """Play exactly episodes 0 to `episodes - 1` of the seed. Success is the first team's, or its rival's."""
    return play_all(env_for(game, episodes, seed), players, rival=rival)


def play_all(env: Env, players: Mapping[str, Player], *, rival: bool = False) -> Scores:
    """As `play_episodes`, in a simulator from `env_for`, which may be used again and again."""
    game, episodes, actors = env.game, env.episode_limit, _seat(env, players)
    measures = np.zeros((episodes, len(game.measures)))
    named = dict(zip(game.measures, measures.T, strict=True))
    scores = Scores(
        np.zeros(episodes, bool), np.zeros(episodes), np.zeros(episodes, int), named, has_fixed_start(game)
    )
    obs, left = env.reset(env.seed), episodes
    while left:
        step = env.step({team: actor.act(obs[team]) for team, actor in actors.items()})
        ended = step.terminated | step.truncated
        for actor in actors.values():
            actor.reset(ended)
        index = step.episode[ended]
        scores.success[index] = (step.rival_success if rival else step.success)[ended]
        measures[index] = step.measures[ended]
        scores.seconds[index] = step.ticks[ended] * game.tick_s
        scores.contacts[index] = step.contacts[ended]
        obs, left = step.obs, left - len(index)
    return scores


def trace(
    game: Game, players: Mapping[str, Player], seed: int = 0, episode: int = 0, team: str | None = None
) -> tuple[Array, bool, float]:
    """One episode of a seed: x, y and yaw by decision and body; whether `team` won; and its seconds."""
    env = Env(game, 1, seed, episodes=episode + 1)
    actors, obs = _seat(env, players), env.reset(seed, episode)
    path = [env.state.bodies[0][["x", "y", "yaw"]].tolist()]
    while True:
        step = env.step({own: actor.act(obs[own]) for own, actor in actors.items()})
        obs = step.obs
        path.append(env.state.bodies[0][["x", "y", "yaw"]].tolist())
        if step.terminated[0] or step.truncated[0]:
            won = step.success if team in {None, game.check_team(None)} else step.rival_success
            return np.array(path), bool(won[0]), float(step.ticks[0] * game.tick_s)


def _seat(env: Env, players: Mapping[str, Player]) -> dict[str, Controller]:
    """Hand the scripts to the simulator, and return the other players."""
    actors = {}
    for team, player in players.items():
        env.script(team, player.name if isinstance(player, Script) else None)
        if not isinstance(player, Script):
            actors[team] = Controller(player, env.num_envs, range(len(env.game.teams[team])))
    return actors


def score(game: Game, team: str, player: Player, opponent: Player | None, episodes: int, seed: int) -> Scores:
    """Play `team` against an opponent."""
    other = game.other_team(team)
    players = {team: player} if other is None or opponent is None else {team: player, other: opponent}
    return play_episodes(game, players, episodes, seed, rival=team != game.check_team(None))


def evaluate(
    game: Game,
    policy: str | None = None,
    opponent: str | None = None,
    *,
    team: str | None = None,
    episodes: int = 1000,
    seed: int = 0,
) -> dict[str, Any]:
    """Score a policy against one opponent, or the whole ladder with the worst rung as the headline.

    `contacts` is the total over all rungs. `missing_rungs` says why a rung could not play, if one could not.
    """
    team = game.check_team(team or own_team(game, policy))
    player, other = load_player(game, team, policy), game.other_team(team)
    opponents: dict[str, Player | None] = {"none": None}
    game.check_opponent(opponent)
    if other is not None:
        names = [opponent] if opponent else ladder(game, other)
        opponents = {name: load_player(game, other, name, opponent=True) for name in names}
    if not opponents:
        raise PeError(f"'{game.name}' has no fixed {other} to play against. Name one with --opponent.")
    rungs, met = dict[str, dict[str, Any]](), opponents_met(game, team, player)
    for name, rung in opponents.items():
        scores = score(game, team, player, rung, episodes, seed)
        rungs[name] = scores.summary() | {
            "trained_against": None if met is None else name in met,
            "first_failures": np.flatnonzero(~scores.success)[:LISTED_FAILURES].tolist(),
        }
    worst = min(rungs, key=lambda name: (rungs[name]["success_rate"], -(rungs[name]["mean_success_s"] or 0)))
    contacts = sum(rung["contacts"] for rung in rungs.values())
    about: dict[str, Any] = {
        "game": game.name,
        "team": team,
        "policy": policy or "learned",
        "opponent": worst,
        "seed": seed,
    }
    about |= provenance.method(getattr(player, "provenance", None))
    missing = missing_rungs(game, other) if other and not opponent else {}
    return {**about, **rungs[worst], "contacts": contacts, "rungs": rungs, "missing_rungs": missing}
