"""Represents integer expressions as polynomials, and finds their ranges and solutions."""
