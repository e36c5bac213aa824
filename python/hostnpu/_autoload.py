"""Registers the device with PyTorch, which calls `autoload` at the end of `import torch`."""

import importlib
import logging
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType

from hostnpu_standin import enabled

_REBUILD = (
    'Rebuild it from its source: pip install "setuptools>=77" cmake ninja cmeel-eigen==3.4.1 '
    "tomli && pip install --no-build-isolation --force-reinstall --no-deps ."
)

_loaded = False


def autoload() -> None:
    """The entry point. Whatever is wrong with hostnpu, `import torch` has to work."""
    try:
        if enabled():
            load()
            importlib.import_module("torch_npu")  # For torch.ops.npu.
    except Exception as error:
        # Logged, since `-W error` would turn a warning into a failed import.
        logging.getLogger("hostnpu").warning("hostnpu is off: %s", error)


def load() -> None:
    """Makes `npu` a PyTorch device, if it is not one yet. Does not initialise it."""
    global _loaded
    import torch  # Which may call us again, through `autoload`.

    if _loaded:
        return
    if not enabled():
        raise ImportError("hostnpu is switched off; HOSTNPU=1 switches it on")
    _check_build(torch.__version__)
    if (owner := torch._C._get_privateuse1_backend_name()) != "privateuseone":
        raise ImportError(
            f"PyTorch has room for one outside backend, and {owner!r} has taken it. "
            "TORCH_DEVICE_BACKEND_AUTOLOAD=0 keeps that one from loading."
        )
    importlib.import_module("hostnpu._C")
    _loaded = True
    importlib.import_module("hostnpu._register").register()


def extension() -> ModuleType:
    """`hostnpu._C`, for modules that must be importable without PyTorch."""
    load()
    return importlib.import_module("hostnpu._C")


def _check_build(running: str) -> None:
    """PyTorch's C++ interface changes between releases, so a stale extension could crash."""
    spec = find_spec("hostnpu._C")
    if spec is None or spec.origin is None:
        raise ImportError(f"hostnpu has no extension for this Python. {_REBUILD}")
    built = Path(spec.origin).with_name("_torch_version.txt").read_text().strip()
    # Builds of one release, such as +cpu and +cu130, share their interface.
    if built.partition("+")[0] != running.partition("+")[0]:
        raise ImportError(
            f"hostnpu was built for PyTorch {built}, but {running} is installed. {_REBUILD}"
        )
