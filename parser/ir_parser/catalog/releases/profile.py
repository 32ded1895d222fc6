"""What the same text means in each release. Rules read these facts, and never a version number."""

from __future__ import annotations

import re
from dataclasses import dataclass, replace

from ir_parser.ir.paths.object_path import PathNaming

TVM = "tvm"
TVM_TIRX = "tvm_tirx"

LEGACY = "legacy"
"""The setting for every release before 0.25."""
MAIN = "main"
"""The setting for TVM's main branch."""


@dataclass(frozen=True, eq=False)
class Profile:
    """The defaults are those of TVM's newest release."""

    name: str
    package: str = TVM
    """The package that a user installs to have this release."""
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
    translated: bool = False
    """Whether a script is translated to Python and run, so that it has Python's scopes."""
    dtype_objects: bool = False
    """Whether `T.float32` can stand for "float32"."""
    default_layouts: bool = True
    """Whether a buffer that is given no layout gets the default one, rather than none."""
    path_naming: PathNaming | None = None
    """How its object paths differ from those of our IR."""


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
"""The releases of TVM, oldest first."""

_TIRX_0_1_0A4 = replace(
    _0_27,
    name="tirx-0.1.0a4",
    package=TVM_TIRX,
    s_tir_flag=False,
    mutable_scalars=False,
    promoting_comparisons=True,
    string_dimensions=False,
    type_variables=False,
    matching_copies=False,
    translated=True,
    dtype_objects=True,
    default_layouts=False,
    path_naming=PathNaming(
        fields={
            "PrimFunc": {".attrs.__dict__": ".attrs.dict", ".attrs": ".attrs.dict"},
            "BufferType": {".storage_scope": ".scope"},
            "PointerType": {".storage_scope": ".scope"},
            "BufferStore": {".buffer": ".dest"},
            "AllocBuffer": {".buffer": ".var", ".annotations": ".value.attrs.dict"},
            "DeclBuffer": {".buffer": ".var", ".data": ".value.args[0]"},
            "AttrStmt": {
                ".node.var": ".body_params[0]",
                ".node.thread_tag": ".args[0]",
                ".value": ".args[1]",
                ".node.dom.extent": ".args[1]",
            },
            "For": {".loop_var": ".var", ".min": ".begin", ".extent": ".end"},
        },
        copies={
            "AllocBuffer": {".value.ty": ".buffer.ty", ".value.ty_args[0]": ".buffer.ty"},
            "DeclBuffer": {".value.ty": ".buffer.ty", ".value.ty_args[0]": ".buffer.ty"},
        },
    ),
)
# The branch has had T.ptx in several forms, and no wheel shows which one a file is written for.
_MAIN = replace(_TIRX_0_1_0A4, name=MAIN, package=TVM, exact=False, namespaces=("T.ptx",))

SUCCESSORS = {profile.name: profile for profile in (_TIRX_0_1_0A4, _MAIN)}
"""The releases of the script language that follows 0.27, oldest first."""
*_, NEWEST_TIRX = (name for name, profile in SUCCESSORS.items() if profile.package == TVM_TIRX)


def release_number(version: str) -> tuple[int, ...]:
    """Return what orders versions. `legacy` comes before them all."""
    if version in SUCCESSORS:
        return *release_number(next(reversed(PROFILES))), [*SUCCESSORS].index(version)
    return tuple(int(part) for part in re.findall(r"\d+", version)[:2])


def nearest(version: str) -> Profile:
    """Return the profile of the last known release that is not newer than `version`."""
    if version in SUCCESSORS:
        return SUCCESSORS[version]
    number = release_number(version)
    return [profile for name, profile in PROFILES.items() if release_number(name) <= number][-1]
