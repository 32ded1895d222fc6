"""Scripts that TVM parses, and then cannot compile."""
