"""`python -m ir_lsp`, the same as `ir-lsp`."""

import sys

from ir_lsp.cli.main import main

sys.exit(main())
