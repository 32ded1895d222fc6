"""lsprotocol's classes are completed late, and are then what they would have been."""

import subprocess
import sys

LAZY = "from ir_lsp.protocol.transport.lazy_types import import_protocol_types; import_protocol_types()\n"
DESCRIBE = """
import attrs, inspect
from lsprotocol import converters, types
converters.get_converter()
print(types.Position(1, 2), types.Position(1, 2) == types.Position(1, 2) < types.Position(1, 3))
for name, cls in types.ALL_TYPES_MAP.items():
    if isinstance(cls, type) and attrs.has(cls):
        print(name, [(field.name, field.type, field.default) for field in attrs.fields(cls)])
        print([*inspect.signature(cls).parameters])
"""
COUNT = """
from ir_lsp.protocol.server import create_server
from lsprotocol import types
create_server("0")
classes = [vars(cls) for cls in types.ALL_TYPES_MAP.values() if isinstance(cls, type)]
print(sum(isinstance(members.get("__attrs_attrs__"), tuple) for members in classes))
"""


def output(source):
    return subprocess.run([sys.executable, "-c", source], capture_output=True, text=True, check=True).stdout


def test_every_class_ends_as_if_it_were_defined_at_once():
    assert output(LAZY + DESCRIBE).splitlines() == output(DESCRIBE).splitlines()


def test_making_the_server_completes_few_classes():
    assert int(output(LAZY + COUNT)) < 40
