"""The program that runs in the user's interpreter, which does not have ir-lsp.

Its modules import only each other, the standard library and the compiler. They must run on Python 3.10.
"""
