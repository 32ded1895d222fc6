"""The moments at which long work lets its thread do something more urgent."""

from collections.abc import Callable
from contextvars import ContextVar

on_pause: ContextVar[Callable[[], None]] = ContextVar("on_pause", default=lambda: None)
"""It may analyse other documents, but none whose analysis is under way."""


def pause() -> None:
    on_pause.get()()
