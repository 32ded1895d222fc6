"""What is kept of the workspace between searches. Entries are checked against the disk before use."""
