"""Text, positions, and Python syntax trees that survive half-typed code."""
