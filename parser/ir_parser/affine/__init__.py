"""Integer expressions as sums of terms."""
