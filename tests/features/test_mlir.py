"""The editor features of an MLIR document, through the real process. `$0` marks the cursor."""

import pytest

from support.lsp_client import PULL, PUSH, Client, at, span
from support.marked import marked_in, unmarked
from support.scripts import ONE_INDEX

CAPABILITIES = {
    **PULL,
    "textDocument": {
        "diagnostic": {},
        "hover": {"contentFormat": ["plaintext"]},
        "codeAction": {"codeActionLiteralSupport": {"codeActionKind": {"valueSet": ["quickfix"]}}},
        "documentSymbol": {"hierarchicalDocumentSymbolSupport": True},
    },
}
PROGRAM = """\
#tile = affine_map<(i, j)[n] -> (i floordiv 4, i mod 4, j + n)>
#even = affine_set<(i) : (i mod 2 == 0)>
#same = #tile
!grid = memref<8x8xf32, #tile>
func.func @f(%a: !grid, %i: index) { // #tile
  "é😀"() {m = #tile} : () -> ()
}
// -----
#tile = affine_map<(i) -> (i)>
"""
EVERYWHERE = {"start": at(0, 0), "end": at(99, 0)}


@pytest.fixture(scope="module")
def process():
    with Client() as client:
        yield client.initialize(capabilities=CAPABILITIES)


@pytest.fixture
def client(process):
    yield process
    process.forget()


@pytest.fixture
def ask(client, tmp_path):
    def ask(method, marked, **params):
        text, place, _ = unmarked(marked)
        document = client.open(tmp_path / f"{len(client.documents)}.mlir", text, "mlir")
        position = {}
        if place:
            before = text.split("\n")[place.line][: place.column]
            position = {"position": at(place.line, len(before.encode("utf-16-le")) // 2)}
        method = method if "/" in method else f"textDocument/{method}"
        return client.request(method, textDocument=document.id, **position, **params)

    return ask


def cursor(marked):
    return marked_in(PROGRAM, marked)


def edited(source, edit):
    lines = [line.encode("utf-16-le") for line in source.split("\n")]
    (edits,) = edit["changes"].values()
    for each in reversed(edits):
        start, end = each["range"]["start"], each["range"]["end"]
        line, new = lines[start["line"]], each["newText"].encode("utf-16-le")
        lines[start["line"]] = line[: 2 * start["character"]] + new + line[2 * end["character"] :]
    return "\n".join(line.decode("utf-16-le") for line in lines)


@pytest.mark.parametrize(
    ("name", "language"), [("a.mlir", "plaintext"), ("a.mlir", "python"), ("untitled", "mlir")]
)
def test_mlir_is_known_by_its_suffix_or_its_language(client, tmp_path, name, language):
    assert client.open(tmp_path / name, "#a = #b", language).codes() == ["undefined-alias"]


def test_diagnostics_are_pushed_and_follow_edits_and_settings(tmp_path):
    with Client() as client:
        client.initialize(capabilities=PUSH)
        document = client.open(tmp_path / "a.mlir", "#a = affine_map<(i) -> (i + k)>", "mlir")
        (found,) = document.pushed(version=1)["diagnostics"]
        assert (found["range"], found["data"]) == (span(0, 28, 29), {"objectPath": "<root>.results[0].rhs"})
        document.edit(0, 26, 29, "mod 0")
        assert [item["severity"] for item in document.pushed(version=2)["diagnostics"]] == [2]
        client.configure({"rules": {"affine-zero-divisor": "off"}})
        assert document.pushed(version=2, diagnostics=[])


def test_a_python_session_imports_only_the_rules(tmp_path):
    patch = (
        "import sys\nfrom ir_lsp.protocol import server as factory\n"
        "def create_server(version, real=factory.create_server):\n"
        "    server = real(version)\n"
        "    server.feature('probe/modules')(lambda _: sorted(m for m in sys.modules if 'mlir' in m))\n"
        "    return server\n"
        "factory.create_server = create_server"
    )
    with Client(patch) as client:
        assert client.initialize().open(tmp_path / "kernel.py", ONE_INDEX).codes()
        loaded = ["ir_lsp.protocol.handlers.mlir", "ir_parser.mlir", "ir_parser.mlir.rules"]
        assert client.request("probe/modules") == loaded


def test_what_is_for_python_passes_mlir_over(ask, client):
    assert ask("textDocument/semanticTokens/full", PROGRAM) is None
    assert ask("signatureHelp", cursor("(i, $0j)")) is None
    assert client.request("workspace/symbol", query="<root>.body") == []


def test_hover_on_an_alias_shows_its_map(ask):
    assert ask("hover", cursor("{m = #ti$0le"))["contents"]["value"].split("\n") == [
        "#tile = affine_map<(i, j)[n] -> (i floordiv 4, i mod 4, j + n)>",
        "// (0, 0)[2] -> (0, 0, 2)",
        "// (1, 2)[4] -> (0, 1, 6)",
        "// (5, 10)[8] -> (1, 1, 18)",
        "A tiling of i by 4.",
    ]


@pytest.mark.parametrize(
    ("written", "words"),
    [
        ("map<(i, j) -> (i + 0, j)>", "The identity."),
        ("map<(i) -> ((i floordiv 4) * 4 + i mod 4)>", "(i) -> (i)>\n// MLIR keeps it as"),
        ("map<(i, j) -> (i + j - i)>", "A projection: it drops i."),
        ("map<(i, j, k) -> (k, i, j)>", "A permutation: [2, 0, 1]."),
        ("map<(i, j, k) -> (k, i)>", "it drops j and changes the order"),
        ("map<(i) -> (0, i)>", "A broadcast"),
        ("map<(i, j) -> (i floordiv 8, j floordiv 2, i mod 8, j mod 2)>", "A tiling of i by 8, j by 2."),
        ("map<(i) -> (i floordiv 16, i mod 16 floordiv 4, i mod 4)>", "A tiling of i by 16"),
        ("map<(i) -> (i floordiv 4, i mod 8)>", "A map from 1 dimension to 2 results."),
        ("map<(i, j)[n] -> (i * n + j + 3)>", "A linearisation, with strides n, 1. It is semi-affine"),
        ("map<(i, j)[n] -> (i + n, j - 1)>", "A translation"),
        ("map<() -> (7 floordiv -2)>", "() -> (-4)\nA constant map."),
        ("map<(i) -> ((i ceildiv 4) ceildiv 2)>", "(i ceildiv 8)"),
        ("map<(i)[n] -> (i - (i floordiv n + 4) * n + n * 4)>", "(i - (i floordiv n + 4) * n + n * 4)>"),
        ("map<(i) -> (i mod 0)>", "It has no value"),
        ("map<(i) -> (i +)>", "has a mistake"),
        ("set<(i) : (i >= 100, i <= 200)>", "is inside\n// (0) is outside"),
        ("set<(i) : (i - i >= 1)>", "The empty set"),
    ],
)
def test_hover_says_what_a_map_is(ask, written, words):
    assert words in ask("hover", f"#a = aff$0ine_{written}")["contents"]["value"]


def test_hover_on_a_name_gives_its_position_and_path(ask):
    assert ask("hover", cursor("$0j + n"))["contents"]["value"].split("\n") == [
        "(dimension 1) j",
        "Position 1 among the map's 2 dimensions. MLIR prints it as d1.",
        "Used in result 2.",
        "Path: <root>.results[2].lhs",
    ]
    assert "(symbol 0) n" in ask("hover", "#a = affine_map<(i)[n] -> (i * i, n$0 +")["contents"]["value"]
    assert ask("hover", cursor("// #ti$0le")) is None


def test_definition_and_references_stay_in_their_section_or_map(ask):
    assert [place["range"] for place in ask("definition", cursor("{m = #tile$0"))] == [span(0, 0, 5)]
    assert [place["range"] for place in ask("definition", cursor("j + $0n"))] == [span(0, 26, 27)]
    uses = ask("references", cursor("#t$0ile"), context={"includeDeclaration": False})
    assert [place["range"] for place in uses] == [span(2, 8, 13), span(3, 24, 29), span(5, 15, 20)]
    assert [found["kind"] for found in ask("documentHighlight", cursor("$0i mod 4"))] == [3, 2, 2]


@pytest.mark.parametrize("new", ["#block", "block"])
def test_an_alias_is_renamed(ask, new):
    renamed = edited(PROGRAM, ask("rename", cursor("#same = #ti$0le"), newName=new))
    assert renamed == PROGRAM.replace("#tile", "#block", 5).replace("// #block", "// #tile")


def test_a_dimension_is_renamed(ask):
    assert ask("prepareRename", cursor("$0i mod 4")) == span(0, 47, 48)
    renamed = edited(PROGRAM, ask("rename", cursor("$0i mod 4"), newName="row"))
    assert renamed == PROGRAM.replace("(i, j)[n] -> (i floordiv 4, i", "(row, j)[n] -> (row floordiv 4, row")
    assert ask("prepareRename", "#a = #un$0defined") is None


@pytest.mark.parametrize(
    ("column", "new"), [(1, "even"), (1, "a.b"), (1, ""), (20, "n"), (20, "1"), (20, "mod")]
)
def test_a_name_that_is_taken_or_invalid_is_refused(client, tmp_path, column, new):
    document = client.open(tmp_path / "a.mlir", PROGRAM, "mlir")
    params = {"textDocument": document.id, "position": at(0, column), "newName": new}
    assert client.error_code("textDocument/rename", **params) == -32803


@pytest.mark.parametrize(
    ("typed", "labels"),
    [
        ("%0 = affine.apply #$0", ["#tile", "#same"]),
        ("affine.if $0", ["#even"]),
        ("%0 = test.op {map = #t$0", ["#tile", "#same", "#even"]),
        ("%0 = test.op : !$0", ["!grid"]),
        ("#new = affine_map<(a, b)[c] -> (a + $0", ["a", "b", "c"]),
        ("#new = affine_map<(a) -> (a mod $0)>", ["a"]),
        ("#new = affine_map<(a) -> ((a + 1) f$0)>", ["floordiv", "ceildiv", "mod"]),
        ("#new = (a, b) -> ($0", ["a", "b"]),
        ("#new = aff$0", ["affine_map", "affine_set"]),
        ("#new = affine_map<(a, $0) -> (a)>", []),
        ("#new = affine_map<(a) -> (a)> $0", []),
        ("// #$0", []),
        ('"#$0', []),
    ],
)
def test_completion(ask, typed, labels):
    items = ask("completion", PROGRAM.replace("func.func", f"{typed}\nfunc.func")) or []
    assert [item["label"] for item in items] == labels


def test_a_completed_alias_replaces_its_sigil(ask):
    (item,) = ask("completion", "#map = affine_map<(i) -> (i)>\n#b = #m$0")
    assert (item["textEdit"], item["detail"]) == ({"range": span(1, 5, 7), "newText": "#map"}, "(i) -> (i)")


def test_the_outline_lists_maps_and_sets(ask):
    found = [(item["name"], item["range"]["start"]["line"]) for item in ask("documentSymbol", PROGRAM)]
    assert found == [("#tile", 0), ("#even", 1), ("#same", 2), ("#tile", 8)]


def test_hints_spell_out_aliases_until_they_are_switched_off(ask, client):
    source = "#a = affine_map<(i) -> (i + 1)>\n#b = [#a]\n#c = #b\n#d = loc(unknown)\n#e = #d"
    hints = [(hint["position"], hint["label"]) for hint in ask("inlayHint", source, range=EVERYWHERE)]
    assert hints == [(at(1, 8), "<(i) -> (i + 1)>"), (at(2, 7), "<[(i) -> (i + 1)]>")]
    client.configure({"inlayHints": {"aliases": False}})
    client.sync()
    assert ask("inlayHint", source, range=EVERYWHERE) == []
    client.configure(None)


@pytest.mark.parametrize(
    ("source", "title", "fixed"),
    [
        ("#a = (i) -> (floordiv(i, 2))", "Rewrite", "#a = affine_map<(i) -> (i floordiv 2)>"),
        (
            "#a = (i) -> (i) #b = (j) -> (j)",
            "Migrate",
            "#a = affine_map<(i) -> (i)> #b = affine_map<(j) -> (j)>",
        ),
        ("#halve = 1 #b = #half", "Change", "#halve = 1 #b = #halve"),
        ("#a = affine_map<(i) -> (i % 2)>", "Change", "#a = affine_map<(i) -> (i mod 2)>"),
        ("affine.for %i = 0 to affine_map<() -> (1, 2)>()", "Insert", "affine.for %i = 0 to min affine_map<"),
        ("#a = affine_map<(i) -> (i floordiv16)>", "Change", "#a = affine_map<(i) -> (i floordiv 16)>"),
        ("#a = affine_map<(i)[s] -> (i mods - 1)>", "Change", "#a = affine_map<(i)[s] -> (i mod s - 1)>"),
        ("#a = affine_map<(i)[s] -> (i mods 2)>", "Change", "#a = affine_map<(i)[s] -> (i mod 2)>"),
        ("#a = #b", "Ignore", "#a = #b  // ir-lsp: ignore[undefined-alias]"),
    ],
)
def test_quick_fixes(ask, source, title, fixed):
    actions = ask("codeAction", source, range=EVERYWHERE, context={"diagnostics": []})
    (action,) = (action for action in actions if action["title"].startswith(title))
    assert edited(source, action["edit"]).startswith(fixed)


def test_paths_lead_into_a_map_and_back(ask):
    path, found = "<root>.results[1].rhs", {"range": span(0, 53, 54), "exact": True}
    for place in ("$0#tile =", "(i, $0j)", "$0!grid = "):
        assert ask("irLsp/locatePath", cursor(place), path=path) == found
    assert ask("irLsp/pathAt", cursor("i mod $04")) == {"path": path}
    assert ask("irLsp/locatePath", cursor("#e$0ven"), path=path) is None
    assert ask("irLsp/locatePath", cursor("#e$0ven"), path="<root>.constraints[0].lhs")["range"] == span(
        1, 26, 33
    )
