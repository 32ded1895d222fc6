"""Where a layout puts each element of a buffer in memory."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple


class Swizzle(NamedTuple):
    """An exclusive or of some bits of an offset into lower ones, which spreads rows over memory banks."""

    kept: int
    """The number of low bits that stay as they are."""
    length: int
    distance: int

    @property
    def period(self) -> int:
        return 1 << sum(self)


@dataclass(frozen=True)
class Placement:
    """Splits an element's row-major position into digits, and gives each digit a stride."""

    extents: tuple[int, ...]
    """The first is 0 if it is not known."""
    strides: tuple[int, ...]
    offset: int = 0
    swizzle: Swizzle | None = None
    bits: int | None = None
    """The width of the elements that it counts, if a view has since changed the dtype."""

    @classmethod
    def row_major(cls, extents: Sequence[int]) -> Placement:
        return cls(tuple(extents), tuple(math.prod(extents[at + 1 :]) for at in range(len(extents))))

    @property
    def size(self) -> int:
        return math.prod(self.extents)

    @property
    def reach(self) -> int:
        """The number of elements from the start of the memory to the end of the furthest one."""
        pairs = zip(self.extents, self.strides, strict=True)
        end = self.offset + sum((extent - 1) * stride for extent, stride in pairs) + 1
        return -(-end // self.swizzle.period) * self.swizzle.period if self.swizzle else end

    def apply(self, position: Any) -> Any:
        """Return the offset of a position, or of an array of them."""
        offset = self.offset
        for extent, stride in zip(self.extents[:0:-1], self.strides[:0:-1], strict=True):
            position, digit = divmod(position, extent)
            offset = offset + digit * stride
        offset = offset + position * self.strides[0]
        if self.swizzle:
            kept, length, distance = self.swizzle
            offset = offset ^ (offset >> distance & (1 << length) - 1 << kept)
        return offset

    def by_dimension(self, shape: Sequence[int]) -> list[list[tuple[int, int]]] | None:
        """Return the extent and stride of the digits of each dimension, or None if one spans two."""
        digits = [digit for digit in zip(self.extents, self.strides, strict=True) if digit[0] != 1]
        groups: list[list[tuple[int, int]]] = []
        for size in reversed(shape):
            groups.insert(0, [])
            while size > 1 and digits:
                extent, stride = digits.pop()
                taken = math.gcd(extent, size)
                if taken not in (extent, size):
                    return None
                digits += [(extent // taken, stride * taken)] if taken < extent else []
                groups[0].insert(0, (taken, stride))
                size //= taken
        return groups if self.size == math.prod(shape) else None
