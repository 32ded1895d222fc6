"""Holds how many faults a seeded test finds."""


def assert_misses(found, most):
    """`found` says of each faulty input whether it was reported. At most `most` of them may be missed.

    Give the count of today, and lower it when the analysis improves. A share would let a few more through.
    """
    missed = [number for number, is_found in enumerate(found) if not is_found]
    summary = f"found {len(found) - len(missed)} of {len(found)}"
    print(summary)
    assert len(missed) <= most, f"{summary}, and missed these: {missed}"
