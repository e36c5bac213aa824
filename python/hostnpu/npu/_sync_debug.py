"""Warnings or errors for the calls that make the host wait for a stream."""

from hostnpu import _C

__all__ = ["get_sync_debug_mode", "set_sync_debug_mode"]

_MODES = ("default", "warn", "error")


def set_sync_debug_mode(debug_mode: int | str) -> None:
    """Takes "default", "warn" or "error", or their numbers 0 to 2. It holds for all threads."""
    number = _MODES.index(debug_mode) if debug_mode in _MODES else debug_mode
    if type(number) is not int or number not in range(len(_MODES)):
        raise RuntimeError(
            f"invalid value of debug_mode: {debug_mode!r}. Give {', '.join(_MODES)}, or 0 to 2"
        )
    _C.set_sync_debug_mode(number)


def get_sync_debug_mode() -> int:
    return _C.sync_debug_mode()
