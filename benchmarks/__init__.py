"""Times the device beside a baseline. `make bench` runs every module of `suites/`."""

from benchmarks.harness import Case, Mean, Work, on_both

__all__ = ["Case", "Mean", "Work", "on_both"]
