"""The parser, which turns MLIR text into the nodes of `mlir.nodes`."""
