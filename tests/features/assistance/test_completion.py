"""Completion offers what fits the place, likeliest first."""

import pytest

from ir_lsp.features.assistance.completion import complete
from ir_parser import analyze
from oracles import real_tvm
from support.assistance import at_cursor, program
from support.marked import unmarked

BLOCK = 'for i, j in T.grid(8, 8):\n    with T.sblock("b"):\n        '
FACTORY = """\
SIZE = 8
def make(rows):
    tile = 4
    @T.prim_func
    def kernel(A: T.Buffer((8,))):
        {}
    later = 1
LAST = 2
"""


def items(body, style="tirx", **options):
    found = complete(*at_cursor(body, style, **options))
    return {item.label: item for item in found.items} if found else {}


def labels(body, style="tirx", **options):
    return list(items(body, style, **options))


def accept(body, style, label):
    analysis, position = at_cursor(body, style)
    found = complete(analysis, position)
    (item,) = (item for item in found.items if item.label == label)
    return analysis.text.replace(found.range, item.plain(found.margin)).source


def test_names_come_with_their_types_and_the_nearest_first():
    found = items("C = T.alloc_buffer((4,), 'int8')\nfor i in range(8):\n    y = x * 2\n    B[i] = $0")
    assert list(found)[:3] == ["y", "i", "C"]
    assert [found[name].detail for name in "yiC"] == ["float32", "int32", 'Buffer((4,), "int8")']
    assert found["T"].kind == "namespace"


@pytest.mark.parametrize(
    ("body", "seen", "unseen"),
    [
        ("for i in range(8):\n    y = 1\n    $0", "i y", ""),
        ("for i in range(8):\n    y = 1\n\n\n$0", "A", "i y"),
        ("for i in range(8):\n    $0", "i", ""),
        ("for i in range(8):\n    for j in range($0):\n        pass", "i", "j"),
        ("for i in range(8):\n    pass\nfor j in range(8):\n    A[$0", "j", "i"),
        ("y = 1\nz = $0\nw = 2", "y", "z w"),
        ("if flag:\n    y = 1\nelse:\n    z = 2\n    $0", "z", "y"),
        ("if flag:\n    y = 1\nelse:\n    z = 2\n$0", "flag", "y z"),
        ("if flag:\n    y = 1\nelif n > 0:\n    z = 2\nelse:\n    w = 1\n    w = $0", "w", "y z"),
        ("if flag:\n    pass\nelse:\n    z = 2\n    if n > 0:\n        y = 1\n    $0", "z", "y"),
        ("if flag:\n    pass\nelse:\n    if n > 0:\n        y = 1\n    z = 2\n    $0", "z", "y"),
        ("for i in range(8):\n    A[i, 0] = T.max(\n        x,\n        $0\n    )", "i x", ""),
        ("for i in range(8):\n    A[i, 0] = T.max(x,\n        $0", "i x", ""),
        ("y = T.max(*[A[$0] for i, j in pairs])", "i j", "pairs"),
        ("y = (1 +\nfor i in range(8):\n    B[$0]", "i y", ""),
        ("@T.inline\ndef put(at):\n    B[$0\nput(1)", "at B", ""),
    ],
)
def test_a_name_is_offered_within_its_scope(body, seen, unseen):
    found = set(labels(body))
    assert set(seen.split()) <= found
    assert not set(unseen.split()) & found


def test_only_the_outputs_of_a_dataflow_block_outlive_it():
    block = "with R.dataflow():\n    a = R.exp(x)\n    b = R.matmul(a, w)\n"
    assert labels(block + "    R.output($0)", "relax")[:2] == ["b", "a"]
    found = items(block + "    R.output(b)\nreturn $0", "relax")
    assert found["b"].detail == 'Tensor((4, 2), "float32")'
    assert "a" not in found
    assert found["n"].detail == "int64"


def test_a_script_sees_what_its_host_has_bound_by_then():
    found = items(FACTORY.format("A[0] = $0"), None)
    assert {"rows", "tile", "LAST"} <= set(found)
    assert "later" not in found
    assert found["SIZE"].detail == "int = 8"
    assert "LAST" not in labels("@T.prim_func\ndef f():\n    $0\nLAST = 1\n", None)


def test_a_macros_parameter_has_the_type_that_a_caller_gives_it():
    source = (
        "@T.inline\ndef fill(C):\n    y = 1\n    $0\n@T.prim_func\ndef f(A: T.Buffer((8,))):\n    fill(A)\n"
    )
    assert items(source, None)["C"].detail == 'Buffer((8,), "float32")'


@pytest.mark.parametrize(
    ("body", "style", "seen", "unseen"),
    [
        ("T.$0", "tirx", "alloc_buffer float32 cuda", "matmul"),
        ("y = T.flo$0", "tirx", "floordiv", ""),
        ("y = T.$0 + 1", "tirx", "exp", ""),
        ("A[0, T.cuda.$0", "tirx", "cta_sync", "grid"),
        ("T.ptx.$0", "tirx", "mma ld", "grid"),
        ("T.ptx.ld.$0", "tirx", "shared f32", "mma"),
        ("y = A.$0", "tirx", "shape data view", "astype_"),
        ("y = A[0, B[0]].$0", "tirx", "astype", "shape"),
        ("y = R.$0", "relax", "matmul nn", "grid"),
        ("y = R.nn.$0", "relax", "relu softmax", "matmul"),
        ("@R.function\ndef f() -> R.Tuple(R.$0\n    return R.tuple()", None, "Tensor", ""),
        ("y = x.ty.$0", "relax", "shape dtype", ""),
        ("cls = Module\ny = R.call_tir(cls.$0", "module", "kernel graph", "0"),
        ("y = Module.$0", "module", "kernel", ""),
    ],
)
def test_members(body, style, seen, unseen):
    found = set(labels(body, style))
    assert set(seen.split()) <= found
    assert not {*unseen.split(), "flag"} & found


def test_members_follow_the_imports_and_the_release():
    source = "from tvm.script import {} as K\n@K.prim_func\ndef f():\n    with K.$0"
    assert "sblock" in labels(source.format("tirx"), None)[:12]
    assert "block" in labels(source.format("tir"), None, tvm_version="legacy")[:12]


def test_a_module_function_is_offered_with_its_type():
    assert items("y = Module.$0", "module")["kernel"].detail.startswith('Callable((Tensor((4, 8), "float32")')


def test_an_object_offers_its_fields_and_methods():
    source = (
        "@T.meta_class\nclass Ring:\n    def __init__(self, size):\n        self.size = size\n"
        "    @T.inline\n    def step(self):\n        pass\n"
        "@T.prim_func\ndef f():\n    ring = Ring(4)\n    ring.$0"
    )
    assert labels(source, None) == ["size", "step"]


def test_loops_come_first_after_in():
    loops = {"grid", "parallel", "serial", "thread_binding", "unroll", "vectorized"}
    assert set(labels("for i in T.$0")[:6]) == loops
    assert set(labels("for i, j in T.g$0:\n    pass")[:6]) == loops
    assert set(labels("for i in $0")[:7]) == {"range", *(f"T.{name}" for name in loops)}
    assert labels("for i in range($0")[0] == "flag"


def test_scopes_come_first_after_with():
    assert labels("with R.$0", "relax")[0] == "dataflow"
    assert labels("with $0", "relax")[0] == "R.dataflow"
    found = labels("with T.$0")
    assert found.index("sblock") < found.index("alloc_buffer") > found.index("attr")


def test_types_come_first_in_an_annotation():
    found = labels("@T.prim_func\ndef f(A: T.$0):\n    pass", None)
    assert max(map(found.index, ["Buffer", "handle", "int32"])) < found.index("abs")
    assert "Tensor" in labels("@R.function\ndef f(x: R.Tensor) -> R.$0:\n    return x", None)[:8]


def test_block_statements_are_offered_only_in_a_block():
    own = {"reads", "writes", "where", "init", "axis", "sblock_attr"}
    assert own <= set(labels(BLOCK + "T.$0", "s_tir"))
    assert not own & set(labels(BLOCK + "pass\n    T.$0", "s_tir"))
    assert own <= set(labels("@T.inline\ndef part():\n    T.$0", None))
    assert "remap" in labels(BLOCK + "vi, vj = T.axis.$0", "s_tir")
    assert "output" in labels("with R.dataflow():\n    R.$0", "relax")
    assert "output" not in labels("R.$0", "relax")


@pytest.mark.parametrize(
    ("body", "style", "seen", "unseen"),
    [
        ("C = T.alloc_buffer((8,), $0", "tirx", "dtype scope", "shape"),
        ("C = T.alloc_buffer((8,), 'int8', sc$0)", "tirx", "scope", "dtype"),
        ("C = T.alloc_buffer(\n    (8,),\n    $0,\n    scope='local',\n)", "tirx", "dtype", "scope"),
        ("C = T.alloc_buffer((8, $0", "tirx", "", "dtype"),
        ("C = T.alloc_buffer((8,), scope=$0", "tirx", "", "dtype"),
        ("y = R.sum(x, $0)", "relax", "axis keepdims", "x"),
        ("@T.inline\ndef put(at, *, value=0):\n    pass\nput(1, $0", "tirx", "value", "at"),
        ("@T.prim_func($0)\ndef f():\n    pass", None, "s_tir private", ""),
    ],
)
def test_keywords_that_are_still_free(body, style, seen, unseen):
    found = {label[:-1] for label in labels(body, style) if label.endswith("=")}
    assert set(seen.split()) <= found
    assert not set(unseen.split()) & found


def test_keywords_lead_once_one_has_been_given():
    assert labels("y = R.sum(x, axis=0, $0)", "relax")[0] == "keepdims="


@pytest.mark.parametrize(
    ("body", "style", "first"),
    [
        ('C = T.alloc_buffer((8,), "$0', "tirx", "float32"),
        ("C = T.alloc_buffer((8,), dtype='fl$0')", "tirx", "float32"),
        ("C = T.alloc_buffer((8,), dtype=$0)", "tirx", '"float32"'),
        ('y = T.cast(x, "$0")', "tirx", "float32"),
        ('y = T.Cast("$0", x)', "tirx", "float32"),
        ('y = x.astype("$0")', "tirx", "float32"),
        ('y = T.exp(x).astype("$0")', "tirx", "float32"),
        ('C = T.alloc_buffer((8,), scope="$0")', "tirx", "global"),
        ('for t in T.thread_binding(8, thread="$0"):\n    pass', "tirx", "threadIdx.x"),
        ('for t in T.thread_binding(8, "$0', "tirx", "threadIdx.x"),
        ('t = T.launch_thread("$0", 8)', "tirx", "threadIdx.x"),
        ('t = T.env_thread("$0")', "tirx", "threadIdx.x"),
        ('y = R.matmul(x, w, out_dtype="$0")', "relax", "float32"),
        ('y = x.astype("$0")', "relax", "float32"),
        ('@R.function\ndef f(x: R.Tensor((4,), "$0")):\n    return x', None, "float32"),
        ('@T.prim_func\ndef f(\n    A: T.Buffer((4,), "$0\n):\n    pass', None, "float32"),
    ],
)
def test_strings(body, style, first):
    assert labels(body, style)[0] == first


def test_a_string_replaces_all_of_the_one_that_was_begun():
    done = accept('C = T.alloc_buffer((8,), scope="shared.d$0un")', "tirx", "shared.dyn")
    assert done.endswith('scope="shared.dyn")')


def test_a_block_is_filled_in_from_the_loops_around_it():
    done = accept(
        "vi = 0\nfor i in range(8):\n    for j, k in T.grid(8, 4):\n        blo$0", "s_tir", "block"
    )
    assert done.endswith(
        '            with T.sblock("name"):\n'
        '                vvi, vj, vk = T.axis.remap("SSS", [i, j, k])\n'
        "                "
    )
    assert real_tvm.run(done + "A[vvi, vj] = 0.0\n").accepted


def test_an_inner_block_takes_only_the_loops_inside_the_outer_one():
    assert '("${2:S}", [k])' in items(BLOCK + "for k in range(2):\n            $0", "s_tir")["block"].snippet


@pytest.mark.parametrize("typed", ["T.max(\n        x,\n        $0", 'T.cast(größe, "$0', "größe.$0", "$0"])
def test_a_file_as_people_save_it_gives_the_same(typed):
    def offered(marked):
        source, position, _ = unmarked(marked)
        return [item[:3] for item in complete(analyze(source), position).items]

    clean = program(f"for i in range(8):\n    größe = x\n    y = {typed}\n")
    saved = "\ufeff" + clean.replace("    ", "\t").replace("\n", "\r\n").rstrip()
    assert offered(saved) == offered(clean)


def test_a_snippet_uses_the_files_alias_and_indentation():
    source, position, _ = unmarked("from tvm.script import tirx as K\n@K.prim_func\ndef f():\n\tgr$0")
    (item,) = (item for item in complete(analyze(source), position).items if item.label == "grid")
    assert item.snippet == "for ${1:i, j} in K.grid(${2:128, 128}):\n\t$0"


def test_a_call_of_a_kernel_is_filled_in_from_its_signature():
    done = accept("cls = Module\nA = x\n$0\nreturn y", "module", "call_tir kernel")
    assert 'y = R.call_tir(cls.kernel, (A,), out_ty=R.Tensor((4, 8), "float32"))' in done
    assert real_tvm.run(done).accepted


def test_snippets_keep_to_their_dialect_and_to_the_start_of_a_statement():
    def snippets(*fixture):
        return {label for label, item in items(*fixture).items() if item.snippet}

    assert snippets("$0", "relax") == {"dataflow"}
    assert snippets(BLOCK + "$0", "s_tir") == {"block", "grid", "thread_binding", "init"}
    assert snippets("y = $0") == snippets("$0y = 1") == set()
    module = "@I.ir_module\nclass M:\n    @T.prim_func\n    def f():\n        pass\n\n    $0"
    assert snippets(module, None) == {"prim_func", "function"}


def test_a_decorator_of_tvms_is_offered_before_there_is_a_script():
    assert {"prim_func", "inline"} <= set(labels("@T.$0\ndef f():\n    pass", None)) < set(labels("T.$0"))
    assert "grid" not in labels("@T.$0\ndef f():\n    pass", None)


@pytest.mark.parametrize(
    ("body", "style"),
    [
        ("T.$0", None),
        ("@$0\ndef f():\n    pass", None),
        ("def f():\n    T.$0", None),
        (FACTORY.format("pass\n    T.$0"), None),
        ("@T.prim_func\ndef f():\n    pass\n$0", None),
        ("@I.ir_module\nclass M(BasePyModule):\n    @I.pyfunc\n    def f(self):\n        T.$0", None),
        ("y = 1  # T.$0", "tirx"),
        ('"""Words.\n\nA.$0\n"""', "tirx"),
        ('with T.sblock("$0', "s_tir"),
        ("y = 1.$0", "tirx"),
        ("for i$0", "tirx"),
        ("for i, $0 in T.grid(8, 8):\n    pass", "tirx"),
        ("for i in range(8):$0", "tirx"),
        ("y = undefined.$0", "tirx"),
        ("@T.prim_func\ndef f(A: T.handle, $0):\n    pass", None),
    ],
)
def test_silence(body, style):
    assert labels(body, style) == []
