"""The results that `check` keeps between runs."""
