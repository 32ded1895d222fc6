"""Help while typing: hover, completion, signatures, hints and fixes."""
