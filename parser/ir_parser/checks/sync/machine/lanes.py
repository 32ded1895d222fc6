"""Integer values across the 32 lanes of a warp."""

from __future__ import annotations

from collections.abc import Callable
from functools import lru_cache
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

WARP = 32
ALL_LANES = 2**WARP - 1

Vector: TypeAlias = NDArray[np.int64]
Known: TypeAlias = int | Vector
"""One number for all active lanes, or one for each lane. A 64-bit number is kept as a signed one."""
Lanes: TypeAlias = Known | None
"""None is a value that depends on data."""

LANE_IDS: Vector = np.arange(WARP, dtype=np.int64)
_BITS: Vector = np.left_shift(1, LANE_IDS)


@lru_cache(maxsize=1024)
def flags_of(mask: int) -> NDArray[np.bool_]:
    flags: NDArray[np.bool_] = (_BITS & mask) != 0
    return flags


@lru_cache(maxsize=1024)
def lanes_of(mask: int) -> Vector:
    return LANE_IDS[flags_of(mask)]


def mask_of(condition: Known) -> int:
    """Return the mask of the lanes in which a condition is true."""
    if isinstance(condition, int):
        return ALL_LANES if condition else 0
    return int(_BITS.dot(condition != 0))


def first_lane(mask: int) -> int:
    return (mask & -mask).bit_length() - 1


def in_lane(value: Known, lane: int) -> int:
    return value if isinstance(value, int) else int(value[lane])


def active(value: Known, mask: int) -> Vector:
    """Return the value in each active lane."""
    if isinstance(value, int):
        return np.full(mask.bit_count(), value, dtype=np.int64)
    return value if mask == ALL_LANES else value[lanes_of(mask)]


def narrowed(value: Lanes, mask: int) -> Lanes:
    """Return a plain integer if the active lanes agree, because those are far quicker to compute with."""
    if value is None or isinstance(value, int):
        return value
    first = value.item(first_lane(mask))
    if first == value.item(mask.bit_length() - 1) and (active(value, mask) == first).all():
        return first
    return value


def looked_up(value_at: Callable[[int], int | None], places: Lanes, mask: int) -> Lanes:
    """Return the value at each active lane's place, if all of them are known."""
    places = narrowed(places, mask)
    if places is None or isinstance(places, int):
        return None if places is None else value_at(places)
    values = np.zeros(WARP, dtype=np.int64)
    for lane in lanes_of(mask).tolist():
        if (value := value_at(places.item(lane))) is None:
            return None
        values[lane] = value
    return values


def grouped(mask: int, *values: Known) -> dict[tuple[int, ...], int]:
    """Return each combination of values that occurs, with the mask of the lanes that have it."""
    plain = tuple(value for value in values if isinstance(value, int))
    if len(plain) == len(values):
        return {plain: mask}
    groups: dict[tuple[int, ...], int] = {}
    rows = zip(*(active(value, mask).tolist() for value in values), strict=True)
    for lane, row in zip(lanes_of(mask).tolist(), rows, strict=True):
        groups[row] = groups.get(row, 0) | 1 << lane
    return groups
