"""Writes a game's SDF world from the templates in `worlds/`."""

from collections.abc import Iterator
from pathlib import Path
from xml.sax.saxutils import escape

from pe_core.game import Game, Shape
from pe_core.games.palette import body_colours
from pe_core.maps.floor import Floor
from pe_core.maps.outline import boxes
from pe_core.sensing.faces import faces
from pe_core.state import Body, Pair
from pe_env_node.gazebo.models import RobotModel
from pe_env_node.gazebo.templates import render

_WALL_THICKNESS = 0.1
_SOLID_HEIGHT = 0.2  # above the floor; each solid reaches as far below it
_WALL_HEIGHT = 0.3
_ZONE_HEIGHT = 0.002
_PARKING_GAP = 0.5
_LEAST_GROUND = 30.0  # which lies under any generated plan
_SYSTEM = '<plugin filename="gz-sim-{}-system" name="gz::sim::systems::{}"/>'
_BROADCASTER = _SYSTEM.format("scene-broadcaster", "SceneBroadcaster")
_SPAWNER = _SYSTEM.format("user-commands", "UserCommands")
_SENSORS = _SYSTEM.format("sensors", "Sensors").replace(
    "/>", "><render_engine>ogre2</render_engine></plugin>"
)


def world_sdf(game: Game, model: RobotModel, step_s: float, *, shown: bool) -> str:
    """If `shown`, the world publishes its scene for Gazebo's window, which slows it."""
    floor = game.floor(0)
    width, height = (max(*_size(floor), _LEAST_GROUND),) * 2 if floor else (game.width, game.height)
    contents = [*(_walls(game) if game.arena.walled else ()), *_bodies(game, model, width / 2)]
    contents += [_BROADCASTER] * shown + [_SPAWNER] * bool(floor) + [_SENSORS] * model.scans
    size = {"width": width, "height": height}
    return render("arena", step_s=step_s, engine=model.engine, contents="\n".join(contents), **size)


def robot_sdf(game: Game, model: RobotModel, robot: int, x: float = 0.0) -> str:
    place = {"name": game.robot_names[robot], "x": x, "y": 0, "colour": colour_of(game, robot)}
    return render(model.template, **place, **model.placeholders(robot, game.bodies()[robot]))


def colour_of(game: Game, body: int) -> str:
    return " ".join(map(str, body_colours(game)[body]))


def centre_of(floor: Floor) -> Pair:
    """It is Gazebo's origin, since the engine loses precision far from there."""
    width, height = _size(floor)
    return floor.x + width / 2, floor.y + height / 2


def map_sdf(name: str, floor: Floor, walls: Floor, mesh: Path) -> str:
    """One model, about the floor's centre. Robots collide with the floor's edge, and lidars see the walls."""
    x, y = centre_of(floor)
    mesh.write_text(_mesh(walls, floor, complex(x, y)))
    shapes = (
        render(
            "box", number=number, tall=2 * _SOLID_HEIGHT, **box._asdict() | {"x": box.x - x, "y": box.y - y}
        )
        for number, box in enumerate(boxes(floor))
    )
    return (
        f'<sdf version="1.9">{render("map", name=name, boxes="".join(shapes), mesh=escape(str(mesh)))}</sdf>'
    )


def _mesh(walls: Floor, floor: Floor, origin: complex) -> str:
    """The faces of the walls that show from the floor, in Wavefront's OBJ."""
    lines = []
    for start, end in faces(walls, floor) - origin:
        corners = (start, 0), (end, 0), (end, _WALL_HEIGHT), (start, _WALL_HEIGHT)
        lines += [f"v {at.real:.4f} {at.imag:.4f} {z}" for at, z in corners]
        normal = 1j * (end - start) / abs(end - start)
        lines += [f"vn {normal.real:.4f} {normal.imag:.4f} 0", "f -1//-1 -2//-1 -3//-1 -4//-1"]
    return "\n".join([*lines, ""])


def _size(floor: Floor) -> Pair:
    return floor.solid.shape[1] * floor.resolution, floor.solid.shape[0] * floor.resolution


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
        yield render("solid", name=f"{side}_wall", x=at_x, y=at_y, geometry=box)


def _bodies(game: Game, model: RobotModel, x: float) -> Iterator[str]:
    """In a row outside the arena, from `x` on, until an episode places them."""
    shapes = game.shapes()
    for index, (name, body) in enumerate(zip(game.body_names, game.bodies(), strict=True)):
        x += _PARKING_GAP + body.radius
        place = {"name": name, "x": x, "y": 0, "colour": colour_of(game, index)}
        if index < game.robots:
            yield robot_sdf(game, model, index, x)
        elif (shape := shapes[index - game.robots]).solid:
            yield render("solid", **place, geometry=_prism(shape, body, _SOLID_HEIGHT + 2 * model.altitude))
        else:
            yield render("zone", **place, geometry=_prism(shape, body, _ZONE_HEIGHT))
        x += body.radius


def _prism(shape: Shape, body: Body, height: float) -> str:
    """A cylinder, a box, or any other outline drawn up from the floor."""
    if not shape.outline:
        return f"<cylinder><radius>{body.radius}</radius><length>{2 * height}</length></cylinder>"
    if len(shape.outline) == 4 and len(halves := {(abs(x), abs(y)) for x, y in shape.outline}) == 1:
        x, y = halves.pop()
        return f"<box><size>{2 * x} {2 * y} {2 * height}</size></box>"
    points = "".join(f"<point>{x} {y}</point>" for x, y in (*shape.outline, shape.outline[0]))
    return f"<polyline>{points}<height>{height}</height></polyline>"
