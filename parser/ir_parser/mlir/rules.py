"""The rules of MLIR's affine language. An error is what `mlir-opt` rejects."""

from __future__ import annotations

from functools import partial

from ir_parser.diagnostics import findings
from ir_parser.diagnostics.model import Severity

_rule = partial(findings.Rule, language="mlir")

SYNTAX = _rule(
    "affine-syntax",
    "A map, a set or a list of subscripts lacks punctuation or an operand, or holds a token that it cannot.",
    "#map = affine_map<(i, j) -> (i +, j)>",
)
OLD_SYNTAX = _rule(
    "affine-old-syntax",
    "A map is written as in 2018: without `affine_map<...>`, with `floordiv(e, n)` or `ceildiv(e, n)`, or "
    "with `size`. A fix rewrites it, unless it has `size`, for which today's maps have no place.",
    "#map = (i, j)[s0] -> (floordiv(i, 4) + s0, j)",
    migration=True,
)
UNDECLARED = _rule(
    "affine-undeclared",
    "An expression uses a name that is none of its map's dimensions and symbols.",
    "#map = affine_map<(d0) -> (d0 + s0)>",
)
REPEATED = _rule(
    "affine-repeated",
    "Two of a map's dimensions and symbols have the same name.",
    "#map = affine_map<(i, j)[i] -> (i + j)>",
)
NON_AFFINE = _rule(
    "non-affine",
    "Both factors of a product depend on dimensions, or a divisor does. What MLIR cancels as it parses, "
    "such as `d1 - d1`, depends on nothing.",
    "#map = affine_map<(d0, d1) -> (d0 * d1)>",
)
ZERO_DIVISOR = _rule(
    "affine-zero-divisor",
    "The right side of `floordiv`, `ceildiv` or `mod` is zero. MLIR accepts that, but it has no value.",
    "#map = affine_map<(d0) -> (d0 mod 0)>",
    Severity.WARNING,
)
UNDEFINED_ALIAS = _rule(
    "undefined-alias",
    "An alias is used before it is defined, or on the other side of a `// -----` line.",
    "#halve = affine_map<(i) -> (i floordiv 2)>\n#maps = [#half]",
)
REDEFINED_ALIAS = _rule(
    "redefined-alias",
    "An alias is defined twice with no `// -----` line between.",
    "#step = affine_map<(i) -> (i + 1)>\n#step = affine_map<(i) -> (i + 2)>",
)
KIND = _rule(
    "affine-kind",
    "A set stands where a map is needed, or the other way round.",
    "#even = affine_set<(i) : (i mod 2 == 0)>\n!row = memref<8xf32, #even>",
)
OPERANDS = _rule(
    "affine-operands",
    "A map or set is given more or fewer operands than it has dimensions and symbols.",
    "func.func @f(%r: index) {\n  %k = affine.apply affine_map<(r, c) -> (r * 8 + c)>(%r)\n  return\n}",
)
RESULTS = _rule(
    "affine-results",
    "A map has the wrong number of results for its operation: `affine.apply` takes one, and a loop's bound "
    "takes several only after `max` or `min`.",
    "func.func @f(%n: index) {\n  affine.for %i = 0 to affine_map<()[n] -> (n, 64)>()[%n] {\n  }\n"
    "  return\n}",
)
RANK = _rule(
    "affine-rank",
    "Subscripts, a layout or an indexing map do not fit the rank of their memref or tensor, or indexing "
    "maps do not fit the operands and loops of their `linalg.generic`.",
    "!tile = memref<16x16xf32, affine_map<(i) -> (i)>>",
)
