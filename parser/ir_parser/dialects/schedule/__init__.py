"""A light model of a scheduled function, and what each primitive of `s_tir.Schedule` does to it."""
