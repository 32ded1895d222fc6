"""From a path to the source, and back."""

import pytest

from ir_parser import ObjectPath, Position, analyze, nodes, structural_walk
from support.marked import marked_in, unmarked
from support.programs import ALL, KERNEL, MODULE, SYMBOLIC, THREADS, covered
from support.suites import IMPORTS, valid_programs, wrap

TOP = "<root>.body.block.body"
SUM = f"{TOP}.seq[0].body.body"
BRANCH = f"{TOP}.seq[2].body"
DEVICE = "<root>.body.seq[1].body"
MAIN = '<root>.functions[I.GlobalVar("main")]'
BINDINGS = f"{MAIN}.body.blocks[0].bindings"


def locate(source, path):
    return analyze(source).find_scripts()[0].locate(path)


def position_of(source, marked):
    """Return the position of the `$0` in a piece of the source."""
    return unmarked(marked_in(source, marked))[1]


WRITTEN = [
    (KERNEL, f"{SUM}.block.body", "B[vi] $0= B[vi] + A", "B[vi] = B[vi] + A[vi, vk] * 2.0"),
    (KERNEL, f"{SUM}.block.body.value.b.b", "* $02.0", "2.0"),
    (KERNEL, f"{SUM}.block.body.value.b.a.indices[1]", "A[vi, $0vk] *", "vk"),
    (KERNEL, f"{SUM}.block.init.buffer", "$0B[vi] = 0.0", "B"),
    (KERNEL, f"{SUM}.block.reads[0].region[1].min", "reads(A[vi, $0vk", "vk"),
    (KERNEL, f"{SUM}.block.iter_vars[1].var", "vi, $0vk = ", "vk"),
    (KERNEL, f"{SUM}.iter_values[1]", "[i, $0k]", "k"),
    (KERNEL, f"{TOP}.seq[0].body.extent", "grid(16, $08)", "8"),
    (KERNEL, f"{TOP}.seq[1].body.block.body.value.value", "C[vj] = B$0[vj]", None),
    (KERNEL, f"{BRANCH}.then_case.seq[1].value.b.value.b", "n * $0n", "n"),
    (KERNEL, f"{BRANCH}.else_case.value.args[0]", "n $0> 3", "n > 3"),
    (KERNEL, "<root>.params[1].ty.shape[0]", "h, ($016,)", "16"),
    (THREADS, f"{DEVICE}.seq[6].body.seq[0].value.a", "= $0total + A", "total"),
    (THREADS, f"{DEVICE}.seq[4].value.a", "= $0limit * 2", "limit"),
    (MODULE, f"{BINDINGS}[0].value.args[1]", "(x, $0w)", "w"),
    (MODULE, f"{BINDINGS}[0].var.ty.shape.values[1]", "y: R.Tensor((4, $02)", "2"),
    (MODULE, f"{BINDINGS}[1]", "R.nn.$0relu(y)", "R.nn.relu(y)"),
    (MODULE, f"{BINDINGS}[2].value.args[1]", "(y), $0y)", "y"),
    (
        MODULE,
        f"{MAIN}.body.blocks[1].bindings[0].value.false_branch.blocks[0].bindings[0].var",
        "$0r = R.sub",
        "r",
    ),
    (MODULE, f"{MAIN}.body.body.fields[1]", "(r, $0d)", "d"),
    (SYMBOLIC, "<root>.body.body", "return $0c", "c"),
    (wrap('B[0] = T.call_extern("int32", "f", n + 1)'), "<root>.body.value.args[1].b", "n + $01", "1"),
]


@pytest.mark.parametrize(("source", "path", "marked", "text"), WRITTEN, ids=[case[2] for case in WRITTEN])
def test_there_and_back(source, path, marked, text):
    found, position = locate(source, path), position_of(source, marked)
    assert found.exact
    assert found.range.start <= position <= found.range.end
    if text:
        assert covered(source, found.range) == text
        assert str(analyze(source).path_at(position)) == path


@pytest.mark.parametrize(
    ("source", "path", "text"),
    [
        (KERNEL, '<root>.attrs.__dict__["level"]', '"level": 2'),
        (KERNEL, f'{SUM}.block.annotations["stage"]', '"stage": 1'),
        (KERNEL, f'{TOP}.seq[1].annotations["unroll"]', '"unroll": 4'),
        (KERNEL, "<root>.params[1].ty.data_alignment", "align=128"),
        (KERNEL, "<root>.params[2].ty.dtype", "T.int32"),
        (KERNEL, "<root>.buffer_map[h].shape[0].value", "16"),
        (KERNEL, f"{SUM}.block.body.value.a.buffer", "B"),
        (THREADS, f"{DEVICE}.seq[5]", "buffer[at] = 0"),
        (THREADS, f"{DEVICE}.seq[0].def.extents[0]", "64"),
        (MODULE, f"{MAIN}.ty.params[1].shape.ty.values[1].value", "2"),
        (MODULE, f"{BINDINGS}[4].value.attrs.axis[0]", "axis=[1]"),
        (MODULE, f"{BINDINGS}[3].value.ty_args[0].dtype", 'R.Tensor((4, 2), "float32")'),
        (SYMBOLIC, "<root>.body.blocks[0].bindings[0].ty.shape.values[0]", "m"),
    ],
    ids=lambda value: value[-30:],
)
def test_parts_that_are_not_nodes_and_older_names(source, path, text):
    found = locate(source, path)
    assert (covered(source, found.range), found.exact) == (text, True)


@pytest.mark.parametrize(
    ("source", "path", "rest", "reason"),
    [
        (KERNEL, f"{TOP}.seq[1].body.block", ".reads[0].region[0]", "infers this block's regions"),
        (KERNEL, f"{TOP}.seq[1].body.block.body", ".value.ty.dtype", "inserts this cast"),
        (KERNEL, "<root>", ".body.block", "root block"),
        (KERNEL, f"{TOP}.seq[0]", ".min", "default"),
        (KERNEL, f"{TOP}.seq", "[<missing element #3>]", "this one lacks"),
        (KERNEL, SUM, ".<unknown attribute>", "which attribute"),
        (MODULE, f"{BINDINGS}[2].var", ".ty.shape.ty.values[0].value", "infers this type"),
        (MODULE, "<root>.functions", '[<missing:I.GlobalVar("other")>]', "this one lacks"),
        (wrap("B[0] = len(open('f').read())"), "<root>.body.value", ".a", "not known"),
        (wrap("Tx.zero(B)"), "<root>.body.args[0]", ".region[0]", "may build other IR"),
    ],
    ids=lambda value: value[-30:],
)
def test_what_has_no_source_gives_its_deepest_ancestor_that_has(source, path, rest, reason):
    found = locate(source, path + rest)
    assert (str(found.reached), found.exact) == (path, False)
    assert reason in found.reason


@pytest.mark.parametrize(
    ("path", "message"),
    [
        (f"{TOP}.seq[3]", "whose length is 3"),
        (f"{TOP}.seq[<missing:1>]", "whose length is 3"),
        (f"{TOP}.then_case", "SeqStmt has no `.then_case`"),
        (f"{TOP}.seq[1].body.block.init.value", "`init` is empty"),
        (MAIN, "PrimFunc has no `.functions`"),
    ],
)
def test_a_path_of_another_script_does_not_resolve(path, message):
    with pytest.raises(LookupError, match=message):
        locate(KERNEL, path)


def test_statements_are_counted_as_tvm_counts_them():
    source = wrap('T.evaluate(0)\nB[0] = 1\nwith T.Assert(n > 0, "n"):\n    B[1] = 2\n    B[2] = 3')
    assert covered(source, locate(source, "<root>.body.seq[3]").range) == "B[2] = 3"


def test_a_place_after_unknown_code_is_not_exact():
    source = "import foreign\n" + wrap("B[0] = 0\nforeign.emit(B)\nB[1] = 1")
    assert locate(source, "<root>.body.seq[0]").exact
    assert "since `foreign.emit(B)` is not known" in locate(source, "<root>.body.seq[1]").reason
    assert not locate(source, "<root>.body.seq[7]").exact


def test_a_macro_of_another_file_is_shown_at_its_call(tmp_path):
    (tmp_path / "helpers.py").write_text(IMPORTS + "@T.inline\ndef clear(X):\n    X[0] = 0\n")
    source = "from helpers import clear\n" + wrap("clear(B)")
    found = analyze(source, path=tmp_path / "kernel.py").find_scripts()[0].locate("<root>.body.value")
    assert (covered(source, found.range), found.exact) == ("clear(B)", False)


@pytest.mark.long
def test_every_node_s_path_resolves_to_that_node():
    checked = 0
    for analysis in map(analyze, (*ALL, *valid_programs())):
        for script in analysis.find_scripts():
            visits = []
            structural_walk(script.root, (nodes.Node, visits.append))
            for visit in visits[:3000]:
                assert script.locate(ObjectPath.parse(str(visit.path))).node is visit.node, visit.path
                checked += 1
    assert checked > 3000


@pytest.mark.parametrize("source", ALL, ids=range(len(ALL)))
def test_the_path_at_a_position_leads_back_to_it(source):
    analysis = analyze(source)
    script, found = analysis.find_scripts()[0], 0
    for line in range(script.range.start.line, script.range.end.line + 1):
        for position in (Position(line, column) for column in range(len(analysis.text.line(line)))):
            if path := analysis.path_at(position):
                place = script.locate(path)
                if isinstance(place.node, nodes.Expr | nodes.Buffer | nodes.RelaxVar):
                    assert place.range.start <= position <= place.range.end, path
                    found += 1
    assert found > 20


def test_scripts_by_name_and_line():
    inner = MODULE.removeprefix(IMPORTS).replace("\n", "\n    ")
    analysis = analyze(f"{IMPORTS}def test_a():{inner}\ndef test_b():{inner}")

    def names(name):
        return [script.name for script in analysis.find_scripts(name)]

    assert names(None) == names("Module") == ["test_a.Module", "test_b.Module"]
    assert names("test_b.Module.main") == ["test_b.Module.main"]
    assert names("odule") == []
    assert analysis.script_at(4) is None
    assert analysis.script_at(5).name == "test_a.Module"


@pytest.mark.parametrize(
    ("source", "path"),
    [
        (
            wrap("B[0] = 1\nfor i in range(8):\n    B[i] = T.max(n, missing)"),
            "<root>.body.seq[1].body.value.b",
        ),
        (wrap("for i in range(8):\n    import os\n    B[i] = 0"), "<root>.body"),
        (MODULE.replace("(x, w)", "(x, x)"), f"{BINDINGS}[0].value.args[1]"),
        (THREADS.replace("clear(S, tx)", "clear(S, (0, 0))"), f"{DEVICE}.seq[5]"),
    ],
    ids=range(4),
)
def test_a_diagnostic_carries_its_path(source, path):
    assert str(analyze(source).diagnostics[0].object_path) == path


def test_a_mistake_outside_the_ir_has_no_path():
    mistake = analyze(KERNEL + "x = (\n").diagnostics[-1]
    assert (mistake.code, mistake.object_path) == ("syntax", None)
