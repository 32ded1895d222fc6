"""What a function does to memory, and for which values of its loop variables. The rules build on this."""
