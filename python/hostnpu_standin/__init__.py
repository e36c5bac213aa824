"""Decides whether hostnpu is on, and if so answers for the name `torch_npu`.

hostnpu.pth imports this at every interpreter start, so it imports nothing that is not loaded by
then. It installs a finder and does not add to `sys.path`: the decision is then taken at the
import, when every other package is in view, and is not inherited by child processes.
"""

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator
    from importlib.machinery import ModuleSpec
    from importlib.metadata import Distribution, DistributionFinder
    from types import ModuleType
    from typing import Any

NAME = "torch_npu"
EXTRAS = "HOSTNPU_EXTRAS"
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
    return _real_package() is None


def runs_vendor_adapter() -> bool:
    """Whether set_env.sh, or `--vendor`, has pointed an installed torch_npu at our libraries."""
    home = os.environ.get("ASCEND_HOME_PATH", "")
    is_ours = os.path.exists(os.path.join(home, "lib64", "libhostnpu_core.so"))
    # The first variable alone may come from a parent process that imported the stand-in.
    is_asked_for = bool(home) and "ASCEND_OPP_PATH" in os.environ
    return is_asked_for and is_ours and not enabled() and _real_package() is not None


def check_setting() -> None:
    """For the first use of the device: an error any earlier would break `import torch`."""
    if _setting() not in ("", *_ON, *_OFF):
        raise RuntimeError(f'HOSTNPU is "{os.environ["HOSTNPU"]}"; it accepts 0 (off) or 1 (on)')
    if listed := os.environ.get(EXTRAS):
        from . import extras

        try:
            extras.checked(EXTRAS, listed)
        except ValueError as error:
            raise RuntimeError(str(error)) from None


def run_after_import(spec: "ModuleSpec", function: "Callable[[], object]") -> "ModuleSpec":
    loader = spec.loader
    assert loader is not None
    execute = loader.exec_module

    def execute_and_run(module: "ModuleType") -> None:
        execute(module)
        function()

    loader.exec_module = execute_and_run  # type: ignore[method-assign]
    return spec


def _real_package(name: str = NAME) -> "ModuleSpec | None":
    for finder in sys.meta_path:
        if finder is not _Finder and hasattr(finder, "find_spec"):
            spec = finder.find_spec(name, None)
            # A bare folder of that name, as an uninstall may leave, has no origin.
            if spec is not None and spec.origin is not None:
                return spec
    return None


class _Finder:
    # Other finders, such as import hooks of tracing tools, may ask the whole chain in their turn.
    _deciding = False

    @classmethod
    def find_spec(
        cls, name: str, path: object = None, target: object = None
    ) -> "ModuleSpec | None":
        if name == NAME and cls._decide(enabled):
            from importlib.machinery import PathFinder

            return PathFinder.find_spec(NAME, [FOLDER])
        if name in (NAME, f"{NAME}._C") and cls._decide(runs_vendor_adapter):
            from hostnpu import vendor

            if name == NAME:
                return run_after_import(cls._decide(_real_package), vendor.attach)
            vendor.load_libraries()
        if find := getattr(sys.modules.get(f"{__name__}.extras"), "find_spec", None):
            return find(name, lambda: cls._decide(lambda: _real_package(name)))
        return None

    @classmethod
    def find_distributions(cls, context: "DistributionFinder.Context") -> "Iterator[Distribution]":
        asked = (context.name or NAME).lower().replace("-", "_").replace(".", "_")
        if asked == NAME and os.path.dirname(FOLDER) in context.path and cls._decide(enabled):
            from .metadata import StandInDistribution

            yield StandInDistribution()

    @classmethod
    def _decide(cls, question: "Callable[[], Any]") -> "Any":
        if cls._deciding:
            return False
        cls._deciding = True
        try:
            return question()
        finally:
            cls._deciding = False


def install() -> None:
    if _Finder not in sys.meta_path:
        sys.meta_path.insert(0, _Finder)
    if os.environ.get(EXTRAS) and (enabled() or runs_vendor_adapter()):
        from . import extras

        extras.start()
