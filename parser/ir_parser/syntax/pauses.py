"""Lets a long analysis pause, so that its thread can answer a more urgent request, or give up."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar, copy_context

on_pause: ContextVar[Callable[[], None]] = ContextVar("on_pause", default=lambda: None)
"""Is called at each pause. It may analyse any document that is not being parsed."""


class Cancelled(Exception):
    """The analysis gave up because its caller no longer wants it."""


def pause() -> None:
    on_pause.get()()


@contextmanager
def cancellable(cancelled: Callable[[], bool]) -> Iterator[None]:
    """Make each pause in the `with` block raise `Cancelled` once `cancelled()` is true."""
    outside = copy_context()

    def checkpoint() -> None:
        outside.run(pause)  # Work that runs during the pause is not cancelled with this block.
        if cancelled():
            raise Cancelled

    token = on_pause.set(checkpoint)
    try:
        yield
    finally:
        on_pause.reset(token)
