"""Finding one's way around scripts: references, rename, outlines, tokens and calls."""
