"""Named observation and reward terms: methods of a game whose places in the arrays are generated.

Terms keep the order in which they are defined, a parent's first. So a subclass only adds to its parent's.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from types import FunctionType
from typing import Any, TypeVar

from pe_core.kernel import kernel
from pe_core.state import Array, Bodies, Drives, Episode

F = TypeVar("F", bound=Callable[..., Any])


@dataclass(frozen=True)
class Layout:
    """The names of an observation's features: first the (x, y) of each vector, then the scalars."""

    vectors: tuple[str, ...] = ()
    scalars: tuple[str, ...] = ()
    axis: str = "opponent_0.position"
    """The vector, if there is one of this name, along which the `sight` transform looks."""
    spans: tuple[float, ...] = ()
    """For each feature, the size from which a fuzzy rule counts it wholly positive. By default, 1."""

    @property
    def names(self) -> list[str]:
        """One name for each feature, in order."""
        return [f"{vector}.{axis}" for vector in self.vectors for axis in "xy"] + list(self.scalars)


def numbered(kind: str, count: int, *parts: str) -> tuple[str, ...]:
    """Names such as `teammate_0.position`, body by body."""
    return tuple(f"{kind}_{k}.{part}" for k in range(count) for part in parts)


class Reward(str):
    """The name of a reward term, with how learners may treat it."""

    individual: bool
    """Whether it is one robot's own, rather than its team's."""
    role: bool
    """Whether it pays for a role's own task, rather than one that is common to all roles."""

    def __new__(cls, name: str, *, individual: bool = False, role: bool = False) -> "Reward":
        """A plain name stands for a term of the team's."""
        term = super().__new__(cls, name)
        term.individual, term.role = individual, role
        return term


def reward(method: F) -> F:
    """Make `method(self, episode, bodies, drives, me)` a reward term: what robot `me` earns in this tick."""
    return _marked(method, term=Reward(method.__name__, individual=True))


def feature(method: F) -> F:
    """Make `method(self, view, me)` an observation term: it returns one number, named after the method."""
    return _marked(method, term=lambda _game, _team: Layout(scalars=(method.__name__,)), returns=True)


def feature_block(
    layout: Layout | Callable[[Any, str], Layout], *, from_mind: bool = False
) -> Callable[[F], F]:
    """Make `method(self, view, me, vectors, scalars)` an observation term of several features.

    `layout`, or `layout(game, team)`, names them. The two arrays are this term's own, and start at zero.
    With `from_mind`, the method also takes the robot's `mind`, after `me`.
    """
    return partial(
        _marked, term=layout if callable(layout) else lambda _game, _team: layout, from_mind=from_mind
    )


def _marked(method: F, **marks: Any) -> F:
    vars(method).update({"returns": False, "from_mind": False} | marks)
    return method


def declared(kind: type, *, rewards: bool) -> dict[str, Any]:
    """A class's reward or observation terms, by name, each as it was marked."""
    marked: dict[str, Any] = {
        name: method
        for base in reversed(kind.__mro__)
        for name, method in vars(base).items()
        if isinstance(method, FunctionType) and hasattr(method, "term")
    }
    return {name: method for name, method in marked.items() if isinstance(method.term, Reward) == rewards}


def offsets(layouts: list[Layout]) -> list[int]:
    """Where each term's vectors and scalars begin in the observation, and where the last term's end."""
    found = [0, sum(2 * len(layout.vectors) for layout in layouts)]
    for layout in layouts:
        found += [found[-2] + 2 * len(layout.vectors), found[-1] + len(layout.scalars)]
    return found


# Compiled code cannot loop over a list of functions. So each term's kernel first calls those before it.


def observer(kind: type, *, from_mind: bool) -> Callable[..., None]:
    """The method that writes a class's observation terms, given (view, me) or (view, me, mind)."""
    marked = declared(kind, rewards=False)
    stride = 2 * (len(marked) + 1)

    def then(earlier: Any, term: Any, at: int) -> Any:
        def write(game: Any, given: Any, out: Array) -> None:
            earlier(game, given, out)
            edges, k = game.feature_offsets, stride * game.team_number(given[1]) + at
            term(game, *given, out[edges[k] : edges[k + 2]], out[edges[k + 1] : edges[k + 3]])

        return kernel(write)

    def as_block(term: Any) -> Any:
        def write(game: Any, view: Bodies, me: int, _vectors: Array, scalars: Array) -> None:
            scalars[0] = term(game, view, me)

        return kernel(write)

    chain = _write_nothing
    for index, (name, marks) in enumerate(marked.items()):
        if marks.from_mind == from_mind:
            chain = then(
                chain, as_block(getattr(kind, name)) if marks.returns else getattr(kind, name), 2 * index
            )
    return chain


def payer(kind: type, names: tuple[str, ...]) -> Callable[..., None]:
    """The method that adds all of a class's reward terms, each to its column among `names`."""

    def then(earlier: Any, term: Any, column: int) -> Any:
        def pay(game: Any, episode: Episode, bodies: Bodies, drives: Drives, terms: Array) -> None:
            earlier(game, episode, bodies, drives, terms)
            for me in range(game.robots):
                terms[me, column] += term(game, episode, bodies, drives, me)

        return kernel(pay)

    chain = _pay_nothing
    for name in declared(kind, rewards=True):
        chain = then(chain, getattr(kind, name), names.index(name))
    return chain


@kernel
def _write_nothing(_game: Any, _given: Any, _out: Any) -> None:
    pass


@kernel
def _pay_nothing(_game: Any, _a: Any, _b: Any, _c: Any, _d: Any) -> None:
    pass
