"""The editor says what was not checked, and its features work in printed IR and in strings."""

from support.lsp_client import Client, at, span

FACTORY = """from tvm.script import tirx as T
def make(n):
    @T.prim_func(s_tir=True)
    def f(A: T.Buffer((n,), "float32")):
        A[0] = 0.0
"""
KERNEL = '@T.prim_func(s_tir=True)\ndef f(A: T.Buffer((4,), "float32")):\n    A[0] = 0.0\n'


def partly_lenses(client, document):
    lenses = client.request("textDocument/codeLens", textDocument={"uri": document.uri})
    titles = [(lens["range"]["start"]["line"], lens["command"]["title"]) for lens in lenses]
    return [(line, title) for line, title in titles if title.startswith("Partly")]


def test_a_partly_checked_script_has_a_lens_and_a_hover_but_no_squiggle(tmp_path):
    with Client() as client:
        literals = {"codeActionLiteralSupport": {"codeActionKind": {"valueSet": []}}}
        client.initialize(capabilities={"textDocument": {"diagnostic": {}, "codeAction": literals}})
        document = client.open(tmp_path / "a.py", FACTORY)
        assert document.codes() == []
        assert partly_lenses(client, document) == [(2, "Partly checked: no values for n")]
        assert "is not known" in str(document.hover(2, 9))
        assert "# ir-lsp: let n=..." in str(document.actions(span(2, 6, 6)))
        document.rewrite(f"{FACTORY}make(4)\n")
        assert partly_lenses(client, document) == []
        assert "partly" not in str(document.hover(2, 9))


def test_features_work_in_a_dump_and_in_a_string(tmp_path):
    with Client() as client:
        client.initialize()
        dump = client.open(tmp_path / "dump.py", f"# from tvm.script import tirx as T\n{KERNEL}")
        string = client.open(tmp_path / "string.py", f'from_source("""\n{KERNEL}""")\n')
        for document in (dump, string):
            assert "(4,)" in str(document.hover(3, 4))
            assert document.definition(3, 4)[0]["range"] == span(2, 6, 7)
        where = {"textDocument": {"uri": dump.uri}, "position": at(3, 4)}
        assert (
            len(client.request("textDocument/references", **where, context={"includeDeclaration": True})) == 2
        )
        assert client.request("textDocument/rename", **where, newName="B")
        dump.edit(3, 11, 14, "T.")
        members = client.request("textDocument/completion", **where | {"position": at(3, 13)})
        assert "float32" in str(members)
