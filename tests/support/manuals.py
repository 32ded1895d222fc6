"""Runs the examples of a Markdown page."""

import doctest


def run_python_sessions(page):
    """Run each `>>>` example of the page, and return how many failed and how many there are."""
    examples = doctest.DocTestParser().get_doctest(page.replace("```", ""), {}, "the page", None, 0)
    return doctest.DocTestRunner().run(examples)
