"""What a hover shows beside a name's type."""

from ir_lsp.features.assistance.hover import hover
from support.assistance import at_cursor

MACRO = """\
@T.inline
def clear(A):
    '''Set the <b>first</b> element to zero.'''
    A[0] = 0.0
@T.prim_func
def f(A: T.Buffer((8,))):
    cle$0ar(A)
"""


def test_a_macro_shows_its_docstring_as_text():
    found = hover(*at_cursor(MACRO, None))
    assert found.plain().endswith("Set the <b>first</b> element to zero.")
    assert "<b>" not in found.markdown().replace("\\<", "")
