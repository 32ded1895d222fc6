"""Imports lsprotocol so that each of its classes is completed when it is first used.

`attrs` takes a quarter of a second to write the methods of some 550 classes, which was over a third of the
server's start. A session uses about a tenth of them.
"""

import sys
import threading
from importlib import import_module
from typing import Any

import attrs

_TYPES = "lsprotocol.types"
_define = attrs.define
_lock = threading.RLock()


def import_protocol_types() -> None:
    """Call this before anything else imports lsprotocol. Called later, it does nothing."""
    if _TYPES in sys.modules:
        return
    attrs.define = _define_later  # type: ignore[assignment]
    try:
        import_module(_TYPES)
    finally:
        attrs.define = _define
    # The converter would otherwise resolve the annotations of every class, and so complete them all.
    vars(import_module("lsprotocol._hooks"))["_resolved_forward_references"] = True


def _define_later(cls: Any) -> Any:
    def initialise(self: object, *arguments: object, **keywords: object) -> None:
        _complete(cls)
        cls.__init__(self, *arguments, **keywords)

    cls.__init__, cls.__attrs_attrs__ = initialise, _PendingFields(cls)
    return cls


class _PendingFields:
    """Stands in for a class's fields until `attrs` or `cattrs` asks for them."""

    def __init__(self, cls: type) -> None:
        self._cls = cls

    def __get__(self, instance: object, owner: type) -> object:
        _complete(self._cls)
        return attrs.fields(self._cls)


def _complete(cls: type) -> None:
    with _lock:
        if isinstance(vars(cls)["__attrs_attrs__"], _PendingFields):
            # Without slots, the class is changed in place, so those who hold it see the result.
            _define(cls, slots=False, init=True)
            attrs.resolve_types(cls, vars(sys.modules[_TYPES])["ALL_TYPES_MAP"], {})
