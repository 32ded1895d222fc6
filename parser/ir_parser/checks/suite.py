"""Every check of finished IR, and the tables of the rules that they report."""

from __future__ import annotations

from ir_parser.checks.compilation import rules as compilation_rules
from ir_parser.checks.compilation import scripts as compilation
from ir_parser.checks.relax import kernels, shapes, unused
from ir_parser.checks.relax import rules as relax_rules
from ir_parser.checks.sync import rules as sync_rules
from ir_parser.checks.tir import function as bugs
from ir_parser.checks.tir import rules as bug_rules
from ir_parser.checks.tir.threads import launch
from ir_parser.checks.well_formed import launch_shape, rules, verifier
from ir_parser.script.parser import TargetCheck

CHECKS = (
    verifier.check,
    launch_shape.check,
    shapes.check,
    kernels.check,
    unused.check,
)
TARGET_CHECKS: tuple[TargetCheck, ...] = (
    compilation.check,
    lambda script, target: launch.on_target(bugs.check(script), script, target),
)
RULE_TABLES = (rules, bug_rules, compilation_rules, sync_rules, relax_rules)
