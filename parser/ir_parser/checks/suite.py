"""Every check of finished IR, and the tables of the rules that they report."""

from __future__ import annotations

from ir_parser.checks import (
    launch_shape,
    relax_kernels,
    relax_rules,
    relax_shapes,
    relax_unused,
    rules,
    well_formed,
)
from ir_parser.checks.bugs import function as bugs
from ir_parser.checks.bugs import rules as bug_rules

CHECKS = (
    well_formed.check,
    launch_shape.check,
    bugs.check,
    relax_shapes.check,
    relax_kernels.check,
    relax_unused.check,
)
RULE_TABLES = (rules, bug_rules, relax_rules)
