"""Code that is right only for some sizes, and does not say so."""
