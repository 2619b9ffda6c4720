"""The steps of an episode, shared by the batched simulator, the referee and the policy node."""

from typing import Any

from pe_core.dice import reseed
from pe_core.errors import PeError
from pe_core.game import Game
from pe_core.geometry import clip
from pe_core.kernel import kernel
from pe_core.state import (
    FAILURE,
    NOTES,
    RUNNING,
    SUCCESS,
    TIMEOUT,
    Array,
    Bodies,
    Command,
    Drives,
    Episode,
    Mind,
)

EXTERNAL = -1
"""In place of a scripted player's number: the action comes from outside."""

REST_SPEED = 1e-3
MAX_BRAKING_TICKS = 100


@kernel
def begin_episode(
    game: Game, episode: Episode, bodies: Bodies, drives: Drives, seed: int, index: int
) -> None:
    """Set up episode `index` of `seed`."""
    episode.index, episode.tick, episode.outcome, episode.contacts = index, 0, RUNNING, 0
    for note in range(NOTES):
        episode.notes[note] = 0.0
    reseed(episode.dice, seed, index, 0)
    for me in range(game.robots):
        body, drive = bodies[me], drives[me]
        body.vx = body.vy = body.turn = body.ax = body.ay = body.age_s = 0.0
        drive.command_0 = drive.command_1 = drive.command_2 = 0.0
        drive.touching, drive.episode = False, index
        reseed(drive.dice, seed, index, 2 * me + 1)
    game.start(episode, bodies, drives)


@kernel
def clear_mind(mind: Mind, me: int, seed: int, index: int) -> None:
    """Forget the last episode."""
    reseed(mind.dice, seed, index, 2 * me + 2)
    mind.command_0 = mind.command_1 = mind.command_2 = mind.heading_s = 0.0
    mind.sent, mind.decisions, mind.episode = 0, 0, index


@kernel
def observe(game: Game, view: Bodies, me: int, mind: Mind, out: Array) -> None:
    """Write a robot's whole observation."""
    game.observe(view, me, out)
    game.write_memory_terms((view, me, mind), out)


@kernel
def hold(game: Game, mind: Mind, action: Any) -> None:
    """Take an action: a choice, or numbers that are clipped to [-1, 1]."""
    for k in range(min(game.action_space.size, len(action))):
        mind.action[k] = action[k] if game.action_space.choices else clip(action[k], 1.0)


@kernel
def think(game: Game, player: int, view: Bodies, me: int, mind: Mind) -> None:
    """Work out this tick's command: from the script, or from the action held."""
    if player != EXTERNAL:
        hold(game, mind, game.script(player, view, me, mind))
    mind.command_0, mind.command_1, mind.command_2 = (game.command(view, me, mind) + (0.0,))[:3]  # noqa: RUF005


@kernel
def send(game: Game, bodies: Bodies, drives: Drives, me: int, command: Command) -> None:
    """Begin a tick for one robot, with this command."""
    drive = drives[me]
    drive.from_x, drive.from_y = bodies[me].x, bodies[me].y
    drive.obstacle_overlap = drive.robot_overlap = 0.0
    game.actuate(drive, command[0], command[1])
    drive.command_2 = command[2]


@kernel
def count_contacts(game: Game, episode: Episode, bodies: Bodies, drives: Drives) -> None:
    """Count each robot that has just come into contact."""
    for me in range(game.robots):
        touching = game.touches(bodies, drives, me)
        episode.contacts += touching and not drives[me].touching
        drives[me].touching = touching


@kernel
def end_tick(game: Game, episode: Episode, bodies: Bodies, drives: Drives, terms: Array) -> None:
    """Judge the bodies after they have moved."""
    count_contacts(game, episode, bodies, drives)
    episode.tick += 1
    episode.outcome = game.judge(episode, bodies, drives, terms)
    if episode.outcome not in (RUNNING, SUCCESS, FAILURE, TIMEOUT):
        raise PeError("A game's `judge` must return RUNNING, SUCCESS or FAILURE.")
    if episode.outcome == RUNNING and episode.tick >= game.max_ticks:
        episode.outcome = TIMEOUT
    game.pay_terms(episode, bodies, drives, terms)


@kernel
def at_rest(game: Game, bodies: Bodies, drives: Drives, braking_ticks: int) -> bool:
    """Whether braking is over: nothing moves, and no command is still on its way."""
    if not game.robot.brakes or braking_ticks >= MAX_BRAKING_TICKS:
        return True
    for me in range(game.robots):
        body = bodies[me]
        moving = abs(body.vx) + abs(body.vy) + body.radius * abs(body.turn) > REST_SPEED
        if moving or braking_ticks * game.tick_s < drives[me].delay_s:
            return False
    return True
