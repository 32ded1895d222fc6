"""Every check of finished IR, and the tables of the rules that they report."""

from __future__ import annotations

from ir_parser.checks import launch_shape, rules, well_formed

CHECKS = (well_formed.check, launch_shape.check)
RULE_TABLES = (rules,)
