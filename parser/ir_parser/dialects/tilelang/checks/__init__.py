"""Checks of a whole TileLang kernel, which run when its last statement has been parsed."""
