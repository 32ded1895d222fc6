"""Example values for the parameters that a script leaves open."""
