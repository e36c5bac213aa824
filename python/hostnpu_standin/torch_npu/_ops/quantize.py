"""Between floating values and their codes, with scales that are given or found in the values."""

import torch

from hostnpu import _C

from .call import Call, Code
from .registry import define, define_in_python

Tensors = tuple[torch.Tensor, ...]


def scale_of_rows(x: torch.Tensor) -> torch.Tensor:
    return x.new_empty(x.shape[:-1], dtype=torch.float32)


def dynamic_quant(call: Call, results: Tensors) -> None:
    call.check_unused("dst_type_max")
    if call.quant_mode != "pertoken":
        call.lack("any quant_mode but 'pertoken'")
    dtype = call.dtype("dst_type", "int8")
    if dtype.name == "int8" and call.group_index is None:
        return _C.launch("aclnnDynamicQuant", call.input, call.smooth_scales, *results)
    smoothing = call.smooth_scales, call.group_index
    _C.launch("aclnnDynamicQuantV2", call.input, *smoothing, dtype.number, *results)


define(
    "npu_dynamic_quant(Tensor input, *, Tensor? smooth_scales=None, Tensor? group_index=None,"
    " int? dst_type=None, str quant_mode='pertoken', float dst_type_max=0.) -> (Tensor, Tensor)",
    lambda call: (call.dtype("dst_type", "int8").empty(call.input), scale_of_rows(call.input)),
    dynamic_quant,
)


def quantize(call: Call, y: torch.Tensor) -> None:
    operands = call.self, call.scales, call.zero_points
    dtype = call.dtype("dtype", "int8").number
    if not call.div_mode:
        return _C.launch("aclnnAscendQuantV3", *operands, False, "round", dtype, call.axis, y)
    if call.scales.dim() != 1:
        call.refuse(f"scales has shape {list(call.scales.shape)}, but div_mode needs one axis")
    _C.launch("aclnnQuantize", *operands, dtype, call.axis, y)


define(
    "npu_quantize(Tensor self, Tensor scales, Tensor? zero_points, int dtype, int axis=1,"
    " bool div_mode=True) -> Tensor",
    lambda call: call.dtype("dtype", "int8").empty(call.self),
    quantize,
)


def dequantized(call: Call) -> torch.Tensor:
    count = 8 if call.x.dtype == torch.int32 else 1
    shape = [*call.x.shape[:-1], *(size * count for size in call.x.shape[-1:])]
    return call.dtype("dst_dtype", "float16").empty(call.x, shape)


def dequantize(call: Call, out: torch.Tensor) -> None:
    held = "int4" if call.x.dtype == torch.int32 else str(call.x.dtype).removeprefix("torch.")
    if call.dtype("src_dtype", held).name != held:
        call.refuse(f"src_dtype is not {held}, which x of {call.x.dtype} holds", Code.TYPE)
    _C.launch("aclnnAscendAntiQuant", call.x, call.scale, call.offset, out.dtype, False, out)


define(
    "npu_anti_quant(Tensor x, Tensor scale, *, Tensor? offset=None, int? dst_dtype=None,"
    " int? src_dtype=None) -> Tensor",
    dequantized,
    dequantize,
)


def pack_int4(call: Call) -> torch.Tensor:
    weight = call.weight
    if weight.dtype != torch.int32 or weight.dim() not in (2, 3) or weight.shape[-1] % 8 != 0:
        call.refuse(
            f"weight is {weight.dtype} {list(weight.shape)}, but must be an int32 matrix whose "
            "last axis is a multiple of 8"
        )
    if not weight.is_contiguous():
        call.refuse(f"weight has strides {weight.stride()}, but must be contiguous")
    ones = weight.new_ones([1], dtype=torch.float32)
    return torch.ops.npu.npu_quantize(weight.float(), ones, None, torch.quint4x2, -1, False)


define_in_python(
    "npu_convert_weight_to_int4pack(Tensor weight, int inner_k_tiles=0) -> Tensor", pack_int4
)


def blocks_of(size: int, block: int) -> int:
    return -(-size // max(block, 1))


def block_results(call: Call) -> Tensors:
    x, blocks = call.x, (call.row_block_size, call.col_block_size)
    shape = [*x.shape[:-2], *map(blocks_of, x.shape[-2:], blocks)]
    return call.dtype("dst_type", "int8").empty(x), x.new_empty(shape, dtype=torch.float32)


def quantize_blocks(call: Call, results: Tensors) -> None:
    call.check_unused("dst_type_max")
    options = call.min_scale, call.round_mode, call.dtype("dst_type", "int8").number
    blocks = call.row_block_size, call.col_block_size
    _C.launch("aclnnDynamicBlockQuant", call.x, *options, *blocks, *results)


define(
    "npu_dynamic_block_quant(Tensor x, *, float min_scale=0.0, str round_mode='rint',"
    " int dst_type=1, int row_block_size=1, int col_block_size=128, float dst_type_max=0.0)"
    " -> (Tensor y, Tensor scale)",
    block_results,
    quantize_blocks,
)


def microscaled_results(call: Call) -> Tensors:
    x, scaled = call.input, (call.axis, call.axis + call.input.dim())
    shape = [blocks_of(n, 2 * call.block_size) if i in scaled else n for i, n in enumerate(x.shape)]
    return call.dtype("dst_type", "int8").empty(x), x.new_empty([*shape, 2], dtype=torch.uint8)


def microscale(call: Call, results: Tensors) -> None:
    call.check_unused("dst_type_max", "max_low_bound")
    options = call.round_mode, call.dtype("dst_type", "int8").number, call.block_size
    _C.launch("aclnnDynamicMxQuant", call.input, call.axis, *options, call.scale_alg or 0, *results)


define(
    "npu_dynamic_mx_quant(Tensor input, *, int axis=-1, str round_mode='rint', int dst_type=296,"
    " int block_size=32, int? scale_alg=0, float dst_type_max=0.0, float max_low_bound=0.0)"
    " -> (Tensor, Tensor)",
    microscaled_results,
    microscale,
)


def norm_results(call: Call) -> Tensors:
    x, dtype = call.x1, call.dtype("dst_type", "int8")
    return dtype.empty(x), dtype.empty(x), x.new_empty(x.shape)


def quantize_norm(call: Call, results: Tensors) -> None:
    codes = call.scales1, call.scales2, call.zero_points1, call.zero_points2
    options = call.beta, call.axis, call.epsilon, call.div_mode
    _C.launch("aclnnAddRmsNormQuantV2", call.x1, call.x2, call.gamma, *codes, *options, *results)


define(
    "npu_add_rms_norm_quant(Tensor x1, Tensor x2, Tensor gamma, Tensor scales1,"
    " Tensor? zero_points1, Tensor? beta=None, Tensor? scales2=None, Tensor? zero_points2=None, *,"
    " int axis=-1, float epsilon=1e-06, bool div_mode=True, int? dst_type=None)"
    " -> (Tensor, Tensor, Tensor)",
    norm_results,
    quantize_norm,
)


def dynamic_norm_results(call: Call) -> Tensors:
    x, dtype = call.x1, call.dtype("y_dtype", "int8")
    wanted = (call.output_mask or [True, call.smooth_scale2 is not None])[:2]
    codes = (dtype.empty(x, None if each else [0]) for each in wanted)
    scales = (x.new_empty(x.shape[:-1] if each else [0], dtype=torch.float32) for each in wanted)
    return *codes, x.new_empty(x.shape), *scales


def quantize_norm_dynamically(call: Call, results: Tensors) -> None:
    *arguments, _ = call.arguments.values()
    _C.launch("aclnnAddRmsNormDynamicQuantV2", *arguments, *results)


define(
    "npu_add_rms_norm_dynamic_quant(Tensor x1, Tensor x2, Tensor gamma, *,"
    " Tensor? smooth_scale1=None, Tensor? smooth_scale2=None, Tensor? beta=None,"
    " float epsilon=1e-6, bool[2]? output_mask=None, int? y_dtype=None)"
    " -> (Tensor, Tensor, Tensor, Tensor, Tensor)",
    dynamic_norm_results,
    quantize_norm_dynamically,
)
