"""MLIR's affine maps and sets, and their uses. Only `rules` is imported before an MLIR document is opened."""
