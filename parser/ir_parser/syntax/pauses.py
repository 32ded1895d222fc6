"""Lets a long analysis pause, so that its thread can answer a more urgent request."""

from collections.abc import Callable
from contextvars import ContextVar

on_pause: ContextVar[Callable[[], None]] = ContextVar("on_pause", default=lambda: None)
"""Is called at each pause. It may analyse any document whose analysis is not already running."""


def pause() -> None:
    on_pause.get()()
