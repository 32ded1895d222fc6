"""Seeded edits that change what a script means, or only how it is written, and that TVM mostly accepts."""

import ast
import re
from typing import NamedTuple

_NAMESPACES = {"T", "Tx", "R", "I", "cls", "range"}
_SIBLINGS = [
    ["serial", "parallel", "unroll", "vectorized"],
    ["spatial", "reduce", "opaque"],
    ["min", "max"],
    ["exp", "log", "sqrt", "tanh"],
    ["add", "subtract", "multiply"],
    ["relu", "gelu", "silu"],
    ["sum", "mean"],
    ["int32", "int64"],
    ["float16", "float32"],
    ["shared", "local", "global"],
    ["threadIdx.x", "threadIdx.y", "blockIdx.x"],
]
_OPERATORS = {ast.Add: ast.Sub, ast.Sub: ast.Add, ast.Mult: ast.Add, ast.FloorDiv: ast.Mod, ast.Lt: ast.LtE}


class Edit(NamedTuple):
    source: str
    line: int
    """Counted from 0."""
    columns: range


def _siblings(word):
    return [other for group in _SIBLINGS if word in group for other in group if other != word]


def _replacements(node, names, rng):
    match node:
        case ast.Name(ctx=ast.Load(), id=name) if name not in _NAMESPACES:
            yield rng.choice(names)
        case ast.Attribute(value=value, attr=attribute):
            yield from (f"{ast.unparse(value)}.{other}" for other in _siblings(attribute)[:1])
        case ast.Constant(value=bool(flag)):
            yield str(not flag)
        case ast.Constant(value=str(text)):
            yield repr(rng.choice(_siblings(text) or [text + "x"]))
        case ast.Constant(value=int(number) | float(number)):
            yield from (str(number + 1), f"({number} + 0)")
        case ast.BinOp(left=left, op=op, right=right):
            yield f"({ast.unparse(ast.BinOp(right, op, left))})"
            yield f"({ast.unparse(ast.BinOp(left, _OPERATORS.get(type(op), ast.Mult)(), right))})"
        case ast.Compare(left=left, ops=[op], comparators=[right]):
            yield ast.unparse(ast.Compare(left, [_OPERATORS.get(type(op), ast.Lt)()], [right]))
        case ast.Call(func=callee, args=args, keywords=[*kept, _]):
            yield ast.unparse(ast.Call(callee, args, kept))
        case ast.AnnAssign(target=target, value=ast.Call() as value):
            yield f"{ast.unparse(target)} = {ast.unparse(value)}"
        case ast.Assign() | ast.Expr():
            yield from ("pass", f"{ast.unparse(node)}; {ast.unparse(node)}")


def _functions(source):
    nodes = ast.walk(ast.parse(source))
    return [node for node in nodes if isinstance(node, ast.FunctionDef) and node.decorator_list]


def edit(source, rng):
    """Change one place in a script or, now and then, rename one of its variables throughout."""
    nodes = [
        node
        for function in _functions(source)
        for root in (*function.args.args, *function.body)
        for node in ast.walk(root)
        if hasattr(node, "lineno") and node.lineno == node.end_lineno
    ]
    names = sorted({node.id for node in nodes if isinstance(node, ast.Name)} - _NAMESPACES) or ["x"]
    edits = [(node, text) for node in nodes for text in _replacements(node, names, rng)]
    if not edits or rng.random() < 0.1:
        name = rng.choice(names)
        return Edit(re.sub(rf"(?<![.\w]){name}\b(?!=)", f"{name}_renamed", source), -1, range(0))
    node, text = rng.choice(edits)
    lines = source.split("\n")
    line = lines[node.lineno - 1]
    lines[node.lineno - 1] = line[: node.col_offset] + text + line[node.end_col_offset :]
    return Edit("\n".join(lines), node.lineno - 1, range(node.col_offset, node.col_offset + len(text)))
