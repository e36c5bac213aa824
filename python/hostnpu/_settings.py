"""The settings and the names of chips, as the runtime reads them. Needs no PyTorch."""

import ctypes
import os

from hostnpu import _sdk

NUMERICS = ("exact", "card")


class Settings(ctypes.Structure):
    """hostnpuInfo, of hostnpu/hostnpu.h."""

    _fields_ = (
        ("soc", ctypes.c_char_p),
        ("family", ctypes.c_char_p),
        ("soc_version", ctypes.c_int32),
        ("dtypes", ctypes.c_uint64),
        ("devices", ctypes.c_uint32),
        ("memory", ctypes.c_uint64),
        ("card_memory", ctypes.c_uint64),
        ("kernel_level", ctypes.c_char_p),
        ("kernel_levels", ctypes.c_char_p),
        ("strict", ctypes.c_bool),
        ("check", ctypes.c_bool),
        ("initialized", ctypes.c_bool),
    )


def read() -> Settings:
    """Those in force, or until a device is used those of the environment."""
    settings = Settings()
    _sdk.call("hostnpuGetInfo", ctypes.byref(settings))
    return settings


def numerics() -> str:
    card = ctypes.c_bool()
    _sdk.call("hostnpuUsesCardNumerics", ctypes.byref(card))
    return NUMERICS[card.value]


def is_dry() -> bool:
    dry = ctypes.c_bool()
    _sdk.call("hostnpuIsDryRun", ctypes.byref(dry))
    return dry.value


def checked_numerics(option: str, name: str) -> str:
    if (chosen := _unquoted(name).lower()) not in NUMERICS:
        raise ValueError(f"{option} is {name!r}; it accepts {' or '.join(NUMERICS)}")
    return chosen


def excuse(excuses: list[str]) -> None:
    """Adds to HOSTNPU_EXCUSE, for this process and its children. The runtime checks them."""
    if excuses:
        earlier = os.environ.get("HOSTNPU_EXCUSE", "").strip()
        os.environ["HOSTNPU_EXCUSE"] = ",".join(filter(None, [_unquoted(earlier), *excuses]))
        read()


def family_of(chip: str) -> str:
    """Takes what HOSTNPU_CHIP takes, and raises SdkError for anything else."""
    soc_version, family = ctypes.c_int32(), ctypes.c_char_p()
    results = ctypes.byref(soc_version), ctypes.byref(family)
    _sdk.call("hostnpuFindChip", os.fsencode(_unquoted(chip)), *results)
    return os.fsdecode(family.value or b"")


def simulates(chip: str) -> bool:
    """Whether `chip` names the soc in use, or its family."""
    result = ctypes.c_bool()
    _sdk.call("hostnpuSimulatesChip", os.fsencode(_unquoted(chip)), ctypes.byref(result))
    return result.value


def _unquoted(chip: str) -> str:
    return chip.strip().strip("\"'").strip()
