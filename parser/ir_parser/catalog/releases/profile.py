"""What the same text means in each release. Rules read these facts, and never a version number."""

from __future__ import annotations

import re
from dataclasses import dataclass, replace

LEGACY = "legacy"
"""The setting for every release before 0.25."""


@dataclass(frozen=True)
class Profile:
    """The defaults are the newest release's."""

    name: str
    exact: bool = True
    """Whether it describes one release. If not, no name, keyword or intrinsic's operand is in doubt."""

    s_tir_flag: bool = True
    """Whether blocks need `s_tir=True`. Without the flag, every function is schedulable."""
    mutable_scalars: bool = True
    """Whether `x = e` declares a mutable scalar, rather than a binding."""
    allocation_is_statement: bool = True
    """Whether `T.alloc_buffer` allocates where it stands, rather than in the enclosing block."""
    scoped_declarations: bool = False
    """Whether bindings, allocations and `T.decl_buffer` can follow `with`."""
    undeclared_buffers: bool = False
    """Whether a body may use a `T.Buffer(...)` that nothing declares."""
    vector_slices: bool = False
    """Whether `A[i : i + 4]` is a vector load where a value is needed."""
    promoting_comparisons: bool = False
    """Whether `==` and `!=` promote their operands, as `<` does."""
    expression_dtype: bool = False
    """Whether an expression has `.dtype`."""
    typed_pointers: bool = True
    """Whether "handle" is a pointer type of its own, rather than a dtype like any other."""
    string_dimensions: bool = True
    """Whether a string in a TIR signature's shape declares a variable."""
    type_variables: bool = True
    """Whether a `TypeVar` or a type parameter is a symbolic dimension, in TIR and Relax alike."""
    matching_copies: bool = True
    """Whether the parser compares the two regions of a tile copy."""
    namespaces: tuple[str, ...] = ()
    """Plain namespaces of functions that later became values with a behaviour of their own."""
    struct_info: bool = False
    """Whether a Relax value's type is its `.struct_info`, and a tensor has `.shape` and the like itself."""
    void_is_omitted: bool = False
    """Whether `out_dtype="void"` asks a Relax operator for its operand's dtype, as None does."""


_0_27 = Profile("0.27")
_0_26 = replace(_0_27, name="0.26", type_variables=False, vector_slices=True, namespaces=("T.ptx",))
_0_25 = replace(
    _0_26,
    name="0.25",
    expression_dtype=True,
    typed_pointers=False,
    string_dimensions=False,
    matching_copies=False,
    struct_info=True,
    void_is_omitted=True,
)
_LEGACY = replace(
    _0_25,
    name=LEGACY,
    exact=False,
    s_tir_flag=False,
    mutable_scalars=False,
    allocation_is_statement=False,
    scoped_declarations=True,
    undeclared_buffers=True,
    promoting_comparisons=True,
)

PROFILES = {profile.name: profile for profile in (_LEGACY, _0_25, _0_26, _0_27)}
"""Oldest first."""


def release_number(version: str) -> tuple[int, ...]:
    """Return what orders versions. `legacy` comes before them all."""
    return tuple(int(part) for part in re.findall(r"\d+", version)[:2])


def nearest(version: str) -> Profile:
    """Return the profile of the last known release that is not newer than `version`."""
    number = release_number(version)
    return [profile for name, profile in PROFILES.items() if release_number(name) <= number][-1]
