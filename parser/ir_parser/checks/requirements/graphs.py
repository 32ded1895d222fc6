"""What the calls of a Relax function require of its symbolic sizes."""

from __future__ import annotations

import ast
from collections.abc import Iterable

from ir_parser.affine.expressions import to_integer
from ir_parser.affine.polynomial import Integer, floordiv, is_known, product, terms_of, variables
from ir_parser.checks.effects.ranges import spelt
from ir_parser.checks.requirements.conditions import equal, multiple, quotients
from ir_parser.diagnostics.findings import Finding, PendingFix
from ir_parser.dialects.tir.requirements import line_before, unstated_requirement
from ir_parser.ir.expr import Expr, Var
from ir_parser.ir.kinds import NameKind
from ir_parser.ir.paths.to_source import statements_around
from ir_parser.ir.printer import show_shape
from ir_parser.ir.relax import RelaxCall, RelaxVar, Tuple
from ir_parser.ir.relax_types import Shape, TensorType


def _is_plain(size: Integer) -> bool:
    """Whether a size is a sum of products of variables, so that equal sizes are equal polynomials."""
    atoms = (atom for monomial in terms_of(size) for atom in monomial.atoms)
    return is_known(size) and all(_is_free(atom.head) and not atom.operands for atom in atoms)


def _is_free(head: object) -> bool:
    """Whether a factor is a variable that no binding has computed from others."""
    return isinstance(head, Var) and head.role.kind is not NameKind.PRIMITIVE


def must_equal(
    call: RelaxCall, pairs: Iterable[tuple[Expr, Expr]], reason: str, shape: Shape | None
) -> Finding | None:
    """Report the first pair of extents that may differ. The second of each belongs to `shape`."""
    for wanted, given in pairs:
        left, right = to_integer(given), to_integer(wanted)
        may_differ = left != right and variables(left, right) and _is_plain(left) and _is_plain(right)
        if may_differ and (source := equal(left, right).source):
            stated = [right if each is given else to_integer(each) for each in shape or ()]
            return unstated_requirement(source, reason, call.span, _cast(call, shape, stated))
    return None


def same_size(call: RelaxCall, old: Shape, new: Shape) -> Finding | None:
    """Report a reshape that keeps the number of elements only for some sizes."""
    sizes = [*map(to_integer, old)]
    before, after = product(sizes), product(map(to_integer, new))
    if before == after or not _is_plain(before):
        return None
    reason = f"{show_shape(old)} and {show_shape(new)} hold different numbers of elements otherwise"
    if _is_plain(after):
        source = equal(before, after).source
        # Several sizes that the operand does not have were most likely computed to fit.
        is_meant = len(variables(after) - variables(before)) > 1
        return (
            unstated_requirement(source, reason, call.span, None, is_likely_meant=is_meant)
            if source
            else None
        )
    for dividend, divisor in quotients(after):
        condition = multiple(dividend, divisor)
        if (
            condition.right != 1
            and condition.source
            and after * dividend == before * divisor * floordiv(dividend, divisor)
        ):
            whole = floordiv(condition.left, condition.right) * condition.right
            stated = [whole if size == condition.left else size for size in sizes]
            fix = _cast(call, old, stated) if stated != sizes else None
            return unstated_requirement(condition.source, reason, call.span, fix)
    return None


def _cast(call: RelaxCall, shape: Shape | None, stated: list[Integer]) -> PendingFix | None:
    """Return the fix that casts the operand of a shape to other extents, which TVM checks as it runs."""
    origin, node = call.span
    around, extents = statements_around(origin.fragment, node), [*map(spelt, stated)]
    namespace = _namespace(around[0]) if around else None
    if not (namespace and isinstance(node, ast.AST)) or origin.call or None in extents:
        return None
    written = {each.id for each in ast.walk(node) if isinstance(each, ast.Name)}
    for operand in (item for arg in call.args for item in (arg.fields if isinstance(arg, Tuple) else (arg,))):
        match operand:
            case RelaxVar(name=name, ty=TensorType(vdevice=None) as ty) if ty.shape is shape and ty.dtype:
                text = ", ".join(filter(None, extents)) + "," * (len(extents) == 1)
                line = f'{name} = {namespace}.match_cast({name}, {namespace}.Tensor(({text}), "{ty.dtype}"))'
                if name in written:
                    return line_before(origin, around[-1], line, f"Cast `{name}` to ({text})")
    return None


def _namespace(function: ast.stmt) -> str | None:
    """Return the file's name for Relax, which is `R` in `@R.function`."""
    for decorator in getattr(function, "decorator_list", ()):
        match getattr(decorator, "func", decorator):
            case ast.Attribute(value=owner, attr="function"):
                return ast.unparse(owner)
    return None
