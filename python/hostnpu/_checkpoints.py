"""Reads the checkpoints of older torch_npu releases. Current ones need nothing from us."""

import warnings
from collections import OrderedDict
from typing import Any

import torch

from hostnpu import _C

_VENDOR_NAME = "torch_npu.utils.storage._rebuild_npu_tensor"

_notice_given = False


def allow_vendor_format() -> None:
    torch.serialization.add_safe_globals([(rebuild_npu_tensor, _VENDOR_NAME)])


def rebuild_npu_tensor(
    storage: torch.TypedStorage,
    storage_offset: int,
    size: tuple[int, ...],
    stride: tuple[int, ...],
    requires_grad: bool,
    backward_hooks: "OrderedDict[int, Any]",
    npu_storage_info: int | bool,
) -> torch.Tensor:
    """Gives a tensor on the current device, unless `map_location` names the CPU.

    `npu_storage_info` is the layout that the tensor had on the card. The file's bytes are in plain
    order whatever it says.
    """
    global _notice_given
    if not _notice_given:
        _notice_given = True
        warnings.warn(
            "This checkpoint is in torch_npu's older format, which only torch_npu and hostnpu "
            "can read. Save it again to get a file that any PyTorch opens.",
            stacklevel=1,
        )

    location = torch.serialization._serialization_tls.map_location
    stays = isinstance(location, str | torch.device) and torch.device(location).type in (
        "cpu",
        "meta",
    )
    if not stays:
        # In place, because the loader hands this object to every tensor that shares it, and in
        # the container that predates zip fills it only afterwards.
        device = torch.device("npu", torch.accelerator.current_device_index())
        storage._untyped_storage = storage._untyped_storage.to(device=device)
        if not isinstance(npu_storage_info, bool) and _C.allows_tiled_formats():
            _C.set_format(storage._untyped_storage, npu_storage_info)
    tensor: torch.Tensor = torch._utils._rebuild_tensor_v2(
        storage, storage_offset, size, stride, requires_grad, backward_hooks
    )
    return tensor
