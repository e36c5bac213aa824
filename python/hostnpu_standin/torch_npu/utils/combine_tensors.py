"""Moves tensors side by side into one buffer. Each keeps a storage of its own, as on a card."""

from collections.abc import Sequence

import torch

from hostnpu import _C

__all__ = ["get_part_combined_tensor", "is_combined_tensor_valid", "npu_combine_tensors"]


@torch.no_grad()
def npu_combine_tensors(
    list_of_tensor: Sequence[torch.Tensor], require_copy_value: bool = True
) -> torch.Tensor | None:
    """Gives the buffer, or None if there is no element."""
    for index, tensor in enumerate(list_of_tensor):
        if problem := _problem(tensor, list_of_tensor[0]):
            raise RuntimeError(f"Tensors to combine must {problem} (at {index}).{_C.error_line(3)}")
    if not (total := sum(tensor.numel() for tensor in list_of_tensor)):
        return None
    combined, start = list_of_tensor[0].new_zeros(total), 0
    for tensor in list_of_tensor:
        if (part := get_part_combined_tensor(combined, start, tensor.numel())) is None:
            continue
        part = part.view(tensor.shape)
        if require_copy_value:
            part.copy_(tensor)
        if (label := _C.format_of(tensor.untyped_storage())) is not None:
            _C.set_format(part.untyped_storage(), label)
        tensor.data = part
        start += tensor.numel()
    return combined


def _problem(tensor: torch.Tensor | None, first: torch.Tensor) -> str | None:
    if tensor is None:
        return "not have `None`"
    if tensor.dtype != first.dtype:
        return f"have the same dtype, not {first.dtype} and {tensor.dtype}"
    if not tensor.is_npu or tensor.device != first.device:
        return f"be on NPU, and all on the same one, not on {tensor.device}"
    return None if tensor.is_contiguous() else "be contiguous"


def get_part_combined_tensor(
    combined_tensor: torch.Tensor | None, index: int, size: int
) -> torch.Tensor | None:
    if combined_tensor is None or size == 0:
        return None
    storage, width = combined_tensor.untyped_storage(), combined_tensor.element_size()
    if not 0 <= index <= index + size <= len(storage) // width:
        raise RuntimeError(
            f"index is {index} and size is {size}, but the combined tensor has "
            f"{len(storage) // width} elements.{_C.error_line(3)}"
        )
    return combined_tensor.new_empty(0).set_(storage[index * width : (index + size) * width])


def is_combined_tensor_valid(
    combined_tensor: torch.Tensor | None, list_of_tensor: Sequence[torch.Tensor | None]
) -> bool:
    """Whether all the tensors still lie in the buffer."""
    if combined_tensor is None:
        return not list_of_tensor
    start = combined_tensor.data_ptr()
    addresses = range(start, start + len(combined_tensor.untyped_storage()))
    return all(
        tensor is not None and tensor.is_contiguous() and tensor.data_ptr() in addresses
        for tensor in list_of_tensor
    )
