"""Seeded one-line slips in a TileLang kernel: one of each kind, so that typos do not crowd out the rest."""

import ast
import copy
import re
from collections import defaultdict

_CONFUSED = {
    "memory": ("alloc_shared", "alloc_fragment", "alloc_local"),
    "loop": ("Parallel", "serial", "Pipelined", "vectorized"),
}
_DTYPES = ("float16", "bfloat16", "float32", "int32", "int8")


def _changed(node, **fields):
    other = copy.copy(node)
    vars(other).update(fields)
    return ast.unparse(other)


def _swapped(items):
    return [*items[:-2], items[-1], items[-2]]


def _of_call(node, names):
    name = getattr(node.func, "attr", "")
    for keyword in node.keywords:
        yield "keyword dropped", _changed(node, keywords=[item for item in node.keywords if item != keyword])
    if len(node.args) > 1:
        yield "arguments swapped", _changed(node, args=_swapped(node.args))
        yield "argument dropped", _changed(node, args=node.args[:-1])
    if name.startswith("alloc_") and node.args and isinstance(shape := node.args[0], ast.Tuple | ast.List):
        for at in range(len(shape.elts)):
            for text in (
                *names["size"],
                *map(f"({ast.unparse(shape.elts[at])}) {{}}".format, ("* 2", "// 2", "+ 1")),
            ):
                extents = [*shape.elts[:at], ast.parse(text, mode="eval").body, *shape.elts[at + 1 :]]
                yield "extent", _changed(node, args=[ast.Tuple(extents), *node.args[1:]])
        for extents in (shape.elts[:-1], _swapped(shape.elts)) if len(shape.elts) > 1 else ():
            yield "shape", _changed(node, args=[ast.Tuple(extents), *node.args[1:]])


def _replacements(node, names):
    """Yield the kind and the text of each slip at a node."""
    match node:
        case ast.Call(func=ast.Attribute(value=ast.Name(id="T"))):
            yield from _of_call(node, names)
        case ast.Name(ctx=ast.Load(), id=name) if name != "T":
            yield "misspelt", name + name[-1]
            for kind in (kind for kind in names if name in names[kind]):
                yield from ((f"wrong {kind}", other) for other in names[kind])
        case ast.Attribute(value=ast.Name(id="T"), attr=name):
            yield "misspelt", f"T.{name[:-1]}"
            for kind, group in (*_CONFUSED.items(), ("wrong dtype", _DTYPES)):
                yield from ((kind, f"T.{other}") for other in group if name in group)
        case ast.Constant(value=str(name)) if name in _DTYPES:
            yield from (("wrong dtype", repr(other)) for other in _DTYPES)
        case ast.keyword(arg=str(name), value=ast.Constant(value=bool(flag))):
            yield "keyword's value", f"{name}={not flag}"
        case ast.keyword(arg="threads"):
            yield from (("keyword's value", f"threads={count}") for count in (32, 96, 256, 512))
        case ast.keyword(arg="dim" | "num_stages" as name):
            yield from (("keyword's value", f"{name}={number}") for number in range(3))
        case ast.Subscript(slice=ast.Tuple(elts=[_, _, *_] as indices)):
            yield "index dropped", _changed(node, slice=ast.Tuple(indices[:-1]))
            yield "indices swapped", _changed(node, slice=ast.Tuple(_swapped(indices)))
        case ast.BinOp(op=ast.FloorDiv()):
            yield "division", f"({_changed(node, op=ast.Div())})"
        case ast.Assign() | ast.AugAssign() | ast.Expr(value=ast.Call()):
            yield "statement dropped", "pass"


def _names(nodes):
    """Return the names that may be mistaken for each other, by what they stand for."""
    found = defaultdict(set)
    for node in nodes:
        match node:
            case ast.Assign(
                targets=[ast.Name(id=name)],
                value=ast.Call(func=ast.Attribute(attr=callee), args=[shape, *rest]),
            ) if callee in _CONFUSED["memory"]:
                found["tile"].add(name)
                found["size"].update(re.findall(r"\b(?<!\.)[A-Za-z_]\w*\b(?![.(])", ast.unparse(shape)))
                found["dtype"].update(item.id for item in rest[:1] if isinstance(item, ast.Name))
            case ast.For(target=target) | ast.With(items=[ast.withitem(optional_vars=ast.expr() as target)]):
                found["index"].update(item.id for item in ast.walk(target) if isinstance(item, ast.Name))
    return defaultdict(list, {kind: sorted(names) for kind, names in found.items()})


def tile_slips(source, lines, rng):
    """Yield the kind, the line from 0 and the new text of different slips in a range of lines."""
    texts, tree = source.split("\n"), ast.parse(source)
    nodes = [node for node in ast.walk(tree) if getattr(node, "lineno", 0) - 1 in lines]
    names, kinds = _names(nodes), defaultdict(list)
    for node in nodes:
        if hasattr(node, "lineno") and node.lineno == node.end_lineno:
            line = texts[node.lineno - 1].encode()
            for kind, text in _replacements(node, names):
                if text != ast.unparse(node):
                    edited = line[: node.col_offset] + text.encode() + line[node.end_col_offset :]
                    kinds[kind].append((node.lineno - 1, edited.decode()))
    for kind in rng.sample(sorted(kinds), len(kinds)):
        yield kind, *rng.choice(kinds[kind])
