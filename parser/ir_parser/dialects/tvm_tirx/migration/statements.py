"""Rewrites the assignments and conditions of a script, so that they mean what they did."""

from __future__ import annotations

import ast
from collections.abc import Iterator, Set

from ir_parser.catalog.model import Entry
from ir_parser.dialects.tvm_tirx.handlers.declarations import declared_by
from ir_parser.dialects.tvm_tirx.handlers.lost_updates import is_mutable_scalar
from ir_parser.dialects.tvm_tirx.migration.calls import arguments_of
from ir_parser.dialects.tvm_tirx.migration.draft import Draft, names_in
from ir_parser.ir.expr import Buffer, Expr, TensorLoad, TensorRegion
from ir_parser.ir.node import walk
from ir_parser.script.signatures import parameter_nodes
from ir_parser.script.values import Macro, Unknown

_IR = (Expr, Buffer, TensorRegion)


def _own_statements(node: ast.AST) -> Iterator[ast.stmt]:
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.stmt) and not isinstance(child, ast.FunctionDef):
            yield child
            yield from _own_statements(child)


class Body:
    """The statements of one function or macro, without those of the functions that it defines."""

    def __init__(self, draft: Draft, function: ast.FunctionDef, prefix: str, local: Set[str]) -> None:
        self._draft, self._prefix, self._local = draft, prefix, local
        annotations = {node.arg: node.annotation for node in parameter_nodes(function.args)}
        self._parameters = annotations.keys()
        self._constants = {name for name, node in annotations.items() if draft.builtin(node) == "T.constexpr"}
        self._recurses = any(name.id == function.name for name in names_in(function))
        statements = list(_own_statements(function))
        self._declared = {
            name for name, node in annotations.items() if draft.builtin(node) in ("T.Buffer", "T.buffer")
        }
        self._declared |= {target.id for statement in statements for target, _ in declared_by(statement)}
        for statement in statements:
            match statement:
                case ast.Assign(targets=[ast.Name() as name], value=value):
                    is_scalar = draft.meaning(name).is_definition and is_mutable_scalar(
                        draft.meaning(name).value
                    )
                    if is_scalar or draft.builtin(value) == "T.match_buffer":
                        self._declared.add(name.id)
        self._changed = {name.id for name in names_in(function) if self._may_change(name)}
        self._changed |= {target.id for statement in statements for target, _ in declared_by(statement)}

    def _may_change(self, name: ast.Name) -> bool:
        """Whether this use of a name may store to it, or needs its address."""
        draft, parent = self._draft, self._draft.parents[name]
        if isinstance(name.ctx, ast.Store):
            return isinstance(parent, ast.AugAssign) or not draft.meaning(name).is_definition
        if isinstance(parent, ast.keyword):
            parent = draft.parents[parent]
        if not isinstance(parent, ast.Call):
            return isinstance(parent, ast.Attribute) and parent.attr not in ("astype", "ty")
        if isinstance(parent.func, ast.Name):
            return isinstance(draft.meaning(parent.func).value, Macro | Unknown)
        callee = draft.builtin(parent)
        return (
            callee.count(".") != 1 or not callee.startswith("T.") or callee in ("T.address_of", "T.meta_var")
        )

    def rewrite(self, node: ast.AST) -> None:
        match node:
            case ast.Assign(targets=[ast.Name() as name]):
                self._assignment(node, name)
            case ast.Assign(targets=[ast.Tuple(elts=targets)]):
                for target in (target for target in targets if isinstance(target, ast.Name)):
                    if target.id in self._changed and is_mutable_scalar(self._draft.meaning(target).value):
                        self._undeclared(target)
            case ast.AugAssign(target=ast.Name() as name) if name.id not in self._declared:
                operator = ast.unparse(ast.BinOp(ast.Name(""), node.op, ast.Name("")))
                self._update(node, name, f"{name.id}{operator}{self._draft.operand(node.value)}")
            case ast.If(test=test) | ast.IfExp(test=test):
                self._condition(test)
            case ast.Compare(ops=[_, _, *_]) if not self._is_hosts(node):
                self._split(node)
            case ast.For(target=ast.Name(), iter=ast.Call() as call):
                self._thread_loop(node, call)

    def _assignment(self, node: ast.Assign, name: ast.Name) -> None:
        draft, callee = self._draft, self._draft.builtin(node.value)
        value, is_definition = draft.meaning(name)
        if not is_definition or (name.id in self._parameters and isinstance(value, Unknown)):
            if name.id not in self._declared:
                self._update(node, name, draft.text(node.value))
        elif callee == "T.bind" and isinstance(call := node.value, ast.Call):
            if len(call.args) == 1 and not call.keywords:
                draft.replace(node, f"{name.id}: {self._prefix}.let = {draft.text(call.args[0])}")
        elif callee == "T.meta_var":
            self._check_alias(node, name)
        elif name.id in self._changed and not any(declared_by(node)) and callee != "T.decl_scalar":
            if isinstance(value, Expr) and is_mutable_scalar(value) and value.dtype:
                draft.replace(name, f"{name.id}: {self._prefix}.{value.dtype}")
            elif is_mutable_scalar(value):
                self._undeclared(name)

    def _undeclared(self, name: ast.Name) -> None:
        advice = f"declare it as `{name.id}: {self._prefix}.<dtype> = ...`"
        self._draft.doubt(name, f"`{name.id}` is a mutable scalar, and would become a binding; {advice}")

    def _update(self, node: ast.stmt, name: ast.Name, value: str) -> None:
        """Rewrite a store to a scalar that another function declares."""
        if isinstance(self._draft.meaning(name).value, TensorLoad | Buffer):
            self._draft.replace(node, f"{self._prefix}.assign({name.id}, {value})")
        else:
            advice = f"if it is a mutable scalar, write `{self._prefix}.assign({name.id}, value)`"
            self._draft.doubt(name, f"assigning to `{name.id}` would make a new binding; {advice}")

    def _check_alias(self, node: ast.Assign, name: ast.Name) -> None:
        value = self._draft.meaning(name).value
        reads = isinstance(value, Expr) and any(isinstance(part, TensorLoad) for part in walk([value]))
        if name.id in self._local and (reads or isinstance(value, int | float)):
            change = (
                "reads memory once here, and not at each use" if reads else "is no longer a Python number"
            )
            self._draft.doubt(node, f"`{name.id}` would become a binding, which {change}")

    def _is_hosts(self, node: ast.AST) -> bool:
        """Whether Python works out an expression, as far as can be told from its names."""
        match node:
            case ast.Attribute(attr="dtype") | ast.Call(func=ast.Name(id="len" | "isinstance")):
                return True
            case ast.Compare(ops=[ast.Is() | ast.IsNot()]):
                return True
            case ast.Name():
                value = self._draft.meaning(node).value
                if node.id in self._constants:
                    return True
                if node.id in self._parameters:
                    # Another call may give an expression in place of a number, unless this ends a recursion.
                    return isinstance(value, bool | str | None) or (self._recurses and isinstance(value, int))
                is_unsure = isinstance(value, Unknown) and node.id in self._local
                return not (is_unsure or isinstance(value, (*_IR, Entry)))
        return all(map(self._is_hosts, ast.iter_child_nodes(node)))

    def _condition(self, test: ast.expr) -> None:
        if self._is_hosts(test):
            self._draft.replace(test, f"{self._prefix}.constexpr({self._draft.text(test)})")
        elif isinstance(test, ast.BoolOp):
            for operand in test.values:
                self._condition(operand)

    def _split(self, chain: ast.Compare) -> None:
        sides = [chain.left, *chain.comparators]
        if not all(isinstance(side, ast.Name | ast.Constant) for side in sides):
            texts = [
                self._draft.text(s) if isinstance(s, ast.BinOp) else self._draft.operand(s) for s in sides
            ]
            pairs = zip(texts, chain.ops, texts[1:], strict=False)
            links = (ast.unparse(ast.Compare(ast.Name(a), [op], [ast.Name(b)])) for a, op, b in pairs)
            is_whole = isinstance(self._draft.parents[chain], ast.stmt)
            self._draft.replace(chain, ("{}" if is_whole else "({})").format(" and ".join(links)))

    def _thread_loop(self, loop: ast.For, call: ast.Call) -> None:
        draft = self._draft
        given = arguments_of(draft, call) if draft.builtin(call) == "T.thread_binding" else None
        if given and len(given) == 3 and getattr(given.get("start"), "value", None) == 0 and "stop" in given:
            given["start"] = given.pop("stop")
        thread = given and (given.get("thread") or given.get("stop"))
        if given and thread and len(given) == 2 and "start" in given:
            header = ast.Pass(lineno=loop.lineno, col_offset=loop.col_offset)
            header.end_lineno, header.end_col_offset = call.end_lineno, call.end_col_offset
            launch = f"{self._prefix}.launch_thread({draft.joined([thread, given['start']])})"
            draft.replace(header, f"with {launch} as {draft.text(loop.target)}")
