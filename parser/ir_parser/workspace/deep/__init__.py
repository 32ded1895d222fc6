"""The deep tier: checks that cost too much to run after every key."""
