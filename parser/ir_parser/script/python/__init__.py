"""The evaluator of plain Python, on which every dialect falls back."""
