"""Asks the real TVM, which most tests of agreement need."""

from oracles.tools import TOOLS

run, call = TOOLS["tvm"].run, TOOLS["tvm"].call
