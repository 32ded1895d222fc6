"""The parameters that a callable really takes, seen through TVM's wrappers."""

from __future__ import annotations

import ast
import functools
import inspect
import re
import types
import warnings
from dataclasses import dataclass, replace
from inspect import Parameter
from typing import Any

from .introspection import is_a, is_from_tvm, parameters_of


@dataclass(frozen=True)
class Interface:
    parameters: tuple[Parameter, ...] | None = None
    dtype_keyword: str | None = None
    deprecated: str | None = None

    def record(self) -> dict[str, Any]:
        record = {
            "callable": True if self.parameters is None else None,
            "signature": None if self.parameters is None else _spell(self.parameters),
            "dtype_keyword": self.dtype_keyword,
            "deprecated": self.deprecated,
        }
        return {key: value for key, value in record.items() if value is not None}

    def without_first(self) -> Interface:
        """Leave out the parameter that takes a method's receiver."""
        if self.parameters and self.parameters[0].kind is not Parameter.VAR_POSITIONAL:
            return replace(self, parameters=self.parameters[1:])
        return self


def interface(value: Any) -> Interface:
    if isinstance(value, functools.partial):
        return _of_partial(value)
    if not is_from_tvm(value):
        return Interface()
    if inspect.ismethod(value):
        return method_interface(value.__func__)
    if inspect.isfunction(value):
        return _of_function(value)
    if inspect.isclass(value):
        return _of_class(value)
    if is_a(value, "ScopedOp"):
        # The namespace supplies `scope`, so the caller cannot.
        parameters = parameters_of(value)
        return Interface(tuple(parameter for parameter in parameters if parameter.name != "scope"))
    return method_interface(type(value).__call__)


def method_interface(function: Any) -> Interface:
    """The interface of a function defined in a class, without `self`."""
    return _of_function(function).without_first() if inspect.isfunction(function) else Interface()


def constructor(cls: Any) -> Any:
    """A class's `__init__` as written: `T.meta_class` hides it in a closure."""
    function = cls.__init__
    while inspect.isfunction(function) and "original_init" in function.__code__.co_freevars:
        function = inspect.getclosurevars(function).nonlocals["original_init"]
    return function


def _of_class(cls: Any) -> Interface:
    intercepted = inspect.isfunction(cls.__new__) or inspect.isfunction(type(cls).__call__)
    function = constructor(cls)
    if function is object.__init__ and function is not cls.__init__:
        return Interface(())
    return method_interface(function) if is_from_tvm(function) and not intercepted else Interface()


def _of_partial(partial: functools.partial[Any]) -> Interface:
    found = interface(partial.func)
    if found.parameters is None:
        return found
    return replace(found, parameters=parameters_of(partial))


def _of_function(function: Any) -> Interface:
    if function.__qualname__.startswith("inline.") and function.__code__.co_freevars == ("obj",):
        # `T.inline` keeps the function that was written in an object of its own.
        return _of_function(inspect.getclosurevars(function).nonlocals["obj"].func)
    if hasattr(function, "__wrapped__") and "definition_env" in function.__code__.co_freevars:
        return _of_function(function.__wrapped__)  # The next language's `T.inline` binds the same arguments.
    own = parameters_of(function, follow_wrapped=False)
    if (op := generating_operator(function)) is not None:
        return _of_operator(op, own)
    if not hasattr(function, "__wrapped__"):
        return Interface(own)
    if [parameter.kind for parameter in own] != [Parameter.VAR_POSITIONAL, Parameter.VAR_KEYWORD]:
        return Interface(own)
    inner = interface(function.__wrapped__)
    # A wrapper that mentions some other keyword may consume it.
    words = {text for text in function.__code__.co_consts if isinstance(text, str) and text.isidentifier()}
    if words - {"dtype"} - {parameter.name for parameter in inner.parameters or ()}:
        return Interface()
    forwarded, messages = _watch_wrapper(function)
    for message in messages:
        if match := re.search(r"deprecated, use (.+) instead", message):
            inner = replace(inner, deprecated=match[1].removesuffix("(...)"))
    if forwarded == [((0,), {"dtype": "int8"})]:
        return inner
    if forwarded == [((0,), {})]:
        return replace(inner, dtype_keyword="ignored")
    if forwarded == [(("int8", 0), {})]:
        return replace(inner, dtype_keyword="first")
    return Interface()


def generating_operator(function: Any) -> Any:
    """Return the operator from which a function was generated, or None if it was written by hand."""
    is_generated = function.__code__.co_name == "call" and "op" in function.__code__.co_freevars
    return inspect.getclosurevars(function).nonlocals["op"] if is_generated else None


def _of_operator(op: Any, own: tuple[Parameter, ...]) -> Interface:
    """A function that is generated from an operator takes its operands by name, and its attributes too."""
    if not all(info.name.isidentifier() for info in op.args_info):
        return Interface(own)
    operands = [Parameter(info.name, Parameter.POSITIONAL_OR_KEYWORD) for info in op.args_info]
    takes_more = op.attrs_type_key or op.get_attr("FRegionGetBodyParams") is not None
    rest = [item for item in own if takes_more or item.kind is not Parameter.VAR_KEYWORD]
    return Interface((*operands, *rest))


def _watch_wrapper(wrapper: Any) -> tuple[list[Any], list[str]]:
    """Call a copy of the wrapper around a spy: what does it pass on, and what does it warn of?"""
    forwarded: list[Any] = []
    spy = types.CellType(lambda *args, **kwargs: forwarded.append((args, kwargs)))
    cells = wrapper.__closure__ or ()
    closure = tuple(spy if cell.cell_contents is wrapper.__wrapped__ else cell for cell in cells)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            types.FunctionType(wrapper.__code__, wrapper.__globals__, closure=closure)(0, dtype="int8")
        except Exception:
            forwarded.clear()
    return forwarded, [str(warning.message) for warning in caught]


def _spell(parameters: tuple[Parameter, ...]) -> list[str]:
    """The comma-separated parts of a `def` with these parameters."""
    kinds = [parameter.kind for parameter in parameters]
    parts = []
    for parameter in parameters:
        bare = str(Parameter(parameter.name, parameter.kind))
        parts.append(bare if parameter.default is Parameter.empty else f"{bare}={_source(parameter.default)}")
    if Parameter.KEYWORD_ONLY in kinds and Parameter.VAR_POSITIONAL not in kinds:
        parts.insert(kinds.index(Parameter.KEYWORD_ONLY), "*")
    if Parameter.POSITIONAL_ONLY in kinds:
        parts.insert(kinds.count(Parameter.POSITIONAL_ONLY), "/")
    return parts


def _source(default: Any) -> str:
    if is_a(default, "MemoryScope"):
        return repr(str(default))  # Its name is taken in its place.
    if type(default) not in (type(None), bool, int, float, str, tuple, list, dict):
        return "..."
    try:
        ast.literal_eval(repr(default))
    except (ValueError, SyntaxError):
        return "..."
    return repr(default)
