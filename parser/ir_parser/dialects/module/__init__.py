"""Modules: `@I.ir_module` classes, whose functions can name each other in any order."""
