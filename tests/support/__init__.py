"""What several test files share."""

from .fresh import Crashed, run_fresh, run_python
from .levels import KERNEL_LEVELS

__all__ = ["KERNEL_LEVELS", "Crashed", "run_fresh", "run_python"]
