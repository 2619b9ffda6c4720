"""Counter-based random numbers, the same compiled or not, that depend only on seed, episode and stream."""

import math

from pe_core.kernel import kernel
from pe_core.state import Dice

MASK = 0xFFFFFFFF
MAX_SEED = 2**32 - 1


@kernel
def _mix(value: int) -> int:
    """A bijection of 32-bit words. Both factors are under 2^31, so products fit a signed 64-bit word."""
    value &= MASK
    value = ((value ^ (value >> 16)) * 0x21F0AAAD) & MASK
    value = ((value ^ (value >> 15)) * 0x735A2D97) & MASK
    return value ^ (value >> 15)


@kernel
def reseed(dice: Dice, seed: int, episode: int, stream: int) -> None:
    """Start the stream that belongs to these three numbers."""
    dice.key = _mix(_mix(seed + 0x9E3779B9) + episode)
    dice.count = _mix(_mix(dice.key + stream) + seed)


@kernel
def _word(dice: Dice) -> int:
    dice.count += 1
    return _mix(_mix(dice.count) ^ dice.key)


@kernel
def uniform(dice: Dice, low: float, high: float) -> float:
    """A draw from [low, high)."""
    return low + (high - low) * (_word(dice) / 4294967296.0)


@kernel
def normal(dice: Dice) -> float:
    """A bell-shaped draw with mean 0 and variance 1: a sum of four bytes, so within 3.5 of zero."""
    word = _word(dice)
    return ((word & 255) + ((word >> 8) & 255) + ((word >> 16) & 255) + (word >> 24) - 510) / 147.8


def gumbel(dice: Dice) -> float:
    """Added to scores, it makes the largest a draw from their softmax."""
    return -math.log(-math.log(uniform(dice, 1e-12, 1.0 - 1e-12)))
