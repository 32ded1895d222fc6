"""What an analysis read from the disk. It imports no analysis, so a run from the cache starts quickly."""

from ir_parser.files.snapshot import Inputs, Snapshot
