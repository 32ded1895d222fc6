"""What a script is compiled for: the kind of device, its architecture and its limits."""
