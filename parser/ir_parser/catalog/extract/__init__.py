"""Writes the catalog of the TVM or TileLang that the running interpreter has.

    python parser/ir_parser/catalog/extract > parser/ir_parser/catalog/data/tvm-0.27.json
    python parser/ir_parser/catalog/extract --ptx > parser/ir_parser/catalog/data/ptx-0.27.json
    python parser/ir_parser/catalog/extract --tilelang > parser/ir_parser/catalog/data/tilelang-0.1.16.json

An older release is stored as its difference from the newest: add `--base` and the newest's file.

It must run where ir-lsp is not installed, and on other releases and forks. So it imports only the standard
library and those, and leaves out whatever it cannot find.
"""
