"""Completion, hints, rename and incremental analysis in the host code that uses a script."""

import subprocess
import sys

import pytest

from ir_lsp.features.assistance.completion import complete
from ir_lsp.features.assistance.inlay_hints import inlay_hints
from ir_lsp.features.navigation.rename import Refusal, prepare_rename
from ir_parser import Workspace, analyze
from ir_parser.syntax.text import Text
from support.assistance import at_cursor
from support.effort import scaled
from support.fresh import follow_edits
from support.marked import MAIN, Files, marked_in, script

KERNEL = script("""
    import tvm

    @T.prim_func(s_tir=True)
    def total(A: T.Buffer((16, 8)), B: T.Buffer((16,))):
        for i, k in T.grid(16, 8):
            with T.sblock("sum"):
                vi, vk = T.axis.remap("SR", [i, k])
                with T.init():
                    B[vi] = 0.0
                B[vi] = B[vi] + A[vi, vk]
    """)
STEPS = """\
sch = tvm.s_tir.Schedule(total)
i, k = sch.get_loops("sum")
outer, inner = sch.split(i, [None, 4])
sch.cache_read("sum", "A", "local")
sch.decompose_reduction("sum", k)
"""


def labels(ending):
    found = complete(*at_cursor(KERNEL + ending, None))
    return [item.label for item in found.items] if found else []


@pytest.mark.parametrize("typed", ['sch.get_sblock("$0")', 'sch.get_sblock("su$0', "sch.compute_at('$0"])
def test_block_names_complete_as_they_are_at_that_step(typed):
    assert labels(STEPS + typed) == ["A_local", "sum_init", "sum_update", "root"]


def test_other_strings_complete():
    assert "threadIdx.x" in labels(STEPS + 'sch.bind(outer, "$0")')
    assert "shared" in labels(STEPS + 'sch.cache_read("sum_update", 1, "$0')
    assert labels(STEPS + 'sch.cache_read("sum_update", "$0", "shared")') == ["B", "A_local"]
    assert labels('tvm.compile(total)["$0') == ["total"]
    assert labels(STEPS + 'print("$0")') == []


@pytest.mark.parametrize("typed", ["f.specialize(N=1, $0)", "f.specialize(N=1, K$0"])
def test_the_constants_of_specialize_complete(typed):
    jit = "@T.jit\ndef f(A: T.Buffer((8,)), *, N: T.constexpr, K: T.constexpr):\n    A[N] = K\n"
    assert labels(jit + typed) == ["K="]


def hints(source):
    analysis = analyze(source)
    found = inlay_hints(analysis, range(len(analysis.text.lines)), ["extents"])
    return [analysis.text.line(line)[:column].split()[-1] + label for (line, column), label, _ in found]


def test_each_loop_handle_shows_its_extent():
    assert hints(KERNEL + STEPS) == ["i: 16", "k: 8", "outer: 4", "inner: 4"]
    symbolic = KERNEL.replace("16", "n").replace("total(", "total(n: T.int32, ")
    assert hints("from __future__ import annotations\n" + symbolic + STEPS)[2] == "outer: (n + 3) // 4"


def test_a_handle_with_several_extents_shows_none():
    loop = 'for loop in sch.get_loops("sum"):\n    outer, inner = sch.split(loop, [None, 2])\n'
    assert hints(KERNEL + "sch = tvm.s_tir.Schedule(total)\n" + loop) == ["inner: 2"]


def test_steps_are_the_calls_that_change_the_function():
    steps = analyze(KERNEL + STEPS).host.steps(range(100))
    assert [step.primitive for step in steps] == ["split", "cache_read", "decompose_reduction"]


def marked(source, *pieces):
    for piece in pieces:
        source = marked_in(source, piece)
    return source


LATER = 'sch.get_loops("sum_init")\nsch.get_loops("A_local")\n'
SUM = ['get_loops("«sum»")', 'read("«sum»"', 'reduction("«sum»"']
RENAMES = [
    marked(KERNEL + STEPS + LATER, 'sblock("«s$0um»")', *SUM, '"«sum»_init"'),
    marked(KERNEL + STEPS + LATER, 'sblock("«sum»")', *SUM, '"«su$0m»_init"'),
    marked(KERNEL + STEPS + LATER, "(«A$0»:", "«A»[vi", '"«A»"', '"«A»_local"'),
    marked(KERNEL + STEPS + LATER, "(«A»:", "«A»[vi", '"«A»"', '"«$0A»_local"'),
    marked(KERNEL + 'tvm.compile(total)["total"]\n', "def «to$0tal»", "(«total»)", '"«total»"'),
    script("""
        import tvm

        @I.ir_module
        class Module:
            @R.function
            def «ma$0in»(x: R.Tensor((4,), "float32")):
                return x

        lowered = tvm.relax.transform.LegalizeOps()(Module)
        vm = tvm.relax.VirtualMachine(tvm.compile(lowered, "llvm"), tvm.cpu())
        vm["«main»"], Module["«main»"], lowered["«main»"]
        """),
    {
        "kernels.py": marked(KERNEL, '"«s$0um»"'),
        MAIN: marked("import tvm\nfrom kernels import total\n" + STEPS, *SUM),
    },
]


@pytest.mark.parametrize("sources", RENAMES)
def test_a_name_is_renamed_in_the_script_and_in_the_strings_that_use_it(sources, tmp_path):
    files = Files(tmp_path, sources)
    assert (files.name, prepare_rename(files.project(), files.analysis, files.cursor)) in files.marks
    renaming = files.rename("fresh")
    assert files.places(renaming.locations) == files.marks and len(renaming.locations) == len(files.marks)
    assert renaming.warnings == []


def test_a_block_is_not_renamed_if_a_schedule_would_break(tmp_path):
    source = marked(KERNEL, '"s$0um"') + 'name = "s" + "um"\ntvm.s_tir.Schedule(total).get_sblock(name)\n'
    with pytest.raises(Refusal, match='no block is named "sum"'):
        Files(tmp_path, source).rename("fresh")
    with pytest.raises(Refusal, match="not a plain name"):
        Files(tmp_path, source).rename('a"b')


def test_a_string_that_may_name_the_block_is_pointed_out(tmp_path):
    source = marked(KERNEL, '"s$0um"') + 'def later(sch):\n    sch.get_sblock("sum")\n'
    [warning] = Files(tmp_path, source).rename("fresh").warnings
    assert "left as it is on line 16" in warning


def in_function(name):
    return f"def {name}():\n" + "".join(f"    {line}\n" for line in STEPS.splitlines())


def analysed_after(source, old, new):
    workspace = Workspace()
    workspace.analyze("key", Text(source))
    return workspace.analyze("key", Text(source.replace(old, new, 1))).analysed


def test_a_key_costs_only_the_schedule_that_it_changes():
    functions = KERNEL + "".join(in_function(f"schedule_{number}") for number in range(20))
    assert set(analysed_after(functions, "[None, 4]", "[None, 2]")) == {"schedule_0"}
    statements = KERNEL + STEPS + STEPS.replace("sch", "other").replace("k", "r").replace("blocr", "block")
    # The edited statement in both passes, and the two later steps of the same schedule.
    assert len(analysed_after(statements, "[None, 4]", "[None, 2]")) == 4


def test_a_key_in_a_body_does_not_follow_the_code_that_only_builds_and_calls_it():
    source = KERNEL + 'def run(a, b):\n    tvm.compile(total, target="llvm")(a, b)\n'
    assert "run" not in analysed_after(source, "= 0.0", "= 1.0")
    assert "run" in analysed_after(source, "(16,)", "(17,)")


def test_a_schedule_follows_an_edit_of_its_script():
    workspace, source = Workspace(), KERNEL + in_function("schedule")
    assert not workspace.analyze("key", Text(source)).diagnostics
    edited = workspace.analyze("key", Text(source.replace('sblock("sum")', 'sblock("add")')))
    assert {each.code for each in edited.diagnostics} == {"unknown-block"}


@pytest.mark.parametrize("seed", range(scaled(4, 60)))
def test_the_result_after_edits_equals_a_fresh_analysis(seed):
    follow_edits(seed, KERNEL + STEPS + LATER + in_function("again") + "sch.parallel(i)\n")


def test_a_file_without_host_code_does_not_load_its_evaluator():
    code = f"import sys, ir_parser; ir_parser.analyze({KERNEL!r}).diagnostics; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert "dialects.host.run" not in loaded and "dialects.schedule.nest" not in loaded
