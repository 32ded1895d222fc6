"""The examples of the library's page run, and it names all that is exported."""

import ir_parser
from support.folders import ROOT
from support.manuals import run_python_sessions

PAGE = (ROOT / "docs" / "library.md").read_text(encoding="utf-8")


def test_the_examples_run():
    failed, attempted = run_python_sessions(PAGE)
    assert not failed
    assert attempted > 20


def test_every_export_is_documented():
    assert [name for name in ir_parser.__all__ if f"`{name}" not in PAGE] == []
