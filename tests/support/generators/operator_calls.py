"""Generates calls of an operator from its recipe, about half of them with a slip.

In a recipe, `<x|y>` is a choice, `#` an axis, `@` a list of axes and `~` an einsum's arrow. `{f:a,b}` is a
tensor: its dtype (`f` is the case's float, `i` its integer), then its extents. A letter is the same extent
throughout a case, also as `$a`; `*` is the same shape throughout, and `?` any shape.
"""

import ast
import random
import re
from typing import NamedTuple

from support.generators.operator_recipes import RECIPES

HEADER = "from tvm.script import ir as I, relax as R, tirx as T\nimport foreign\n"
_DTYPES = ["float32", "float16", "float64", "bfloat16", "int32", "int64", "uint8", "bool", "float8_e5m2"]
_CONSTANTS = [1, 2, 3, 4, 4, 6, 8]
_SYMBOLS = ["n", "n", "m", "n * 2", "n + 1", "n * m"]
_NOT_TENSORS = ["dims", "1.5", "None", '"text"', "[]", "n", "R.tuple()"]
_WRONG_SETTINGS = ["None", "1.5", '"text"', "[1.5]", "n", "dims", "T.int64(1)", "True", "(1, 1)"]


class Parameter(NamedTuple):
    shape: tuple | None
    dtype: str | None
    ndim: int = -1

    def __str__(self):
        rank = f"ndim={self.ndim}" if self.shape is None else repr(self.shape)
        return f"R.Tensor({rank}, dtype={self.dtype!r})"


class Case(NamedTuple):
    parameters: dict
    call: str

    def __str__(self):
        return f"{self.call} with {', '.join(f'{name}: {ty}' for name, ty in self.parameters.items())}"

    def script(self):
        parameters = "".join(f", {name}: {ty}" for name, ty in self.parameters.items())
        return (
            f'{HEADER}@R.function(pure=False)\ndef f(dims: R.Shape(["n", "m"]){parameters}):\n'
            f"    n = T.int64()\n    m = T.int64()\n    y = {self.call}\n    return dims\n"
        )


def _slip(rng, tensor, extent):
    shape = list(tensor.shape)
    kind = rng.choice(["extent", "extent", "extent", "more", "fewer", "dtype", "dtype", "vague"])
    if kind == "dtype":
        return tensor._replace(dtype=rng.choice([*_DTYPES, None]))
    if kind == "vague":
        return tensor._replace(shape=None, ndim=rng.choice([len(shape), len(shape), -1]))
    if kind == "more" or not shape:
        shape.insert(rng.randint(0, len(shape)), extent())
    else:
        at = rng.randrange(len(shape))
        shape[at : at + 1] = [extent()] * (kind == "extent")
    return tensor._replace(shape=tuple(shape))


def _case(name, rng):
    symbolic = rng.choice([0, 0, 0.4])

    def extent():
        return rng.choice(_SYMBOLS if rng.random() < symbolic else _CONSTANTS)

    def any_shape():
        return tuple(extent() for _ in range(rng.choice([0, 1, 2, 2, 3, 3, 4])))

    letters, shared = {letter: extent() for letter in "abcde"}, any_shape()
    dtypes = {"f": rng.choice(_DTYPES[:2]), "i": rng.choice(["int32", "int64"])}
    parameters = {}

    def tensor(match):
        dtype, extents = match.groups()
        shape = {"*": shared, "?": any_shape(), "": ()}.get(extents)
        if shape is None:
            shape = tuple(letters.get(part) or int(part) for part in extents.split(","))
        parameters[f"x{len(parameters)}"] = Parameter(shape, dtypes.get(dtype, dtype))
        return f"x{len(parameters) - 1}"

    text, more = RECIPES[name], True
    while more:
        text, more = re.subn(r"<([^<>]*)>", lambda match: rng.choice(match[1].split("|")), text)
    text = re.sub("@", lambda _: f"[{', '.join('#' * rng.choice([0, 1, 1, 2, 2]))}]", text)
    text = re.sub("#", lambda _: str(rng.choice([0, 0, 1, 1, -1, -1, 2, -2, 3, -4])), text)
    text = re.sub(r"\$(\w)", lambda match: f"({letters[match[1]]})", text)
    text = re.sub(r"\{(\w+):([^}]*)\}", tensor, text).replace("~", "->")

    luck = rng.random()
    if parameters and luck < 0.45:
        victim = rng.choice([*parameters])
        if luck < 0.04:
            text = text.replace(victim, rng.choice(_NOT_TENSORS))
        else:
            parameters[victim] = _slip(rng, parameters[victim], extent)
    elif luck > 0.93:
        text = re.sub(r'=(-?\w+|"\w+")(?=,|$)', lambda _: f"={rng.choice(_WRONG_SETTINGS)}", text, count=1)
    return Case(parameters, f"R.{name}({text})")


class _Foreign:
    def __repr__(self):
        return "foreign.extent"


def obscured(case, rng):
    """Return the case with one argument, list item or extent taken from code that cannot be read."""
    shaped = [name for name, tensor in case.parameters.items() if tensor.shape]
    if shaped and rng.random() < 0.4:
        name = rng.choice(shaped)
        shape = list(case.parameters[name].shape)
        shape[rng.randrange(len(shape))] = _Foreign()
        return case._replace(
            parameters=case.parameters | {name: case.parameters[name]._replace(shape=tuple(shape))}
        )
    call = ast.parse(case.call, mode="eval").body
    parts = [*call.args, *(keyword.value for keyword in call.keywords)]
    parts += [item for part in parts if isinstance(part, ast.Tuple | ast.List) for item in part.elts]
    part = rng.choice(parts)
    return case._replace(
        call=f"{case.call[: part.col_offset]}foreign.value{case.call[part.end_col_offset :]}"
    )


def generate(name, number, seed=0):
    rng = random.Random(f"{name} {seed}")
    return [*{str(case): case for case in (_case(name, rng) for _ in range(number))}.values()]
