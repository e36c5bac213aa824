"""Times the device beside a baseline. `make bench` runs every module of `suites/`."""

from benchmarks.harness import Case, Work, on_both

__all__ = ["Case", "Work", "on_both"]
