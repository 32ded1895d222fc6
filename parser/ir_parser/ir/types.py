"""The types of scalars, vectors and pointers."""

from __future__ import annotations

import re
from dataclasses import dataclass, replace
from functools import lru_cache

_NARROW_FLOATS = {
    **dict.fromkeys(
        [
            "float8_e3m4",
            "float8_e4m3",
            "float8_e4m3b11fnuz",
            "float8_e4m3fn",
            "float8_e4m3fnuz",
            "float8_e5m2",
            "float8_e5m2fnuz",
            "float8_e8m0fnu",
        ],
        8,
    ),
    "float6_e2m3fn": 6,
    "float6_e3m2fn": 6,
    "float4_e2m1fn": 4,
}
_DEFAULT_BITS = {"int": 32, "uint": 32, "float": 32, "bfloat": 16, "bool": 8}
_SPELLING = re.compile(
    rf"(?:({'|'.join(_NARROW_FLOATS)})|({'|'.join(_DEFAULT_BITS)})([0-9]{{0,3}}))"
    r"(?:x(vscalex)?([0-9]{1,5}))?"
)

COMMON_DTYPES = (
    *(f"{code}{bits}" for code in ("int", "uint") for bits in (8, 16, 32, 64)),
    *("float16", "float32", "float64", "bfloat16", "bool"),
    *_NARROW_FLOATS,
)


@dataclass(frozen=True, slots=True)
class DType:
    """A scalar or vector type. A scalable vector has `lanes` times the machine's `vscale` lanes."""

    code: str
    bits: int
    lanes: int = 1
    scalable: bool = False

    def __str__(self) -> str:
        name = self.code if self.code in (*_NARROW_FLOATS, "bool", "void") else f"{self.code}{self.bits}"
        if self.scalable:
            return f"{name}xvscalex{self.lanes}"
        return name if self.lanes <= 1 else f"{name}x{self.lanes}"

    @property
    def is_integer(self) -> bool:
        return self.code in ("int", "uint")

    @property
    def is_float(self) -> bool:
        return "float" in self.code

    @property
    def is_vector(self) -> bool:
        return self.lanes > 1 or self.scalable

    @property
    def element(self) -> DType:
        return DType(self.code, self.bits) if self.is_vector else self

    def widened(self, like: DType) -> DType:
        """Return this element type with the lanes of `like`."""
        return replace(self, lanes=like.lanes, scalable=like.scalable) if like.is_vector else self.element

    def limits(self) -> tuple[int, int]:
        """Return the least and greatest value of an integer or boolean type."""
        if self.code == "bool" or self.bits <= 1:
            return 0, 1
        if self.code == "uint":
            return 0, 2**self.bits - 1
        return -(2 ** (self.bits - 1)), 2 ** (self.bits - 1) - 1


BOOL = DType("bool", 8)
INT32 = DType("int", 32)
INT64 = DType("int", 64)
UINT32 = DType("uint", 32)
FLOAT32 = DType("float", 32)
VOID = DType("void", 0, 0)


@dataclass(frozen=True, slots=True)
class PointerType:
    """A pointer. None stands for an element type or a scope that cannot be known."""

    element_type: DType | None = None
    storage_scope: str | None = None

    def __str__(self) -> str:
        if self.element_type in (None, VOID):
            return "handle"
        scope = f', "{self.storage_scope}"' if self.storage_scope not in (None, "global") else ""
        return f'handle("{self.element_type}"{scope})'


@dataclass(frozen=True, slots=True)
class OpaqueType:
    """A type that is neither arithmetic nor a pointer, such as a tuple or a string."""

    name: str

    def __str__(self) -> str:
        return self.name


@lru_cache(maxsize=1024)
def parse_dtype(spelling: str) -> DType | None:
    """Return the type that a string names, or None if it names none."""
    if spelling == "void":
        return VOID
    match = _SPELLING.fullmatch(spelling)
    if match is None:
        return None
    narrow, code, bits, scalable, lanes = match.groups()
    width = _NARROW_FLOATS[narrow] if narrow else int(bits or 0) or _DEFAULT_BITS[code]
    if width > 255 or int(lanes or 1) == 0:
        return None
    return DType(narrow or code, width, int(lanes or 1), bool(scalable))


def _family(dtype: DType) -> int:
    if dtype.code in _NARROW_FLOATS:
        return dtype.bits
    return {"float": 20, "bfloat": 10, "bool": 0}.get(dtype.code, 1)


def promote(a: DType, b: DType) -> DType | None:
    """Return the type in which arithmetic on `a` and `b` is done, or None if there is none."""
    if a == b:
        return a
    if VOID in (a, b) or (a.is_vector and b.is_vector and (a.lanes, a.scalable) != (b.lanes, b.scalable)):
        return None
    if _family(a) != _family(b):
        wider = max(a, b, key=_family)
    elif a.code in _NARROW_FLOATS and a.code != b.code:
        return None
    else:
        wider = max(a, b, key=lambda dtype: (dtype.bits, dtype.code == "uint"))
    return wider.widened(a if a.is_vector else b)
