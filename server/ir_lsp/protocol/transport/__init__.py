"""The connection to the editor: framing, the lifecycle and the process's streams."""
