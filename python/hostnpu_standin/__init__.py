"""Decides whether hostnpu is on, and if so answers for the name `torch_npu`.

hostnpu.pth imports this at every interpreter start, so it imports nothing that is not loaded by
then. It installs a finder and does not add to `sys.path`: the decision is then taken at the
import, when every other package is in view, and is not inherited by child processes.
"""

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from importlib.machinery import ModuleSpec
    from importlib.metadata import Distribution, DistributionFinder

NAME = "torch_npu"
FOLDER = os.path.dirname(__file__)

_ON = ("1", "true", "on", "yes")
_OFF = ("0", "false", "off", "no")


def _setting() -> str:
    return os.environ.get("HOSTNPU", "").strip().strip("\"'").strip().lower()


def enabled() -> bool:
    """On unless a real torch_npu is installed; the variable HOSTNPU overrides that."""
    setting = _setting()
    if setting in _ON or setting in _OFF:
        return setting in _ON
    return not _real_package_installed()


def check_setting() -> None:
    """For the first use of the device: an error any earlier would break `import torch`."""
    if _setting() not in ("", *_ON, *_OFF):
        raise RuntimeError(f'HOSTNPU is "{os.environ["HOSTNPU"]}"; it accepts 0 (off) or 1 (on)')


def _real_package_installed() -> bool:
    for finder in sys.meta_path:
        if finder is not _Finder and hasattr(finder, "find_spec"):
            spec = finder.find_spec(NAME, None)
            # A bare folder of that name, as an uninstall may leave, has no origin.
            if spec is not None and spec.origin is not None:
                return True
    return False


class _Finder:
    # Other finders, such as import hooks of tracing tools, may ask the whole chain in their turn.
    _deciding = False

    @classmethod
    def find_spec(
        cls, name: str, path: object = None, target: object = None
    ) -> "ModuleSpec | None":
        if name != NAME or not cls._answers():
            return None
        from importlib.machinery import PathFinder

        return PathFinder.find_spec(NAME, [FOLDER])

    @classmethod
    def find_distributions(cls, context: "DistributionFinder.Context") -> "Iterator[Distribution]":
        asked = (context.name or NAME).lower().replace("-", "_").replace(".", "_")
        if asked == NAME and os.path.dirname(FOLDER) in context.path and cls._answers():
            from .metadata import StandInDistribution

            yield StandInDistribution()

    @classmethod
    def _answers(cls) -> bool:
        if cls._deciding:
            return False
        cls._deciding = True
        try:
            return enabled()
        finally:
            cls._deciding = False


def install() -> None:
    if _Finder not in sys.meta_path:
        sys.meta_path.insert(0, _Finder)
