"""Seeded one-line edits of valid programs, of the kinds that people make."""

import ast
import re

_NAMESPACES = {"txl", "T", "Tx", "R", "I"}
_DTYPES = ["int32", "int64", "float16", "float32", "uint8", "flaot32"]


def _script_nodes(tree, decorator):
    for function in ast.walk(tree):
        decorators = function.decorator_list if isinstance(function, ast.FunctionDef) else ()
        if any(decorator in ast.unparse(node) for node in decorators):
            yield from (node for root in (*function.args.args, *function.body) for node in ast.walk(root))


def _replacements(node, names, rng):
    match node:
        case ast.Name(ctx=ast.Load(), id=name) if name not in _NAMESPACES:
            yield from (f"{name}q", rng.choice(names), rng.choice(names))
        case ast.Attribute(value=value, attr=attribute):
            yield f"{ast.unparse(value)}.{attribute}q"
        case ast.Constant(value=str(text)) if re.fullmatch(r"u?int\d+|float\d+", text):
            yield repr(rng.choice(_DTYPES))
        case ast.Constant(value=int(number)):
            yield from (str(number + 1), f"{number}.5")
        case ast.Subscript(value=value, slice=ast.Tuple(elts=[*kept, _])) if kept:
            yield f"{ast.unparse(value)}[{', '.join(map(ast.unparse, kept))}]"
        case ast.Subscript(value=value, slice=index):
            yield f"{ast.unparse(value)}[{ast.unparse(index)}, 0]"
        case ast.Call(func=callee, args=[first, *rest], keywords=keywords):
            for arguments in ([*rest], [*rest[:1], first, *rest[1:]]):
                yield ast.unparse(ast.Call(callee, arguments, keywords))
        case ast.arg(arg=name):
            yield name
        case ast.Assign() | ast.AnnAssign() | ast.Expr() | ast.Return():
            yield from ("pass", f"{ast.unparse(node)}; {ast.unparse(node)}")


def slip(source, rng):
    """Return the source with one slip in a script, or as it is if it has no place for one."""
    return next(slips(source, rng), source)


def slips(source, rng, decorator=""):
    """Yield the source again and again, each time with one slip in a function whose decorator has a word."""
    nodes = [
        node
        for node in _script_nodes(ast.parse(source), decorator)
        if hasattr(node, "lineno") and node.lineno == node.end_lineno
    ]
    names = sorted({node.id for node in nodes if isinstance(node, ast.Name)} - _NAMESPACES) or ["x"]
    edits = [(node, text) for node in nodes for text in _replacements(node, names, rng)]
    while edits:
        node, text = rng.choice(edits)
        lines = source.encode().split(b"\n")
        line = lines[node.lineno - 1]
        lines[node.lineno - 1] = line[: node.col_offset] + text.encode() + line[node.end_col_offset :]
        yield b"\n".join(lines).decode()
