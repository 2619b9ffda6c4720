"""Each role's colour, the same in Gazebo, RViz and pictures."""

from pe_core.game import Game

Colour = tuple[float, float, float]

TEAMS: tuple[Colour, ...] = ((0.0, 0.45, 0.7), (0.9, 0.45, 0.0), (0.0, 0.6, 0.45))
SOLID: Colour = (0.45, 0.47, 0.5)
GOAL: Colour = (0.0, 0.6, 0.3)


def body_colours(game: Game) -> list[Colour]:
    """Red, green and blue from 0 to 1, for each of the game's bodies."""
    sizes = game.role_sizes.values()
    robots = [TEAMS[index % len(TEAMS)] for index, size in enumerate(sizes) for _ in range(size)]
    return robots + [GOAL if shape.kind == "goal" else SOLID for shape in game.shapes()]
