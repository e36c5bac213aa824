"""Registers the device with PyTorch, which calls `autoload` at the end of `import torch`."""

import importlib
import logging
import sys
from types import ModuleType

from hostnpu import vendor
from hostnpu._build import check_build
from hostnpu_standin import enabled, runs_vendor_adapter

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
        raise ImportError(
            "hostnpu is switched off; HOSTNPU=1 switches it on. To run an installed torch_npu on "
            "it, use hostnpu run --vendor."
        )
    check_build(torch.__version__)
    if (owner := torch._C._get_privateuse1_backend_name()) != "privateuseone":
        raise ImportError(
            f"PyTorch has room for one outside backend, and {owner!r} has taken it. "
            "TORCH_DEVICE_BACKEND_AUTOLOAD=0 keeps that one from loading."
        )
    importlib.import_module("hostnpu._C")
    _loaded = True
    importlib.import_module("hostnpu._register").register()


def observer() -> ModuleType:
    """`hostnpu._observer`, for modules that must be importable without PyTorch.

    Every launch that the program has made so far has reached the runtime.
    """
    if _uses_vendor_adapter():
        sys.modules["hostnpu.vendor.attached"].empty_queues()
    return importlib.import_module("hostnpu._observer")


def allocator() -> ModuleType:
    """The module that has the memory history of the adapter in use."""
    return sys.modules["hostnpu.vendor.attached" if _uses_vendor_adapter() else "hostnpu._C"]


def _uses_vendor_adapter() -> bool:
    """Loads one adapter or the other."""
    if not _loaded and not vendor.is_on():
        importlib.import_module("torch_npu") if runs_vendor_adapter() else load()
    return vendor.is_on()
