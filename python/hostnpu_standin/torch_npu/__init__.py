"""hostnpu's stand-in for torch_npu. It has the vendor's names only; ours are in `hostnpu`."""

import importlib as _importlib
import os as _os
import sys as _sys
import typing as _typing

from hostnpu import _autoload, _sdk

_autoload.load()

import torch as _torch  # noqa: E402

from hostnpu import npu  # noqa: E402

from . import _absent  # noqa: E402
from ._dtypes import DTYPES as _DTYPES  # noqa: E402
from ._ops import EXPORTS as _OPERATORS  # noqa: E402
from ._ops.formats import Format as Format  # noqa: E402

_LAZY_MODULES = """
    _C _inductor atb contrib distributed dynamo multiprocessing op_plugin optim profiler testing
    utils
"""

__version__ = _torch.__version__.partition("+")[0]

globals().update(_OPERATORS, **_DTYPES)
globals().update(_absent.FUNCTIONS)

# Libraries compare this with the toolkit's releases. None is installed, as the suffix says.
_torch.version.cann = f"{npu._toolkit.CANN_VERSION}+hostnpu"

# The toolkit's set_env.sh sets it wherever there is a card. Importing DeepSpeed fails without it.
_os.environ.setdefault("ASCEND_HOME_PATH", str(_sdk.PREFIX))

for _name, _module in list(_sys.modules.items()):
    if f"{_name}.".startswith(f"{npu.__name__}."):
        _sys.modules[_name.replace("hostnpu", __name__, 1)] = _module


def __getattr__(name: str) -> _typing.Any:
    # `import torch` imports this package, so what few programs need waits for its first use.
    if name in _LAZY_MODULES.split():
        return _importlib.import_module(f"{__name__}.{name}")
    if name == "HiFloat8Tensor":
        return _importlib.import_module(f"{__name__}._hifloat8").HiFloat8Tensor
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


if _os.environ.get("TORCH_TRANSFER_TO_NPU", "").strip() == "1":
    _importlib.import_module(f"{__name__}.contrib.transfer_to_npu")
