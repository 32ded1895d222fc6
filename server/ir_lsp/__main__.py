"""`python -m ir_lsp`, the same as `ir-lsp`."""

import sys

if not sys.flags.safe_path:
    # `-m` puts the current folder first, where a file named like a module that we import would be run.
    del sys.path[0]

from ir_lsp.cli.main import main

sys.exit(main())
