"""The steps of an episode, shared by the batched simulator, the referee and the policy node."""

from pe_core.dice import reseed
from pe_core.game import Game
from pe_core.geometry import clip
from pe_core.kernel import kernel
from pe_core.state import (
    NOTES,
    RUNNING,
    TIMEOUT,
    UNSEEN,
    Array,
    Bodies,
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
        drive.command_0 = drive.command_1 = 0.0
        drive.touching = False
        reseed(drive.dice, seed, index, 2 * me + 1)
    game.start(episode, bodies, drives)


@kernel
def clear_mind(mind: Mind, view: Bodies, me: int, seed: int, index: int) -> None:
    """Forget the last episode."""
    reseed(mind.dice, seed, index, 2 * me + 2)
    mind.action_0 = mind.action_1 = mind.command_0 = mind.command_1 = mind.heading_s = 0.0
    for other in range(len(view)):
        view[other].age_s = UNSEEN


@kernel
def hold(game: Game, mind: Mind, first: float, second: float) -> None:
    """Take an action: a choice, or numbers that are clipped to [-1, 1]."""
    mind.action_0, mind.action_1 = first if game.choices else clip(first, 1.0), clip(second, 1.0)


@kernel
def think(game: Game, player: int, view: Bodies, me: int, mind: Mind) -> None:
    """Work out this tick's command: from the script, or from the action held."""
    if player != EXTERNAL:
        first, second = game.script(player, view, me, mind)
        hold(game, mind, first, second)
    mind.command_0, mind.command_1 = game.command(view, me, mind)


@kernel
def send(game: Game, bodies: Bodies, drives: Drives, me: int, first: float, second: float) -> None:
    """Begin a tick for one robot, with this command."""
    drive = drives[me]
    drive.from_x, drive.from_y = bodies[me].x, bodies[me].y
    drive.obstacle_overlap = drive.robot_overlap = 0.0
    game.actuate(drive, first, second)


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
    if episode.outcome == RUNNING and episode.tick >= game.max_ticks:
        episode.outcome = TIMEOUT


@kernel
def at_rest(game: Game, bodies: Bodies, drives: Drives, braking_ticks: int) -> bool:
    """Whether braking is over: nothing moves, and no command is still on its way."""
    if not game.brakes or braking_ticks >= MAX_BRAKING_TICKS:
        return True
    for me in range(game.robots):
        body = bodies[me]
        moving = abs(body.vx) + abs(body.vy) + body.radius * abs(body.turn) > REST_SPEED
        if moving or braking_ticks * game.tick_s < drives[me].delay_s:
            return False
    return True
