"""`hostnpu info`: what the present environment would simulate."""

import argparse
import ctypes
import importlib.metadata
import json
import platform
from typing import Any

from hostnpu import _sdk, _settings, support_table
from hostnpu._text import size
from hostnpu_standin import check_setting, enabled


def add_parser(subparsers: Any) -> None:
    parser = subparsers.add_parser(
        "info", help="show the chip, devices, memory, kernel level and versions in use"
    )
    parser.add_argument("--json", action="store_true", help="print JSON, with sizes in bytes")
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> None:
    facts = gather()
    print(json.dumps(facts, indent=2) if arguments.json else describe(facts))


def gather() -> dict[str, Any]:
    check_setting()
    settings = _settings.read()
    acl_version = [ctypes.c_int32() for _ in range(3)]
    _sdk.call("aclrtGetVersion", *map(ctypes.byref, acl_version))
    return {
        "chip": settings.soc.decode(),
        "family": settings.family.decode(),
        "soc_version": settings.soc_version,
        "dtypes": _sdk.dtypes_in(settings.dtypes),
        "devices": settings.devices,
        "memory": settings.memory,
        "card_memory": settings.card_memory,
        "kernel_level": settings.kernel_level.decode(),
        "kernel_levels": settings.kernel_levels.decode().split(","),
        "strict": settings.strict,
        "check": settings.check,
        "numerics": _settings.numerics(),
        "enabled": enabled(),
        "prefix": str(_sdk.prefix()),
        "versions": {
            "hostnpu": _installed("hostnpu"),
            "acl": ".".join(str(part.value) for part in acl_version),
            "python": platform.python_version(),
            "torch": _installed("torch"),
            "built_for_torch": _sdk.PREFIX.with_name("_torch_version.txt").read_text().strip(),
        },
    }


def describe(facts: dict[str, Any]) -> str:
    versions = facts["versions"]
    rows = {
        "Chip": f"{facts['chip']} (family {facts['family']}, soc version {facts['soc_version']})",
        "Dtypes": support_table.abbreviate(facts["dtypes"]),
        "Devices": facts["devices"],
        "Memory": f"{size(facts['memory'])} each (the card has {size(facts['card_memory'])})",
        "Kernel level": f"{facts['kernel_level']} (of {', '.join(facts['kernel_levels'])})",
        "Strict mode": "on" if facts["strict"] else "off",
        "Numerics": facts["numerics"],
        "Findings": "on" if facts["check"] else "off",
        "torch.npu": "on" if facts["enabled"] else "off (HOSTNPU=1 switches it on)",
        "SDK": f"{facts['prefix']} (ACL interface {versions['acl']})",
        "hostnpu": versions["hostnpu"] or "not installed",
        "PyTorch": f"{versions['torch'] or 'missing'} (built for {versions['built_for_torch']})",
        "Python": versions["python"],
    }
    return "\n".join(f"{label:<14}{value}" for label, value in rows.items())


def _installed(distribution: str) -> str | None:
    try:
        return importlib.metadata.version(distribution)
    except importlib.metadata.PackageNotFoundError:
        return None
