"""Has `dataclasses` compile each generated method when it is first called.

Our classes have some 700 such methods, and a run calls few of them. To compile them all was a sixth of the
server's start. Only our own command does this, never the library in another program.
"""

import dataclasses
import sys
from collections.abc import Callable
from functools import cache, partial
from typing import Any

_Method = Callable[..., Any]


@cache
def compile_methods_on_first_call() -> None:
    """Call this before the classes are defined."""
    # The private function is the same in 3.11 and 3.12. Later releases compile a whole class in one step.
    if sys.version_info < (3, 13):
        members = vars(dataclasses)
        members["_create_fn"] = partial(_create_later, members["_create_fn"])


def _create_later(create: Callable[..., _Method], name: str, *arguments: Any, **options: Any) -> _Method:
    compiled: _Method | None = None

    def method(self: object, /, *given: object, **keywords: object) -> Any:
        nonlocal compiled
        if compiled is None:
            compiled = create(name, *arguments, **options)
            compiled.__qualname__ = method.__qualname__
            # Later calls go straight to the compiled method.
            for owner in type(self).__mro__:
                if vars(owner).get(name) is method:
                    setattr(owner, name, compiled)
        return compiled(self, *given, **keywords)

    method.__name__ = name
    return method
