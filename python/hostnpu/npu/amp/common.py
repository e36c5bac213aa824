"""The question that scalers ask before they switch themselves on."""

from hostnpu.npu.utils import is_available


def amp_definitely_not_available() -> bool:
    return not is_available()
