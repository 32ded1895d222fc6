"""Draws layouts as one SVG: a grid for each buffer, coloured by thread or by bank."""

from __future__ import annotations

import colorsys
from collections.abc import Iterator, Sequence
from html import escape
from itertools import groupby

from ir_lsp.features.compiler import layouts
from ir_parser.queries.compiler import BufferLayout

_CELL = 14
_MARGIN = 36
_HEADING = 78
_LEAST_WIDTH = 760
_FULL_SIZE_CELLS = 64
_SHARED_ROWS = 16
"""Enough to show a swizzle twice."""
_TICK = 8
_WARP = 32
_GOLDEN_RATIO = 0.618


def svg(buffers: Sequence[BufferLayout]) -> str:
    parts, top, width = [], 0, _LEAST_WIDTH
    # Fragments first, since they are what a source file cannot show.
    for layout in sorted(buffers, key=lambda item: item["threads"] is None):
        rows = layouts.cells(layout)
        if layout["threads"] is None:
            rows = [row[:_FULL_SIZE_CELLS] for row in rows[:_SHARED_ROWS]]
        # A large fragment is shrunk and not cut, since each warp may have a corner of its own.
        scale = min(1, _FULL_SIZE_CELLS / max(len(rows), len(rows[0])))
        parts += [
            f'<g transform="translate({_MARGIN} {top + _HEADING})">',
            *_drawn(layout, rows, scale),
            "</g>",
        ]
        top += _HEADING + round(len(rows) * _CELL * scale) + _CELL
        width = max(width, round(len(rows[0]) * _CELL * scale) + 2 * _MARGIN)
    size, view = f'width="{width}" height="{top}"', f'viewBox="0 0 {width} {top}"'
    opening = f'<svg xmlns="http://www.w3.org/2000/svg" {size} {view} font-family="sans-serif">'
    return "\n".join([opening, f'<rect {size} fill="#fff"/>', *parts, "</svg>"])


def _drawn(layout: BufferLayout, rows: list[list[int]], scale: float) -> Iterator[str]:
    is_fragment = layout["threads"] is not None
    legend = layouts.legend(layout, len(rows), len(rows[0])) + (
        " Each warp has one hue." if is_fragment else ""
    )
    yield f'<text y="-56" font-size="15" font-weight="bold">{escape(layouts.title(layout))}</text>'
    yield f'<text y="-38" font-size="12">{escape(layouts.in_words(layout))}</text>'
    yield f'<text y="-22" font-size="12" fill="#555">{escape(legend)}</text>'
    yield f'<g font-size="8" text-anchor="middle" transform="scale({scale:.3f})">'
    for column in range(0, len(rows[0]), _TICK):
        yield f'<text x="{column * _CELL + _CELL // 2}" y="-4" fill="#555">{column}</text>'
    for number, row in enumerate(rows):
        y, x = number * _CELL, 0
        if number % _TICK == 0:
            yield f'<text x="-10" y="{y + 10}" fill="#555">{number}</text>'
        for value, run in groupby(row):
            width = len([*run]) * _CELL
            colour = _thread_colour(value) if is_fragment else _bank_colour(value)
            yield (
                f'<rect x="{x}" y="{y}" width="{width - 1}" height="{_CELL - 1}" fill="{colour}"/>'
                f'<text x="{x + width // 2}" y="{y + 10}">{value}</text>'
            )
            x += width
    yield "</g>"


def _thread_colour(thread: int) -> str:
    warp, lane = divmod(thread, _WARP)
    # Neighbouring lanes differ in lightness, on top of a slope across the warp.
    return _colour(0.58 + warp * _GOLDEN_RATIO, 0.88 - 0.18 * lane / _WARP - 0.03 * (lane % 4))


def _bank_colour(bank: int) -> str:
    return _colour(bank / layouts.BANKS, 0.76)


def _colour(hue: float, lightness: float) -> str:
    return "#" + "".join(f"{round(part * 255):02x}" for part in colorsys.hls_to_rgb(hue % 1, lightness, 0.7))
