"""Turns the operator rows of csrc/ops/*.toml into C headers, entry points and tables.

docs/adding-an-operator.md describes the rows. This package needs only the standard library, and
on Python 3.10 also tomli.
"""
