"""The release of the vendor's toolkit that hostnpu plays, for libraries that choose by it."""

import re

from hostnpu import _C

CANN_VERSION = "9.0.0"  # As aclsysGetCANNVersion gives it.

_PARTS = ("CANN", "COMPILER", "HCCL", "OPP", "OPP_KERNEL", "RUNTIME", "TOOLKIT")
# Release candidates and trial builds, such as 8.1.RC1 and 8.2.T5, come before release 0.
_VERSION = re.compile(r"(\d+)\.(\d+)\.(?:(\d+)|RC\d+|T\d+)(?:[.-]\w+)*")


def get_cann_version(module: str = "CANN") -> str:
    """Empty for the driver, and for an unknown part."""
    return CANN_VERSION if module in _PARTS else ""


def _is_gte_cann_version(version: str, module: str = "CANN") -> bool:
    """Whether the part is of that release or a later one. False if either is not known."""
    asked, present = _release(version), _release(get_cann_version(module))
    if module == "DRIVER":
        raise RuntimeError(f"The version of DRIVER cannot be compared.{_C.error_line(3)}")
    if asked and asked < (8, 1):
        raise RuntimeError(
            f"version is {version!r}; only 8.1.RC1 and later can be compared.{_C.error_line(3)}"
        )
    return bool(asked) and asked <= present


def _release(version: str) -> tuple[int, ...]:
    match = _VERSION.fullmatch(version)
    return tuple(map(int, match.groups("0"))) if match else ()
