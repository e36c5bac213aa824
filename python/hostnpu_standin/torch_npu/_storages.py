"""Tensors on a part of another tensor's memory."""

import torch

from hostnpu import _C


def part_of(storage: torch.UntypedStorage, start: int, stop: int) -> torch.UntypedStorage:
    """A storage of its own on those bytes, which keeps `storage` alive."""
    part = storage[start:stop]
    if (label := _C.format_of(storage)) is not None:
        _C.set_format(part, label)
    return part


def placed(storage: torch.UntypedStorage, like: torch.Tensor) -> torch.Tensor:
    """A tensor on `storage` with the dtype, offset, shape and strides of `like`."""
    return like.new_empty(0).set_(storage, like.storage_offset(), like.shape, like.stride())
