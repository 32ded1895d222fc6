"""Counts things in words. A report of cached results needs this without the rest of the analysis."""


def count(number: int, singular: str, plural: str = "") -> str:
    return f"{number} {singular if number == 1 else plural or singular + 's'}"
