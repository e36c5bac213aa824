"""The settings and the names of chips, as the runtime reads them. Needs no PyTorch."""

import ctypes
import os

from hostnpu import _sdk

_FAMILY_ALIASES = ("910b", "910_93")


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


def family_of(chip: str) -> str:
    """Takes what HOSTNPU_CHIP takes, and raises SdkError for anything else."""
    soc_version, family = ctypes.c_int32(), ctypes.c_char_p()
    results = ctypes.byref(soc_version), ctypes.byref(family)
    _sdk.call("hostnpuFindChip", os.fsencode(_unquoted(chip)), *results)
    return os.fsdecode(family.value or b"")


def simulates(chip: str) -> bool:
    """Whether `chip` names the soc in use, or its family."""
    settings, family, name = read(), family_of(chip), _unquoted(chip).lower()
    if name in (family.lower(), *_FAMILY_ALIASES):
        return bool(family == settings.family.decode())
    return bool(settings.soc.decode().lower() in (name, f"ascend{name}"))


def _unquoted(chip: str) -> str:
    return chip.strip().strip("\"'").strip()
