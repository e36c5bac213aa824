"""Physical layouts. Memory here is never tiled, so a format is a label on the storage."""

import warnings
from enum import IntEnum

import torch

from hostnpu.npu import config

from .call import Call
from .registry import define_in_python


class Format(IntEnum):
    NCHW = 0
    NHWC = 1
    ND = 2
    NC1HWC0 = 3
    FRACTAL_Z = 4
    NDHWC = 27
    FRACTAL_NZ = 29
    NCDHW = 30
    NDC1HWC0 = 32
    FRACTAL_Z_3D = 33


BASE_OF_TILED = {
    Format.NC1HWC0: Format.NCHW,
    Format.FRACTAL_Z: Format.NCHW,
    Format.FRACTAL_NZ: Format.ND,
    Format.NDC1HWC0: Format.NCDHW,
    Format.FRACTAL_Z_3D: Format.NCDHW,
}
FRESH_BY_RANK = {4: Format.NCHW, 5: Format.NCDHW}

_warned = False


def check_format_cast(call: Call) -> None:
    call.check_choice("acl_format", list(map(int, Format)))
    if call.customize_dtype is not None or call.input_dtype is not None:
        call.lack("customize_dtype or input_dtype")


def allowed_format(wanted: int) -> int:
    global _warned
    if wanted not in BASE_OF_TILED or config._allow_internal_format:
        return wanted
    if not _warned:
        _warned = True
        warnings.warn(
            "Tiled formats need torch.npu.config.allow_internal_format = True, so the tensor has "
            "the base format.",
            stacklevel=1,
        )
    return BASE_OF_TILED[Format(wanted)]


def format_cast(call: Call) -> torch.Tensor:
    check_format_cast(call)
    result = call.self.clone(memory_format=torch.contiguous_format)
    # A storage keeps its Python object for as long as it lives, and views share it.
    result.untyped_storage()._npu_format = int(allowed_format(call.acl_format))
    return result


def get_format(call: Call) -> int:
    fresh = FRESH_BY_RANK.get(call.self.dim(), Format.ND)
    return getattr(call.self.untyped_storage(), "_npu_format", int(fresh))


define_in_python(
    "npu_format_cast(Tensor self, int acl_format, *, int? customize_dtype=None,"
    " int? input_dtype=None) -> Tensor",
    format_cast,
)
define_in_python("get_npu_format(Tensor self) -> int", get_format)
