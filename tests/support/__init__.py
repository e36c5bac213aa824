"""What several test files share."""

from .fresh import Crashed, run_fresh, run_python
from .isas import ISAS

__all__ = ["ISAS", "Crashed", "run_fresh", "run_python"]
