"""The editor features of MLIR's affine maps. Nothing imports them before an MLIR document asks."""
