"""One decision in one of many environments: the kernel that every back end runs."""

from typing import Any, NamedTuple

from pe_core.game import Game
from pe_core.kernel import kernel
from pe_core.play import steps
from pe_core.sensing.tracks import forget, remember
from pe_core.state import RUNNING, Array, Bodies, Drives

IDLE = -1
"""In place of an outcome: the environment is between episodes, or has played its last."""


class Batch(NamedTuple):
    """The state of all environments, which are the first axis of each array."""

    episodes: Array
    bodies: Array
    drives: Array
    minds: Array
    views: (
        Array  # (envs, robots + 1, bodies), the last being room for tracks; no bodies if the sensor is exact
    )
    players: Array  # (envs, robots): a script's number, or EXTERNAL
    actions: Array  # (envs, robots, action size); after a step, the mean of those played, scripts' included
    memories: Array  # (envs, robots, the game's `memory_size`)


class Results(NamedTuple):
    """What a step writes."""

    obs: Array  # (2, 1 or 2, envs, robots, features): after and before a restart; of the view, and the truth
    terms: Array
    reward: Array
    measures: Array
    report: Array  # (4, envs): outcome, episode, ticks, contacts


@kernel
def advance(game: Game, state: Any, results: Any, seed: int, episode_limit: int, env: int) -> None:
    """Step one environment. `state` is a `Batch`, and `results` are `Results`."""
    episodes, all_bodies, all_drives, all_minds, all_views, players, actions, memories = state
    obs, all_terms, reward, measures, report = results
    episode, bodies, drives, terms = episodes[env], all_bodies[env], all_drives[env], all_terms[env]
    minds, views = all_minds[env], all_views[env]
    _clear(terms, game.robots * game.term_count)
    if episode.outcome == RUNNING:
        for tick in range(game.decision_ticks):
            _command(game, bodies, drives, minds, views, players[env], actions[env], tick)
            game.move(bodies, drives)
            game.localise(bodies, drives)
            steps.end_tick(game, episode, bodies, drives, terms)
            _look(game, episode, bodies, drives, views)
            if episode.outcome != RUNNING:
                break
        _update_minds(game, bodies, views, minds, memories[env])
    _observe(game, bodies, views, minds, obs[1], env)
    if episode.outcome > RUNNING:
        _brake(game, episode, bodies, drives)
    for me in range(game.robots):
        total = 0.0
        for term in range(game.term_count):
            total += terms[me, term]
        reward[env, me] = total
    report[0, env], report[1, env] = episode.outcome, episode.index
    report[2, env], report[3, env] = episode.tick, episode.contacts
    for note in range(measures.shape[1]):
        measures[env, note] = episode.notes[note]

    index = episode.index + len(episodes)
    if episode.outcome != RUNNING and index < episode_limit:
        steps.begin_episode(game, episode, bodies, drives, seed, index)
        for me in range(game.robots):
            steps.clear_mind(minds[me], me, seed, index)
            forget(views[me])
        _look(game, episode, bodies, drives, views)
        _update_minds(game, bodies, views, minds, memories[env])
        _observe(game, bodies, views, minds, obs[0], env)
    else:
        episode.outcome = RUNNING if episode.outcome == RUNNING else IDLE
        _keep(game, obs, env)


@kernel
def _command(
    game: Game,
    bodies: Bodies,
    drives: Drives,
    minds: Any,
    views: Any,
    players: Array,
    actions: Array,
    tick: int,
) -> None:
    """Every robot's command for one tick of a decision."""
    for me in range(game.robots):
        mind = minds[me]
        if tick == 0:
            steps.hold(game, mind, actions[me])
        steps.think(game, players[me], bodies if game.sensor.exact else views[me], me, mind)
        steps.send(game, bodies, drives, me, (mind.command_0, mind.command_1, mind.command_2))
        for k in range(game.action_space.size):
            mean = actions[me, k] if tick else 0.0
            actions[me, k] = mean + (mind.action[k] - mean) / (tick + 1)


@kernel
def _clear(array: Array, size: int) -> None:
    cells = array.flat
    for cell in range(size):
        cells[cell] = 0.0


@kernel
def _keep(game: Game, obs: Array, env: int) -> None:
    """With no restart, the next observation is the one before it."""
    for truth in range(1 if game.sensor.exact else obs.shape[1]):
        source, cells = obs[1, truth, env].flat, obs[0, truth, env].flat
        for cell in range(game.robots * game.most_features):
            cells[cell] = source[cell]


@kernel
def _look(game: Game, episode: Any, bodies: Bodies, drives: Drives, views: Any) -> None:
    """What the referee and each robot's tracker do between them. An exact sensor's view is the bodies."""
    game.report(episode, bodies, drives)
    for me in range(0 if game.sensor.exact else game.robots):
        game.sense(episode, bodies, drives, me, views[game.robots])
        remember(game.sensor, game.tick_s, views[game.robots], views[me], me)


@kernel
def _update_minds(game: Game, bodies: Bodies, views: Any, minds: Any, memories: Array) -> None:
    for me in range(game.robots):
        game.update_mind(bodies if game.sensor.exact else views[me], me, minds[me], memories[me])


@kernel
def _observe(game: Game, bodies: Bodies, views: Any, minds: Any, out: Array, env: int) -> None:
    for truth in range(1 if game.sensor.exact else len(out)):
        _clear(out[truth, env], game.robots * game.most_features)
        for me in range(game.robots):
            own = out[truth, env, me][: game.feature_counts[game.team_number(me)]]
            steps.observe(game, bodies if game.sensor.exact or truth else views[me], me, minds[me], own)


@kernel
def _brake(game: Game, episode: Any, bodies: Bodies, drives: Drives) -> None:
    ticks = 0
    while not steps.at_rest(game, bodies, drives, ticks):
        for me in range(game.robots):
            steps.send(game, bodies, drives, me, (0.0, 0.0, 0.0))
        game.move(bodies, drives)
        steps.count_contacts(game, episode, bodies, drives)
        ticks += 1
