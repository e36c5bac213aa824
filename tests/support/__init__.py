"""What several test files share."""

from .fresh import Crashed, run_fresh, run_python

__all__ = ["Crashed", "run_fresh", "run_python"]
