"""Each team's colour, the same in Gazebo, RViz and pictures."""

from pe_core.game import Game

Colour = tuple[float, float, float]

TEAMS: tuple[Colour, ...] = ((0.0, 0.45, 0.7), (0.9, 0.45, 0.0), (0.0, 0.6, 0.45))
SOLID: Colour = (0.45, 0.47, 0.5)


def body_colours(game: Game) -> list[Colour]:
    """Red, green and blue from 0 to 1, for each of the game's bodies."""
    robots = [TEAMS[index % len(TEAMS)] for index, members in enumerate(game.teams.values()) for _ in members]
    return robots + [SOLID] * (len(game.body_names) - game.robots)
