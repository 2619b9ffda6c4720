"""Action spaces: what one robot's action is. A game names one as its `action_space`."""

from dataclasses import dataclass
from typing import ClassVar


@dataclass(frozen=True)
class Box:
    """`size` numbers, each from -1 to 1."""

    size: int = 2
    planar: bool = False
    """Whether the first two are a vector in the frame of the observation's vectors, and so turn with them."""
    choices: ClassVar[int] = 0

    @property
    def outputs(self) -> int:
        """How many numbers a network gives for one action."""
        return self.size


@dataclass(frozen=True)
class Disc(Box):
    """A vector of length 1 at most: a disc, or with more numbers a ball."""

    planar: bool = True


@dataclass(frozen=True)
class Discrete:
    """One whole number, from 0 to `choices - 1`."""

    choices: int
    size: ClassVar[int] = 1
    planar: ClassVar[bool] = False

    @property
    def outputs(self) -> int:
        """A score for each choice."""
        return self.choices


Space = Box | Discrete
