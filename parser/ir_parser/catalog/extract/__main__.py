import importlib
import importlib.util
import sys
from pathlib import Path

# A directory run as a script is not a package, so make it one, and keep its files from shadowing modules.
_directory = Path(__file__).resolve().parent
sys.path[:] = [entry for entry in sys.path if Path(entry).resolve() != _directory]
_spec = importlib.util.spec_from_file_location("catalog_extract", _directory / "__init__.py")
assert _spec is not None
sys.modules[_spec.name] = importlib.util.module_from_spec(_spec)
sys.exit(importlib.import_module(f"{_spec.name}.command").main())
