"""The packages that scripts are written with, and their catalogs."""

from ir_parser.catalog.model import (
    NEWEST,
    SUCCESSORS,
    TVM,
    VERSIONS,
    Catalog,
    Entry,
    Parameter,
    ParameterKind,
    load,
)
from ir_parser.targets.model import Target
from ir_parser.workspace.language import PACKAGES, package_of
