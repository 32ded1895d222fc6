"""The state of one editor's session, and the thread that analyses its documents."""
