"""The user's installations. It imports no analysis, so a run from the cache starts quickly."""

from ir_parser.catalog.installed.cache import cache_folder, state_of_files, state_of_library
from ir_parser.catalog.installed.installation import ExtractionError, Installation, load_installation
