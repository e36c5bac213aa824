"""`torch.npu`, which is also `torch_npu.npu`. Its public names are torch_npu's and no others."""

import sys as _sys
import typing as _typing

from hostnpu import _autoload

if "torch" not in _sys.modules:
    # Unpickling one of our functions can get here first. Importing PyTorch registers this module
    # and needs it whole, so this half-run copy steps aside for the one which that import makes.
    del _sys.modules[__name__]
    _autoload.load()

from hostnpu import _C
from hostnpu.npu import (
    _graph_handlers,
    _hardware,
    _limits,
    _runtime,
    _storage_types,
    _sync_debug,
    _tensor_types,
    autocast_utils,
    deterministic,
    graphs,
    memory,
    npu_config,
    random,
    streams,
    utils,
)
from hostnpu.npu import aclnn as aclnn
from hostnpu.npu import amp as amp
from hostnpu.npu._graph_handlers import *  # noqa: F403
from hostnpu.npu._limits import *  # noqa: F403
from hostnpu.npu._runtime import *  # noqa: F403
from hostnpu.npu._state import _lazy_call as _lazy_call
from hostnpu.npu._state import _lazy_init as _lazy_init
from hostnpu.npu._sync_debug import *  # noqa: F403
from hostnpu.npu._tensor_types import *  # noqa: F403
from hostnpu.npu.autocast_utils import *  # noqa: F403
from hostnpu.npu.deterministic import *  # noqa: F403
from hostnpu.npu.graphs import *  # noqa: F403
from hostnpu.npu.memory import *  # noqa: F403
from hostnpu.npu.mstx import mstx
from hostnpu.npu.npu_config import *  # noqa: F403
from hostnpu.npu.random import *  # noqa: F403
from hostnpu.npu.streams import *  # noqa: F403
from hostnpu.npu.utils import *  # noqa: F403
from hostnpu.npu.utils import _get_device_index as _get_device_index

globals().update(_hardware.FUNCTIONS, **_storage_types.TYPES)

__all__ = ["mstx"]
__all__ += [*_hardware.FUNCTIONS, *_storage_types.TYPES]
__all__ += _graph_handlers.__all__
__all__ += _limits.__all__
__all__ += _runtime.__all__
__all__ += _sync_debug.__all__
__all__ += _tensor_types.__all__
__all__ += autocast_utils.__all__
__all__ += deterministic.__all__
__all__ += graphs.__all__
__all__ += memory.__all__
__all__ += npu_config.__all__
__all__ += random.__all__
__all__ += streams.__all__
__all__ += utils.__all__

# PyTorch looks for these on a device's module.
_is_in_bad_fork = _C.is_in_bad_fork
_exchange_device = _maybe_exchange_device = utils._exchange_device

# On a card too, these only set PyTorch's own flags.
_ATTENTION_SWITCHES = """
    enable_flash_sdp enable_math_sdp enable_mem_efficient_sdp flash_sdp_enabled math_sdp_enabled
    mem_efficient_sdp_enabled sdp_kernel
"""


def __getattr__(name: str) -> _typing.Any:
    if name == "_initialized":  # Checkpointing keeps the random state only if this is true.
        return _C.is_initialized()
    if name == "default_generators":
        count = _C.device_count() if _C.is_initialized() else 0
        return tuple(_C.default_generator(index) for index in range(count))
    if name in _ATTENTION_SWITCHES.split():
        return getattr(_sys.modules["torch"].backends.cuda, name)
    raise AttributeError(f"module 'torch.npu' has no attribute {name!r}")
