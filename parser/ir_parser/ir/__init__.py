"""Types and nodes, shaped like TVM's, each with its place in the source."""
