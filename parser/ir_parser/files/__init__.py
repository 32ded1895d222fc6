"""What an analysis may learn from the disk. A cache can ask the same again without loading the analysis."""
