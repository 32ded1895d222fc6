"""Object paths, and the mapping between them and the source text."""
