"""A buffer's inferred layout in words, and as a grid of text."""

from __future__ import annotations

from ir_parser.queries.compiler import BufferLayout
from ir_parser.queries.documents import count

BANKS = 32
_BANK_BITS = 32
_MOST_ROWS, _MOST_COLUMNS = 32, 32


def cells(layout: BufferLayout) -> list[list[int]]:
    """Return the rows of the grid: the thread that holds each element or, in shared memory, its bank."""
    flat = layout["threads"] or [
        offset * layout["bits"] // _BANK_BITS % BANKS for offset in layout["offsets"]
    ]
    return [flat[start : start + layout["columns"]] for start in range(0, len(flat), layout["columns"])]


def title(layout: BufferLayout) -> str:
    return f"{layout['name']}: {' x '.join(map(str, layout['shape']))} {layout['dtype']}"


def brief(layout: BufferLayout) -> str:
    """Return a few words, for an inlay hint."""
    if layout["threads"] is None:
        return _arrangement(layout)
    copies = f", {layout['copies']} copies" if layout["copies"] > 1 else ""
    return f"{layout['per_thread']} per thread x {count(layout['thread_count'], 'thread')}{copies}"


def in_words(layout: BufferLayout) -> str:
    run = _run_length(layout)
    if layout["threads"] is None:
        column = [row[0] for row in cells(layout)[:8]]
        pieces = f", in pieces of {run * layout['bits'] // 8} bytes" if run < layout["columns"] else ""
        banks = (
            f" The first {len(column)} rows start in {count(len({*column}), 'bank')}." if column[1:] else ""
        )
        return f"It is {_arrangement(layout)} in shared memory{pieces}.{banks}"
    first = min(layout["threads"])
    holders = f"Threads {first} to {first + layout['thread_count'] - 1}" if layout["thread_count"] > 1 else ""
    held = count(layout["per_thread"], "element")
    runs = f", in runs of {run} along the last dimension" if 1 < run < layout["per_thread"] else ""
    copies = f" Each element is held by {layout['copies']} threads." if layout["copies"] > 1 else ""
    return (f"{holders} hold {held} each" if holders else f"Thread {first} holds {held}") + f"{runs}.{copies}"


def legend(layout: BufferLayout, rows: int, columns: int) -> str:
    """Say what a grid of this many rows and columns shows."""
    what = "the bank of each element" if layout["threads"] is None else "the thread that holds each element"
    what = what.replace("the thread", "the first thread") if layout["copies"] > 1 else what
    shape = layout["shape"]
    if [rows, columns] == [1, *shape][-2:] and len(shape) <= 2:
        return f"The grid shows {what}."
    part = [*["0"] * (len(shape) - 2), f":{rows}", f":{columns}"][-len(shape) :]
    return f"The grid shows {what}, for [{', '.join(part)}]."


def text_grid(layout: BufferLayout) -> str:
    rows = [row[:_MOST_COLUMNS] for row in cells(layout)[:_MOST_ROWS]]
    width = max(len(str(value)) for value in (len(rows[0]) - 1, *map(max, rows)))

    def line(label: object, values: range | list[int]) -> str:
        return f"{label!s:>3} | " + " ".join(f"{value:>{width}}" for value in values)

    ruler = line("", range(len(rows[0])))
    heading = [title(layout), in_words(layout), *filter(None, [layout["formula"]])]
    grid = [ruler, "-" * len(ruler), *(line(number, row) for number, row in enumerate(rows))]
    return "\n".join([*heading, legend(layout, len(rows), len(rows[0])), *grid])


def _arrangement(layout: BufferLayout) -> str:
    offsets, columns = layout["offsets"], layout["columns"]
    pitch = offsets[columns] - offsets[0] if layout["rows"] > 1 else layout["shape"][-1]
    step = offsets[1] - offsets[0] if columns > 1 else 1
    if any(
        offset - offsets[0] != at // columns * pitch + at % columns * step
        for at, offset in enumerate(offsets)
    ):
        return "swizzled"
    if step != 1:
        return "column-major" if pitch == 1 else "strided"
    return "row-major" if pitch == layout["shape"][-1] else f"padded to rows of {pitch}"


def _run_length(layout: BufferLayout) -> int:
    """Return the shortest run of neighbours in a row that are also neighbours in one thread or in memory."""
    columns, offsets = layout["columns"], layout["offsets"]
    owners = layout["threads"] or [0] * len(offsets)
    starts = [
        at
        for at in range(len(offsets))
        if at % columns == 0 or owners[at] != owners[at - 1] or offsets[at] != offsets[at - 1] + 1
    ]
    return min(end - start for start, end in zip(starts, [*starts[1:], len(offsets)], strict=True))
