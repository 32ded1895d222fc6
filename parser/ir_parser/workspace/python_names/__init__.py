"""Where a file spells a name, and what it refers to by Python's scoping rules."""
