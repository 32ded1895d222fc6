"""Moves shapes into a function's signature, and symbols and constants out of the function."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from ir_parser.dialects.tvm_tirx.migration.calls import arguments_of, namespace_of, tensor_type
from ir_parser.dialects.tvm_tirx.migration.draft import Draft, names_in
from ir_parser.ir.types import parse_dtype
from ir_parser.script import syntax_facts
from ir_parser.script.signatures import parameter_nodes
from ir_parser.script.values import TypeVariable


class Header:
    """The signature of one script, and the declarations at the top of its body."""

    def __init__(self, draft: Draft, function: ast.FunctionDef, prefix: str, taken: dict[str, str]) -> None:
        self._draft, self._function, self._prefix = draft, function, prefix
        self._taken = taken
        """This holds the names of host code, and the line of each name that was moved out so far."""
        self._parameters = {node.arg: node for node in parameter_nodes(function.args)}
        self.local = set(syntax_facts.assigned(function.body)) | self._parameters.keys()
        """The names that are not the host's."""
        self.needs_postponement = False

    def _put_outside(self, name: str, value: str) -> bool:
        """Define a name above the function, or above its module, unless that would hide another."""
        line, parent = f"{name} = {value}", self._draft.parents[self._function]
        if self._taken.setdefault(name, line) != line:
            return False
        self._draft.put_above(parent if isinstance(parent, ast.ClassDef) else self._function, line)
        self.local.discard(name)
        return True

    def _symbol(self, name: str, dtype: str) -> bool:
        return self._put_outside(name, f'{self._prefix}.dynamic("{name}", "{dtype}")')

    def _assignments(self) -> Iterator[tuple[ast.Assign, ast.Name, ast.Call]]:
        for statement in self._function.body:
            match statement:
                case ast.Assign(targets=[ast.Name() as name], value=ast.Call() as call):
                    yield statement, name, call

    def move_symbols(self) -> None:
        draft = self._draft
        for statement in self._function.body:
            symbols = _declared_symbols(draft, statement)
            if symbols and all(self._symbol(name, dtype) for name, dtype in symbols.items()):
                draft.remove(statement)
        for statement, name, call in self._assignments():
            if draft.builtin(call) == "T.meta_var" and len(call.args) == 1:
                is_constant = isinstance(draft.meaning(name).value, int | float | str)
                is_hosts = not any(used.id in self.local for used in names_in(call))
                if is_constant and is_hosts and self._put_outside(name.id, draft.text(call.args[0])):
                    draft.remove(statement)
        for string, expression in _shape_strings(draft, self._function):
            new = {name.id for name in names_in(expression)} - self._parameters.keys() - {self._prefix}
            if all(self._taken.get(name) or self._symbol(name, "int64") for name in sorted(new)):
                draft.replace(string, str(string.value).strip())
                self.needs_postponement |= any(name.id in self._parameters for name in names_in(expression))

    def move_shapes(self) -> None:
        """Turn each `A = T.match_buffer(a, ...)` into the parameter `A`."""
        draft, uses = self._draft, [name.id for name in names_in(*self._function.body)]
        for statement, name, call in self._assignments():
            given = arguments_of(draft, call) if draft.builtin(call) == "T.match_buffer" else None
            handle = getattr(given.pop("param", None), "id", "") if given else ""
            if not given or handle not in self._parameters or uses.count(handle) > 1 + (handle == name.id):
                continue
            read = {used.id for used in names_in(*given.values())}
            ty = tensor_type(draft, namespace_of(draft, call) or self._prefix, given)
            if ty and not read & (self.local - self._parameters.keys()):
                draft.replace(self._parameters[handle], f"{name.id}: {ty}")
                draft.remove(statement)
                self.needs_postponement |= bool(read & self._parameters.keys())


def _declared_symbols(draft: Draft, statement: ast.stmt) -> dict[str, str]:
    """Return the dtype of each name that `n = T.int32()` or `m, n = T.int64(), T.int64()` declares."""
    if not (isinstance(statement, ast.Assign) and len(statement.targets) == 1):
        return {}
    targets, values = (getattr(side, "elts", [side]) for side in (statement.targets[0], statement.value))
    found = {
        target.id: dtype
        for target, value in zip(targets, values, strict=False)
        if isinstance(target, ast.Name) and isinstance(value, ast.Call) and not (value.args or value.keywords)
        if parse_dtype(dtype := draft.builtin(value).removeprefix("T."))
    }
    return found if len(found) == len(targets) == len(values) else {}


def _shape_strings(draft: Draft, function: ast.FunctionDef) -> Iterator[tuple[ast.Constant, ast.expr]]:
    for parameter in parameter_nodes(function.args):
        call = parameter.annotation
        given = arguments_of(draft, call) if isinstance(call, ast.Call) else None
        if given and "shape" in given and draft.builtin(call) == "T.Buffer":
            for extent in getattr(given["shape"], "elts", [given["shape"]]):
                if isinstance(extent, ast.Constant) and isinstance(extent.value, str):
                    try:
                        yield extent, ast.parse(extent.value.strip(), mode="eval").body
                    except SyntaxError:
                        continue


def rewrite_type_variables(draft: Draft, prefix: str) -> None:
    """Turn the definition of each `TypeVar` that a script uses into that of a symbol."""
    names = list(names_in(draft.module))
    used = {name.id for name in names if isinstance(draft.meaning(name).value, TypeVariable)}
    in_shapes = (
        name.id
        for node in ast.walk(draft.module)
        if isinstance(node, ast.Call) and draft.builtin(node) == "T.Buffer"
        for name in names_in(node)
    )
    used.update(in_shapes)
    for name in names:
        match draft.parents[name]:
            case ast.Assign(value=ast.Call() as call) if name.id in used:
                if syntax_facts.dotted(call.func)[-1:] == ["TypeVar"]:
                    draft.replace(call, f'{prefix}.dynamic("{name.id}", "int64")')
