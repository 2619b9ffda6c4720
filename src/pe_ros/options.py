"""The bounded numbers that `pe`'s commands and the nodes' command lines share."""

import math
from typing import Any

import click


class Number(click.FloatRange):
    """As click's range, but refusing `nan`. `also` is one value outside it that has a meaning of its own."""

    def __init__(self, min: float, max: float, *, min_open: bool = False, also: float | None = None) -> None:  # noqa: A002
        super().__init__(min, max, min_open=min_open)
        self.also = also

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> float:
        number = click.FLOAT.convert(value, param, ctx)
        if math.isnan(number):
            self.fail(f"{value} is not a number.", param, ctx)
        return number if number == self.also else super().convert(value, param, ctx)


SEED = click.IntRange(0, 2**31 - 1)
EPISODES = click.IntRange(1, 10**9)
RATE = Number(0.001, 1e6, also=0.0)
PATIENCE = Number(0.01, 1e6, also=math.inf)
NODE_PATIENCE = Number(0.01, 2e6, also=math.inf)
"""A launcher gives some nodes more patience than it was asked for."""

LINK_DELAY = Number(0, 0.5)
SHARE = Number(0, 1)
NOISE = Number(0, 0.5)
WHEEL_DELAY = Number(0, 10)
WHEEL_GAIN = Number(0.01, 2)
PLACE_ERROR = Number(0, 0.5)
PLACE_ERROR_DEG = Number(0, 180)
