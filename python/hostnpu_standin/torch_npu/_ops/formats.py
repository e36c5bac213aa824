"""Physical layouts. Memory here is never tiled, so a format is a label on the storage."""

import warnings
from collections.abc import Sequence
from enum import IntEnum
from typing import Any

import torch

from hostnpu import _C
from hostnpu.npu._state import use_device

from .call import Call
from .registry import EXPORTS, define_in_python


class Format(IntEnum):
    UNDEFINED = -1
    NCHW = 0
    NHWC = 1
    ND = 2
    NC1HWC0 = 3
    FRACTAL_Z = 4
    NC1HWC0_C04 = 12
    HWCN = 16
    NDHWC = 27
    FRACTAL_NZ = 29
    NCDHW = 30
    NDC1HWC0 = 32
    FRACTAL_Z_3D = 33
    NC = 35
    NCL = 47
    FRACTAL_NZ_C0_16 = 50
    FRACTAL_NZ_C0_32 = 51
    FRACTAL_NZ_C0_2 = 52
    FRACTAL_NZ_C0_4 = 53
    FRACTAL_NZ_C0_8 = 54

    def __str__(self) -> str:
        return self.name


FRESH_BY_RANK = {4: Format.NCHW, 5: Format.NCDHW}

_warned = False


def wanted_format(call: Call) -> int:
    if "dst" in call.arguments:
        return format_of(call.dst)
    call.check_choice("acl_format", list(map(int, Format)))
    if call.customize_dtype is not None or call.input_dtype is not None:
        call.lack("customize_dtype or input_dtype")
    return format_of(call.self) if call.acl_format == Format.UNDEFINED else call.acl_format


def allowed_format(wanted: int) -> int:
    global _warned
    if _C.base_format(wanted) == wanted or _C.allows_tiled_formats():
        return wanted
    if not _warned:
        _warned = True
        warnings.warn(
            "Tiled formats need torch.npu.config.allow_internal_format = True, so the tensor has "
            "the base format.",
            stacklevel=1,
        )
    return _C.base_format(wanted)


def labelled(tensor: torch.Tensor, wanted: int) -> torch.Tensor:
    _C.set_format(tensor.untyped_storage(), allowed_format(wanted))
    return tensor


def format_cast(call: Call) -> torch.Tensor:
    wanted = wanted_format(call)
    return labelled(call.self.clone(memory_format=torch.contiguous_format), wanted)


def format_of(tensor: torch.Tensor) -> int:
    label = _C.format_of(tensor.untyped_storage())
    return int(FRESH_BY_RANK.get(tensor.dim(), Format.ND)) if label is None else label


def get_npu_format(
    tensor: torch.Tensor | None = None, *, self: torch.Tensor | None = None
) -> Format:
    """`self` is the operator's name of the argument, which also works."""
    return Format(torch.ops.npu.get_npu_format(self if tensor is None else tensor))


def empty_with_format(
    size: Sequence[int],
    *,
    acl_format: int = Format.ND,
    base_addr_aligned_kb: object = None,
    **options: Any,
) -> torch.Tensor:
    options["device"] = options.get("device") or "npu"
    return labelled(torch.empty(size, **options), Format(acl_format))


def empty_with_swapped_memory(
    size: Sequence[int], *, dtype: torch.dtype | None = None, device: Any = None
) -> torch.Tensor:
    """A device tensor in the host's memory. It takes none of the capacity."""
    layout = torch.empty(size, dtype=dtype, device="meta")
    index = use_device(device)
    tensor = torch.empty(0, dtype=dtype, device=torch.device("npu", index))
    return tensor.set_(_C.swapped_storage(layout.nbytes, index), 0, layout.shape)


_OPTIONS = "*, int? customize_dtype=None, int? input_dtype=None"
define_in_python(f"npu_format_cast(Tensor self, int acl_format, {_OPTIONS}) -> Tensor", format_cast)
define_in_python("npu_format_cast.Tensor(Tensor self, Tensor dst) -> Tensor", format_cast)
define_in_python(
    f"npu_format_cast_.acl_format(Tensor(a!) self, int acl_format, {_OPTIONS}) -> Tensor(a!)",
    lambda call: labelled(call.self, wanted_format(call)),
)
define_in_python("get_npu_format(Tensor self) -> int", lambda call: format_of(call.self))
define_in_python(
    f"npu_format_cast_(Tensor(a!) self, Tensor src, {_OPTIONS}) -> Tensor(a!)",
    lambda call: call.self.copy_(call.src),  # The values of `src`, in the format of `self`.
)
define_in_python(
    "get_storage_size(Tensor self) -> int",
    lambda call: len(call.self.untyped_storage()) // call.self.element_size(),
)
EXPORTS["get_npu_format"] = get_npu_format
EXPORTS["empty_with_format"] = empty_with_format
EXPORTS["empty_with_swapped_memory"] = empty_with_swapped_memory
