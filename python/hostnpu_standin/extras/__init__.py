"""Stand-ins for other packages of the vendor's.

They are off unless HOSTNPU_EXTRAS names them, because libraries take them as signs of other
software. Each is a folder with `start()` and `find_spec(name, installed)`. Importing one imports
nothing heavy.
"""

import importlib
import importlib.util
import os
from collections.abc import Callable
from importlib.machinery import ModuleSpec
from types import ModuleType

from hostnpu_standin import EXTRAS

# By extra, those that it implies.
_IMPLIED = {"triton": (), "vllm": ("triton",)}

_started: dict[str, ModuleType] = {}


def _names(listed: str) -> list[str]:
    return listed.strip().strip("\"'").lower().replace(",", " ").split()


def _with_implied(names: list[str]) -> list[str]:
    return [each for name in names if name in _IMPLIED for each in (*_IMPLIED[name], name)]


def _module(name: str) -> ModuleType:
    return importlib.import_module(f"{__name__}.{name}")


def checked(option: str, listed: str) -> list[str]:
    """Raises ValueError for an unknown name, or with what to install."""
    names = _names(listed)
    for name in names:
        if name not in _IMPLIED:
            raise ValueError(f"{option} has {name!r}, but accepts {', '.join(_IMPLIED)}")
    for name in _with_implied(names):
        for package, advice in _module(name).NEEDS.items():
            if importlib.util.find_spec(package) is None:
                raise ValueError(f"{option} {name} needs the package {package}. {advice}")
    return names


def switch_on(option: str, listed: str) -> None:
    """For this process and its children."""
    os.environ[EXTRAS] = ",".join(checked(option, listed))
    start()


def start() -> None:
    """At interpreter start. A wrong name is an error only at the first use of the device."""
    for name in _with_implied(_names(os.environ.get(EXTRAS, ""))):
        if name not in _started:
            module = _module(name)
            module.start()
            _started[name] = module


def find_spec(name: str, installed: Callable[[], ModuleSpec | None]) -> ModuleSpec | None:
    found = (module.find_spec(name, installed) for module in _started.values())
    return next(filter(None, found), None)
