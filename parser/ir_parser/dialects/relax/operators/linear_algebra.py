"""Products of matrices, and Einstein sums."""

from __future__ import annotations

import re
from collections import Counter

from ir_parser.affine.polynomial import Integer, differ, is_known, maximum, unknown
from ir_parser.diagnostics.findings import are, count
from ir_parser.dialects.relax.convert import dialect
from ir_parser.dialects.relax.operators import operands, require, settings
from ir_parser.dialects.relax.operators.call import OperatorCall
from ir_parser.dialects.relax.operators.family import Result, family
from ir_parser.dialects.relax.operators.operands import tensor
from ir_parser.dialects.relax.operators.tensor import Extents, Tensor
from ir_parser.ir.relax import RelaxCall
from ir_parser.script.binder import Arguments
from ir_parser.script.parser import BuiltinCall, Category
from ir_parser.script.python import calls
from ir_parser.script.values import Argument, Value

_SUBSCRIPT = r"[A-Za-z]*(?:\.\.\.[A-Za-z]*)?"
_EQUATION = re.compile(rf"{_SUBSCRIPT}(?:,{_SUBSCRIPT})*(?:->{_SUBSCRIPT})?")


@family({"matmul": "The matrix product, with broadcasting over the leading dimensions."}, tensor, tensor)
def _matmul(site: OperatorCall, a: Tensor, b: Tensor) -> Result:
    dtype = require.arithmetic_dtype(a, b) if site.omitted("out_dtype") else site["out_dtype"]
    result = a.typed(dtype).on(require.shared_device((a, b)))
    if a.ndim is None or b.ndim is None:
        return result.ranked(None)
    require.least_rank(a, 1)
    require.least_rank(b, 1)
    left, right = a.extents(), b.extents()
    rows, columns = left[-2:-1], right[-1:] if b.ndim > 1 else ()
    batch = require.broadcast(a, left[:-2], b, right[:-2])
    if batch is None:
        return result.ranked(max(a.ndim, b.ndim))
    inner = right[-2:][0]
    written = site.args[1]
    if differ(left[-1], inner) and isinstance(written, RelaxCall) and written.span == site.span:
        # The transposition is `R.linear`'s own, so the message shows the weight as it was given.
        b = b.shaped(reversed(right))
    require.equal(a, left[-1], b, inner, "inner extents")
    return result.derived((*batch, *rows, *columns), b)


@dialect.builtin(Category.INTRINSIC, {"R.linear": "`data` times the transpose of `weight`, plus `bias`."})
def _linear(call: BuiltinCall) -> Value:
    def apply(name: str, *arguments: Argument) -> Value:
        entry = call.parser.language.catalog.find(name)
        return calls.call(call.parser, entry, Arguments([*arguments]), call.span)

    weight = call["weight"]
    transposed = Argument(apply("R.permute_dims", weight), weight.span)
    result = apply("R.matmul", call["data"], transposed, call["out_dtype"])
    bias = call.given("bias")
    return apply("R.add", Argument(result, call.span), bias) if bias else result


@family({"outer": "The outer product of two vectors."}, tensor, tensor)
def _outer(site: OperatorCall, a: Tensor, b: Tensor) -> Result:
    require.known_rank(a, b)
    require.rank(a, 1)
    require.rank(b, 1)
    return a.derived((*a.extents(1), *b.extents(1)), b).on(None)


def _merge(site: OperatorCall, label: str, old: Integer, new: Integer) -> Integer:
    if isinstance(old, int) and isinstance(new, int):
        if old != new and 1 not in (old, new):
            raise site.fault("subscripts", f"gives `{label}` the extents {old} and {new}, which differ")
        return max(old, new)
    if isinstance(old, int) or isinstance(new, int):
        return new if isinstance(old, int) else old
    return maximum(old, new) if old == new or (is_known(old) and is_known(new)) else unknown()


@family({"einsum": "A sum of products, in Einstein's notation."}, operands.tensors, subscripts=settings.text)
def _einsum(site: OperatorCall, parts: list[Tensor] | None) -> Result:
    if parts is None:
        return None
    result = parts[0].ranked(None).on(require.shared_device(parts))
    if site["subscripts"] is None or any(part.shape is None for part in parts):
        return result
    require.identical_dtype(*parts)
    equation = site["subscripts"].replace(" ", "")
    if not _EQUATION.fullmatch(equation):
        if "," in equation.partition("->")[2]:
            return result
        raise site.fault("subscripts", 'is not an equation such as "ij,jk->ik"')
    inputs, arrow, output = equation.replace("...", ".").partition("->")
    terms = inputs.split(",")
    if len(terms) != len(parts):
        given = f"{len(parts)} {are(len(parts))} given"
        raise site.fault("subscripts", f"describes {count(len(terms), 'operand')}, but {given}")
    if not arrow:
        uses = Counter("".join(terms))
        output = "".join(sorted(label for label in uses if label == "." or uses[label] == 1))
    extents: dict[str, Extents] = {}
    for term, part in zip(terms, parts, strict=True):
        if "." in term:
            require.least_rank(part, len(term) - 1)
        else:
            require.rank(part, len(term), f"for the subscripts `{term}`")
        rest = part.extents()
        spanned = len(rest) - len(term) + 1
        for label in term:
            if label == ".":
                own, rest = rest[:spanned], rest[spanned:]
                merged = require.broadcast(parts[0], extents.get(label, ()), part, own)
                if merged is None:
                    return result
                extents[label] = merged
            else:
                extents[label] = (_merge(site, label, extents.get(label, rest)[0], rest[0]),)
                rest = rest[1:]
    if missing := [label for label in output if label not in extents and label != "."]:
        raise site.fault("subscripts", f"has `{missing[0]}` in its result but in no operand")
    return result.shaped(extent for label in output for extent in extents.get(label, ()))
