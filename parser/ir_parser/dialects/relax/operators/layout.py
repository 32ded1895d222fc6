"""Layouts such as "NHWC" and "NCHW16c", which say what each axis of a tensor holds."""

from __future__ import annotations

import re
from functools import lru_cache
from typing import NamedTuple

from ir_parser.affine.polynomial import Integer, ceildiv, unknown
from ir_parser.dialects.relax.operators import require
from ir_parser.dialects.relax.operators.call import OperatorCall
from ir_parser.dialects.relax.operators.tensor import Extents, Tensor

_AXIS = re.compile(r"[A-Z]|[1-9][0-9]{0,8}[a-z]")
SPATIAL = {1: "W", 2: "HW", 3: "DHW"}


class Layout(NamedTuple):
    text: str
    axes: tuple[tuple[str, int], ...]
    """The capital letter of each axis, with its extent if it is the inner part of a split, or else 0."""


@lru_cache(maxsize=256)
def _parse(text: str) -> Layout | None:
    parts = _AXIS.findall(text)
    if "".join(parts) != text:
        return None
    return Layout(text, tuple((part[-1].upper(), int(part[:-1] or 0)) for part in parts))


def read(site: OperatorCall, setting: str, letters: str) -> Layout | None:
    """Return a layout, which must be an arrangement of `letters`."""
    text = site[setting]
    if text is None or "[" in text:
        return None
    layout = _parse(text)
    if layout is None or {letter for letter, _ in layout.axes} != set(letters):
        raise site.fault(setting, f'must be an arrangement of the axes "{letters}", not "{text[:40]}"')
    outer = [letter for letter, inner in layout.axes if not inner]
    return layout if sorted(outer) == sorted(letters) else None


def unpack(x: Tensor, layout: Layout | None, letters: str, *others: Tensor) -> Extents:
    """Return the whole extent of each of `letters`. TVM looks at extents only if the others have shapes."""
    if layout is None:
        return tuple(unknown() for _ in letters)
    require.rank(x, len(layout.axes), f'for the layout "{layout.text}"')
    extents = x.extents(len(layout.axes))
    if layout.text == letters:
        return extents
    whole: dict[str, Integer] = {}
    for axis, ((letter, inner), extent) in enumerate(zip(layout.axes, extents, strict=True)):
        if inner and all(other.shape is not None for other in others):
            require.constant_extent(x, axis, inner, f'for the layout "{layout.text}"')
        part = inner or extent
        whole[letter] = whole[letter] * part if letter in whole else part
    return tuple(whole[letter] for letter in letters)


def pack(x: Tensor, layout: Layout | None, letters: str, extents: Extents, *others: Tensor) -> Tensor:
    """Return `x` with these extents of `letters`, arranged in a layout."""
    if layout is None:
        return x.ranked(None)
    outer = dict(zip(letters, extents, strict=True))
    for letter, inner in layout.axes:
        if inner:
            outer[letter] = ceildiv(outer[letter], inner)
    return x.derived((inner or outer[letter] for letter, inner in layout.axes), *others)
