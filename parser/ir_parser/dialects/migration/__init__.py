"""Old spellings: recognising them, explaining them, and rewriting them for a newer release."""
