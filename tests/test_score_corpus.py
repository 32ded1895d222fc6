"""tools/score_corpus.py counts scripts, and not files or diagnostics."""

import score_corpus
from support.scripts import VALID, kernel


def test_each_script_counts_once(tmp_path, capsys):
    (tmp_path / "a.py").write_text(VALID + kernel("A[i] = missing", name="wrong"))
    (tmp_path / "b.py").write_text(kernel("A[i + 1, j] = 0.0"))
    assert score_corpus.main([str(tmp_path)]) == 1
    error, summary = capsys.readouterr().out.splitlines()
    assert error.startswith(f"{tmp_path / 'a.py'}:10: wrong: [")
    assert summary == "2 of 3 scripts have no error, and 1 no warning either."
    assert score_corpus.main([str(tmp_path), "--allow", "1"]) == 0


def test_a_folder_without_scripts_is_no_success(tmp_path):
    assert score_corpus.main([str(tmp_path)]) == 1
