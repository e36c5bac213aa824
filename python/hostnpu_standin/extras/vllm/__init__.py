"""What the vllm-ascend plugin needs besides torch_npu and Triton.

The packages in this folder are imported under their own names. A new release of the plugin should
touch nothing outside it.
"""

import os
from collections.abc import Callable
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import spec_from_file_location

from hostnpu_standin import FOLDER, enabled

_ADVICE = "hostnpu's manual says how to install it, on the page docs/vllm.md."
NEEDS = {"vllm": _ADVICE, "vllm_ascend": _ADVICE}

_HERE = os.path.dirname(__file__)
_COMPILED_PARTS = {
    "vllm_ascend.vllm_ascend_C": "extension.py",
    "vllm_ascend.meta_registration": "meta_registration.py",
}


def start() -> None:
    programs = os.path.join(os.path.dirname(FOLDER), "hostnpu", "sdk", "bin")  # For npu-smi.
    if programs not in (path := os.environ.get("PATH", os.defpath)).split(os.pathsep):
        os.environ["PATH"] = os.pathsep.join([programs, path])
    # Its cache would hold the code of the vendor's compiler.
    os.environ.setdefault("VLLM_DISABLE_COMPILE_CACHE", "1")


def find_spec(name: str, installed: Callable[[], ModuleSpec | None]) -> ModuleSpec | None:
    if name in ("acl", "fla_npu") or (name == "npugraph_ex" and enabled()):
        return PathFinder.find_spec(name, [_HERE])
    if name in _COMPILED_PARTS:
        return spec_from_file_location(name, os.path.join(_HERE, _COMPILED_PARTS[name]))
    return None
