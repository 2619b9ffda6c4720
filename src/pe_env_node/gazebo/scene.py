"""Writes a game's SDF world from the templates in `worlds/`."""

from collections.abc import Iterator
from pathlib import Path
from string import Template

from pe_core.errors import PeError
from pe_core.game import Game
from pe_core.palette import body_colours
from pe_env_node.gazebo.models import RobotModel

_WALL_THICKNESS = 0.1
_SOLID_HEIGHT = 0.2  # above the floor; each solid reaches as far below it
_PARKING_GAP = 0.5


def worlds_folder() -> Path:
    """`worlds/` in a checkout, or where pip or colcon installed it."""
    for parent in Path(__file__).resolve().parents:
        for package in (parent, parent / "share/pe_bringup"):
            if (package / "package.xml").is_file() and (package / "worlds/arena.sdf").is_file():
                return package / "worlds"
    raise PeError("The folder share/pe_bringup/worlds is missing. Install the package again.")


def world_sdf(game: Game, model: RobotModel, step_s: float, *, shown: bool) -> str:
    """If `shown`, the world publishes its scene for Gazebo's window, which slows it."""
    contents = [*_walls(game), *_bodies(game, model)]
    if shown:
        contents.append(
            '<plugin filename="gz-sim-scene-broadcaster-system" name="gz::sim::systems::SceneBroadcaster"/>'
        )
    size = {"width": game.width, "height": game.height}
    return _render("arena", step_s=step_s, engine=model.engine, contents="\n".join(contents), **size)


def _walls(game: Game) -> Iterator[str]:
    x, y = (game.width + _WALL_THICKNESS) / 2, (game.height + _WALL_THICKNESS) / 2
    along_x, along_y = (game.width + 2 * _WALL_THICKNESS, _WALL_THICKNESS), (_WALL_THICKNESS, game.height)
    sides = {
        "north": (0, y, along_x),
        "south": (0, -y, along_x),
        "east": (x, 0, along_y),
        "west": (-x, 0, along_y),
    }
    for side, (at_x, at_y, (width, height)) in sides.items():
        box = f"<box><size>{width} {height} {2 * _SOLID_HEIGHT}</size></box>"
        yield _render("solid", name=f"{side}_wall", x=at_x, y=at_y, geometry=box)


def _bodies(game: Game, model: RobotModel) -> Iterator[str]:
    """In a row outside the arena, until an episode places them."""
    x = game.width / 2
    for index, (name, body, colour) in enumerate(
        zip(game.body_names, game.bodies(), body_colours(game), strict=True)
    ):
        x += _PARKING_GAP + body.radius
        if index < game.robots:
            paint = " ".join(map(str, colour))
            yield _render(game.model, name=name, x=x, y=0, colour=paint, **model.placeholders(body))
        else:
            cylinder = (
                f"<cylinder><radius>{body.radius}</radius><length>{2 * _SOLID_HEIGHT}</length></cylinder>"
            )
            yield _render("solid", name=name, x=x, y=0, geometry=cylinder)
        x += body.radius


def _render(template: str, **values: object) -> str:
    return Template((worlds_folder() / f"{template}.sdf").read_text()).substitute(values)
