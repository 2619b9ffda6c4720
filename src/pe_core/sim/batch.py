"""One decision in each of many episodes: the loop that `pe_core.sim.compiler` turns into machine code."""

from typing import Any, NamedTuple

from pe_core.game import Game
from pe_core.kernel import kernel
from pe_core.play import steps
from pe_core.sensing.tracks import coast, sense
from pe_core.sim.compiler import as_game
from pe_core.state import RUNNING, Array, Bodies, Drives

IDLE = -1
"""In place of an outcome: the environment is between episodes, or has played its last."""


class Batch(NamedTuple):
    """The state of all environments, which are the first axis of each array."""

    episodes: Array
    bodies: Array
    drives: Array
    minds: Array
    views: Array  # (envs, robots, bodies), or no bodies in a game that sees all
    players: Array  # (envs, robots): a script's number, or EXTERNAL
    actions: Array  # (envs, robots, 2); after a step, the mean of those played, scripts' included


def advance(
    record: Array,
    state: tuple[Array, ...],
    seed: int,
    episode_limit: int,
    obs: Array,
    final_obs: Array,
    terms: Array,
    reward: Array,
    notes: Array,
    report: Array,
    first: int,
    stop: int,
) -> None:
    """Step a range of environments. `report` gets (outcome, episode, ticks, contacts) for each."""
    game = as_game(record[0])
    episodes, all_bodies, all_drives, all_minds, all_views, players, actions = state
    for env in range(first, stop):
        episode, bodies, drives = episodes[env], all_bodies[env], all_drives[env]
        minds, views = all_minds[env], all_views[env]
        _clear(game, terms[env])
        if episode.outcome == RUNNING:
            for tick in range(game.decision_ticks):
                _command(game, bodies, drives, minds, views, players[env], actions[env], tick)
                game.move(bodies, drives)
                steps.end_tick(game, episode, bodies, drives, terms[env])
                _look(game, bodies, drives, views)
                if episode.outcome != RUNNING:
                    break
        _observe(game, bodies, views, final_obs[env])
        if episode.outcome > RUNNING:
            _brake(game, episode, bodies, drives)
        _add_up(game, terms[env], reward[env])
        report[0, env], report[1, env] = episode.outcome, episode.index
        report[2, env], report[3, env] = episode.tick, episode.contacts
        for note in range(notes.shape[1]):
            notes[env, note] = episode.notes[note]

        index = episode.index + len(episodes)
        if episode.outcome != RUNNING and index < episode_limit:
            steps.begin_episode(game, episode, bodies, drives, seed, index)
            for me in range(game.robots):
                steps.clear_mind(minds[me], views[me], me, seed, index)
            _look(game, bodies, drives, views)
            _observe(game, bodies, views, obs[env])
        else:
            episode.outcome = RUNNING if episode.outcome == RUNNING else IDLE
            _copy(game, final_obs[env], obs[env])


@kernel
def _command(
    game: Game,
    bodies: Bodies,
    drives: Drives,
    minds: Array,
    views: Array,
    players: Array,
    actions: Array,
    tick: int,
) -> None:
    """Every robot's command for one tick of a decision."""
    for me in range(game.robots):
        mind = minds[me]
        if tick == 0:
            steps.hold(game, mind, actions[me, 0], actions[me, 1])
            actions[me, 0] = actions[me, 1] = 0.0
        steps.think(game, players[me], bodies if game.sees_all else views[me], me, mind)
        steps.send(game, bodies, drives, me, mind.command_0, mind.command_1)
        actions[me, 0] += (mind.action_0 - actions[me, 0]) / (tick + 1)
        actions[me, 1] += (mind.action_1 - actions[me, 1]) / (tick + 1)


@kernel
def _clear(game: Game, terms: Array) -> None:
    cells = terms.flat
    for cell in range(game.robots * game.term_count):
        cells[cell] = 0.0


@kernel
def _copy(game: Game, obs: Array, into: Array) -> None:
    source, cells = obs.flat, into.flat
    for cell in range(game.robots * game.most_features):
        cells[cell] = source[cell]


@kernel
def _add_up(game: Game, terms: Array, reward: Array) -> None:
    for me in range(game.robots):
        total = 0.0
        for term in range(game.term_count):
            total += terms[me, term]
        reward[me] = total


@kernel
def _look(game: Game, bodies: Bodies, drives: Drives, views: Array) -> None:
    """What the referee's tracks and a pilot's memory do between them."""
    for me in range(game.robots):
        view = views[me]
        for index in range(len(view)):
            if not sense(bodies[index], bodies[me], drives[me], game.reach, view[index]):
                coast(view[index], view[me], game.reach, game.tick_s)


@kernel
def _observe(game: Game, bodies: Bodies, views: Array, out: Array) -> None:
    for me in range(game.robots):
        game.observe(bodies if game.sees_all else views[me], me, out[me])


@kernel
def _brake(game: Game, episode: Any, bodies: Bodies, drives: Drives) -> None:
    ticks = 0
    while not steps.at_rest(game, bodies, drives, ticks):
        for me in range(game.robots):
            steps.send(game, bodies, drives, me, 0.0, 0.0)
        game.move(bodies, drives)
        steps.count_contacts(game, episode, bodies, drives)
        ticks += 1
