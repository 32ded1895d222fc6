- id: ir-lsp
  name: ir-lsp
  description: Report the mistakes in TVMScript, TileLang and MLIR's affine maps, without running them.
  entry: ir-lsp check
  language: python
  # A project that uses TVM may have Python 3.10 as its default.
  language_version: ">=3.11"
  files: (?i)\.(py|ipynb|mlir)$
  # One run shares the files out among the cores by itself.
  require_serial: true
