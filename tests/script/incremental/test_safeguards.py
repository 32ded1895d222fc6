"""Each safeguard of replay has an edit that goes wrong without it. See docs/development/incremental.md."""

import ast
import sys
from contextlib import nullcontext
from pathlib import Path
from typing import NamedTuple

import pytest

import ir_parser
from ir_parser.diagnostics.findings import Fault
from ir_parser.dialects.tir.handlers import statements
from ir_parser.script import rules, state
from ir_parser.script.incremental import recorder
from ir_parser.script.incremental.recorder import Recorder
from ir_parser.script.incremental.steps import RunningStep
from ir_parser.script.incremental.units import Unit
from ir_parser.syntax import fragments
from ir_parser.syntax.text import Position, Text
from ir_parser.workspace import AnalysisOptions, Workspace
from support.fresh import outcome
from support.suites import IMPORTS, LITE_IMPORTS, TILELANG_IMPORTS, wrap


class Edit(NamedTuple):
    source: str
    old: str
    new: str
    release: str = "auto"


def indented(header, lines):
    return header + "".join(f"    {line}\n" for line in lines)


def tir(*lines, above=""):
    header = '@T.prim_func\ndef f(A: T.Buffer((8,), "int32"), n: T.int32):\n'
    return indented(IMPORTS + above + header, lines)


def relax(*lines):
    header = '@R.function\ndef f(x: R.Tensor((8,), "float32"), c: R.Tensor((), "bool")):\n'
    return indented(IMPORTS + header, lines)


def tilelang(*lines):
    return indented(
        TILELANG_IMPORTS + '@T.prim_func\ndef f(A: T.Tensor((8,), "int32"), n: T.int32):\n', lines
    )


def lite(*lines):
    return wrap("".join(f"{line}\n" for line in lines), "lite")


def follow(edit):
    """Make the edit and undo it. Each result must equal that of a fresh analysis."""
    assert edit.old in edit.source
    workspace, options = Workspace(), AnalysisOptions(edit.release)
    for source in (edit.source, edit.source.replace(edit.old, edit.new, 1), edit.source):
        found = outcome(workspace.analyze(0, Text(source), options=options))
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(fragments, "LONG", 10**9)
            assert found == outcome(Workspace().analyze(0, Text(source), options=options))


@pytest.fixture(autouse=True)
def _record_short_functions(monkeypatch):
    monkeypatch.setattr(fragments, "LONG", 1)


THREAD = tir('t = T.env_thread("threadIdx.x")', "T.launch_thread(t, 4)", "A[t] = 0")
POOL = "@T.meta_class\nclass Pool:\n    def __init__(self):\n        self.size = 1\n"
POOL += "    def grow(self):\n        self.size = 8\n"
HOST = indented(IMPORTS + "def host():\n", ["k = 1", "m = 2", "@T.prim_func"]) + (
    '    def f(A: T.Buffer((k,), "int32")):\n        A[1] = 0\n'
)
OLD_IMPORT = "from tvm.script import tir as T\n"

# The key names a method of `parser.replay` or `parser.unit`, and the module and function that call it.
CALLS = {
    "forbid statements._open_item": Edit(
        OLD_IMPORT
        + indented(
            "@T.prim_func\ndef f():\n",
            ['with T.decl_buffer((8,), "int32") as B:', "    B[0] = 1", "    B[1] = 2", "T.evaluate(0)"],
        ),
        "        B[1] = 2\n",
        "        B[1] = 2\n        B[2] = 3\n",
        "0.27",
    ),
    "forbid statements._return": Edit(
        tilelang("with T.Kernel(1):", "    if n < 2:", "        return"), "if n < 2:", "for i in T.serial(2):"
    ),
    "forbid blocks.require_schedulable": Edit(
        tir('with T.sblock("a"):', "    A[0] = 0"), "@T.prim_func", "@(T.prim_func)"
    ),
    "forbid buffers._match_parameter": Edit(
        tir("T.match_buffer(h, (8,))", above="h = T.handle()\n"), "n: T.int32", "n: h"
    ),
    "forbid lifetimes.loop_since": Edit(
        tilelang("with T.Kernel(1):", "    k = 0", "    if n < 2:", "        k = k + 1"),
        "if n < 2:",
        "for i in T.serial(4):",
    ),
    "forbid lifetimes.is_named_after": Edit(
        tilelang("def g():", "    pass", "with T.Kernel(1):", "    A[0] = 1"), "A[0] = 1", "A[0] = g()"
    ),
    "forbid lost_updates._is_rejected_later": Edit(
        wrap("k = 0\nfor i in range(8):\n    k = k + 1\n    B[i] = k\nB[1] = 1\nB[0] = 7\n", "tvm_tirx"),
        "= 7",
        "= k",
    ),
    "forbid statements._if": Edit(
        relax("if c:", "    y = R.exp(x)", "z = R.exp(x)", "w = R.sin(x)", "return x"), "R.sin(x)", "R.sin(x"
    ),
    "forbid function._attributes": Edit(
        relax('R.func_attr({"a": 1})', 'R.func_attr({"a": 2})', "return x"), '"a": 1', '"b": 1'
    ),
    "forbid builder.leaf": Edit(
        relax("e = I.meta_var(R.exp(x))", "a = R.sin(e)", "b = R.cos(e)", "return b"), "R.sin(e)", "R.sin(x)"
    ),
    "forbid names._ended_scope": Edit(
        tir("for i in range(2):", "    A[i] = 0", "for j in range(2):", "    A[0] = 0", "A[i] = 1"),
        "for j in",
        "for i in",
    ),
    "forbid names.declare": Edit(
        tir("for i in range(2):", "    a = T.meta_var(1)", "    a = T.meta_var(2)"),
        "for i in range(2):",
        "if n < 2:",
    ),
    "forbid parser.report_limit": Edit(
        tir("T.evaluate(len([0] * 10**6))", "T.evaluate(len([1] * 10**6))"), "[0] * 10**6", "[0]"
    ),
    "will_mutate objects.depend_on": Edit(
        tir("p = T.SMEMPool()", 'a = p.alloc((2,), "int8")', 'b = p.alloc((2,), "int8")', "A[p.offset] = 0"),
        "a = p.alloc((2,)",
        "a = p.alloc((6,)",
    ),
    "will_mutate threads._launch": Edit(THREAD, "T.launch_thread(t, 4)", "pass"),
    "will_mutate types.bind_value": Edit(
        tir("v = T.meta_var([T.int32()])", "T.bind(3, var=v[0])", "A[0] = v[0]"),
        "T.bind(3, var=v[0])",
        "pass",
    ),
    "will_mutate statements._set_result": Edit(
        relax("with R.dataflow():", "    a = R.exp(x)", "    return a"), "return a", "return x"
    ),
    "will_mutate bindings._declare_dimension": Edit(
        relax("v = I.meta_var([T.int64()])", "n = v[0]", "return x"), "n = v[0]", "m = v[0]"
    ),
    "will_mutate bindings._export": Edit(
        relax("with R.dataflow():", "    a = R.exp(x)", "    R.output(a)", "return x"),
        "output(a)",
        "output()",
    ),
    "will_mutate names.give_name": Edit(tir("v = T.meta_var([T.int32()])", "a = v[0]"), "a = v", "b = v"),
    "will_mutate expressions.store": Edit(
        tir("p = Pool()", "p.grow()", "A[p.size] = 0", above=POOL), "p.grow()", "pass"
    ),
    "suspended statements._for": Edit(
        tilelang("with T.Kernel(1):", "    for i in (1, 2):", "        A[0] = 0"), "= 0", "= 1"
    ),
    "suspended control_flow._for": Edit(lite("for i in (1, 2):", "    txl.assign(x, 0)"), "x, 0", "x, 1"),
    "suspended control_flow._while": Edit(
        lite("k = 0", "while k < 2:", "    txl.assign(x, 0)", "    k += 1"), "x, 0", "x, 1"
    ),
    "forbid rebinding.has_loop": Edit(
        lite("if input():", "    pass", "    break"), "if input", "while input"
    ),
    "forbid rebinding._is_read_again": Edit(
        lite("k = 0", "with txl.serial(4):", "    k += 1", "y = k"), "y = k", "y = n"
    ),
    "forbid rebinding.check_rebinding": Edit(
        lite("with txl.serial(4):", "    txl.assign(x, 0)", "    x = x + 1.0"),
        "assign(x, 0)",
        "assign(r[0], 0)",
    ),
    "forbid host._define": Edit(
        indented(
            LITE_IMPORTS + "def make():\n",
            ["def body(a):", "    txl.assign(a, None)", "k = 1", "m = 2", "return txl.kernel(warps=1)(body)"],
        ),
        "txl.kernel(warps=1)(body)",
        "txl.kernel(warps=1)(None)",
    ),
    "lookup names.declare": Edit(tir("a, b = A, A", "a, c = A, A"), "a, b", "d, b"),
    "lookup lifetimes.live_binding": Edit(
        tilelang("with T.Kernel(1):", '    v = T.alloc_var("int32")', "    v = 3"),
        "v = T.alloc",
        "w = T.alloc",
    ),
}


def switch_off(key, monkeypatch):
    """Make one method do nothing when one function calls it."""
    method, caller = key.split()
    owner = Unit if method == "lookup" else Recorder
    original = getattr(owner, method)

    def unless_switched_off(*arguments):
        code = sys._getframe(1).f_code
        is_off = f"{Path(code.co_filename).stem}.{code.co_name}" == caller
        return nullcontext() if is_off else original(*arguments)

    monkeypatch.setattr(owner, method, unless_switched_off)


@pytest.mark.parametrize("key", CALLS)
def test_an_edit_needs_the_call(key, monkeypatch):
    follow(CALLS[key])
    switch_off(key, monkeypatch)
    with pytest.raises(AssertionError):
        follow(CALLS[key])


HOST_LOOP = "suspended statements._iterate"


def test_the_iterations_of_a_host_loop_are_not_recorded(monkeypatch):
    source = HOST.replace("m = 2", "for i in range(100):\n        k = i")
    recorded, find = [], RunningStep.find
    monkeypatch.setattr(RunningStep, "find", lambda *step: recorded.append(step) or find(*step))
    Workspace().analyze(0, Text(source))
    assert len(recorded) < 10
    switch_off(HOST_LOOP, monkeypatch)
    Workspace().analyze(0, Text(source))
    assert len(recorded) > 100


EXAMPLE = "forbid parser.forbid_reuse"


def test_a_hover_names_its_example_values_after_an_edit(monkeypatch):
    lines = "# ir-lsp: let N = 4", 'B = T.alloc_buffer((N,), "int32")', "B[0] = 1"
    source = tir(*lines, above="from os import N\n")
    position = Position(source.count("\n") - 1, 4)

    def hover_after_edit():
        workspace = Workspace()
        workspace.analyze(0, Text(source)).example_at(position)
        return workspace.analyze(0, Text(source.replace("= 1", "= 2"))).example_at(position)

    assert list(hover_after_edit().examples) == ["N"]
    switch_off(EXAMPLE, monkeypatch)
    assert hover_after_edit() is None


def safeguard_calls(path):
    """Yield the key of each call that a rule makes only for the sake of replay."""
    source = path.read_text(encoding="utf-8")
    if "replay." not in source and "unit.lookup" not in source:
        return
    for function in ast.walk(ast.parse(source)):
        for node in ast.walk(function) if isinstance(function, ast.FunctionDef) else ():
            match node:
                case ast.Attribute(ast.Attribute(attr="replay"), "forbid" | "will_mutate" | "suspended"):
                    yield f"{node.attr} {path.stem}.{function.name}"
                case ast.Expr(ast.Call(ast.Attribute(ast.Attribute(attr="unit"), "lookup"))):
                    yield f"lookup {path.stem}.{function.name}"


def test_every_call_has_its_edit():
    paths = Path(ir_parser.__file__).parent.rglob("*.py")
    assert {key for path in paths for key in safeguard_calls(path)} == {*CALLS, HOST_LOOP, EXAMPLE}


BLIND = "import os\n"

# These safeguards are the recorder's own, or a builder's.
CONDITIONS = {
    "a statement moves to another frame": Edit(
        tir("if n < 2:", "    g = T.meta_var(lambda: n)"), "n < 2", "1 < 2"
    ),
    "a statement becomes uncertain": Edit(
        BLIND + HOST.replace("k = 1", "if 1 < 2:\n        k = 1"), "1 < 2", "os.flag"
    ),
    "dead code gains or loses its builder": Edit(
        tir("if 1 > 2:", "    A[0] = 0", "    A[1] = 1"), "A[0] = 0", "pass"
    ),
    "it made the builder of dead code": Edit(tir("if 1 > 2:", "    A[0] = 0", "    A[1] = 1"), "= 1", "= 2"),
    "it wrote to the builder of another dialect": Edit(
        relax("y = T.evaluate(1)", "z = R.exp(x)", "return z"), "exp", "sin"
    ),
    "a fix moves to another line": Edit(
        indented(
            OLD_IMPORT + "@T.prim_func\ndef f():\n",
            ["pass", "a = T.var('int32')", "b = a + 1", "T.evaluate(b)"],
        ),
        "pass\n",
        "pass\n\n",
        "0.27",
    ),
    "a name may be bound again in an undecided branch": Edit(
        tir("if os.a:", "    a = T.meta_var(1)", "    if 1 < 2:", "        a = T.meta_var(2)", above=BLIND),
        "1 < 2",
        "os.b",
    ),
    "a binding becomes one of a dialect's own": Edit(
        tilelang("with T.Kernel(1):", "    k = 0", "    if 1 < 2:", "        k = 1", "    A[k] = 0"),
        "1 < 2",
        "n < 2",
    ),
    "a variable changes its type": Edit(relax("a = R.exp(x)", "b = R.sin(a)", "return b"), "R.exp", "R.sum"),
    "it ended a block": Edit(
        relax("y = R.exp(x)", "with R.dataflow():", "    a = R.exp(x)", "pass", "b = R.exp(x)", "return b"),
        "b = R.exp",
        "b = R.sin",
    ),
    "a scope around it becomes unknown": Edit(
        tir(
            't = T.env_thread("threadIdx.x")',
            "T.launch_thread(t, 4)",
            'with T.attr(0, "k", 1):',
            "    T.launch_thread(t, 8)",
            above=BLIND,
        ),
        'T.attr(0, "k", 1)',
        "os.scope()",
    ),
    "its block has ended": Edit(
        relax("with R.dataflow():", "    pass", "    a = R.exp(x)", "return x"), "pass", "R.output()"
    ),
    "an earlier statement changes an object": Edit(
        tir("p = Pool()", "pass", "A[p.size] = 0", above=POOL), "pass", "p.grow()"
    ),
    "a list becomes one that is changed in place": Edit(
        tir("pass", "v = T.meta_var([8])", "A[v[0]] = 0", "A[0] = 1"), "A[0] = 1", "v.append(1)"
    ),
    "a script needs another name of its host": Edit(HOST, "(k,)", "(m,)"),
    "a host statement holds a script": Edit(HOST, "m = 2", "m = 3"),
    "a statement reads the open scopes": Edit(
        tir('with T.sblock("a"):', '    with T.sblock("b"):', "        T.reads(A[0])").replace(
            "func", "func(s_tir=True)"
        ),
        'T.sblock("b")',
        'T.attr(0, "k", 1)',
    ),
    "an attribute changes to an equal number": Edit(
        tir('T.func_attr({"a": N})', 'T.func_attr({"b": 2})', above="N = 1\n"), "N = 1", "N = 1.0"
    ),
    "a TileLang header gives the same scope again": Edit(
        tilelang("with T.Kernel(1):", "    A[0] = 1", "    A[1] = 2"), "A[1] = 2", "A[1] = 3"
    ),
    "an earlier statement binds the same call": Edit(
        relax("e = I.meta_var(R.exp(x))", "a = R.sin(x)", "b = R.cos(e)", "return b"), "R.sin(x)", "R.sin(e)"
    ),
    "`R.output` reads the block's variables": Edit(
        relax(
            "with R.dataflow():",
            "    a = R.exp(x)",
            "    R.output(a)",
            "    b = R.exp(x)",
            "    d = R.exp(x)",
        ),
        "d = R.exp(x)",
        "d = R.sin(x)",
    ),
    "a block becomes no block": Edit(
        relax("if c:", "    with R.dataflow():", "        a = R.exp(x)", "return x"),
        "with R.dataflow()",
        "if c",
    ),
}


def test_a_group_runs_again_when_a_fix_in_it_moves(monkeypatch):
    monkeypatch.setattr(recorder, "_GROUPED_FROM", 2)
    follow(CONDITIONS["a fix moves to another line"])


@pytest.mark.parametrize("name", CONDITIONS)
def test_a_step_runs_again_when(name):
    follow(CONDITIONS[name])


def test_a_step_runs_again_when_the_budget_no_longer_covers_it(monkeypatch):
    monkeypatch.setattr(state, "SCRIPT_BUDGET", 300)
    helper = "def spend(k):\n    for i in range(k):\n        k = i\n    return 0\n"
    follow(Edit(tir("A[0] = spend(1)", "A[1] = spend(100)", above=helper), "spend(1)", "spend(100)"))


def test_a_step_runs_again_when_a_fault_left_its_header(monkeypatch):
    """No header lets a fault out today, so this test makes one do so."""
    to_number = statements.to_number

    def refuse_tuples(parser, source, *rest):
        if isinstance(source.value, tuple):
            raise Fault(rules.UNDEFINED_NAME, "a tuple")
        return to_number(parser, source, *rest)

    monkeypatch.setattr(statements, "to_number", refuse_tuples)
    follow(Edit(tir("while S:", "    A[0] = 0", above="S = (1,)\n"), "(1,)", "1"))
