"""The vendor's own forms of what PyTorch has too."""

import torch

from hostnpu import _C

from .call import Call, Code
from .registry import Gradient, define, define_in_python, no_results

define_in_python(
    "npu_silu(Tensor self) -> Tensor", lambda call: torch.nn.functional.silu(call.self)
)
define_in_python(
    "npu_layer_norm_eval(Tensor input, int[] normalized_shape, Tensor? weight=None,"
    " Tensor? bias=None, float eps=1e-05) -> Tensor",
    lambda call: torch.layer_norm(*call.arguments.values()),
)


def like_first(call: Call) -> torch.Tensor:
    _, first = next(call.tensors())
    return first.new_empty(first.shape)


define(
    "npu_scaled_masked_softmax(Tensor x, Tensor mask, Scalar scale=1, bool fixed_triu_mask=False)"
    " -> Tensor",
    like_first,
    lambda call, y: _C.launch("aclnnScaledMaskedSoftmax", *call.arguments.values(), y),
    Gradient(
        lambda c, grad, y: {
            "x": torch.ops.npu.npu_scaled_masked_softmax_backward(grad, y, c.mask, c.scale, False)
        },
        kept=[0],
    ),
)
define(
    "npu_scaled_masked_softmax_backward(Tensor y_grad, Tensor y, Tensor mask, Scalar scale,"
    " bool fixed_triu_mask) -> Tensor",
    like_first,
    lambda call, out: _C.launch("aclnnScaledMaskedSoftmaxBackward", *call.arguments.values(), out),
)


def dropout_results(call: Call) -> tuple[torch.Tensor, torch.Tensor]:
    if not 0 <= call.p <= 1:
        call.refuse(f"p is {call.p}, but must be from 0 to 1", Code.VALUE)
    x = call.self
    if call.is_traced:
        return x.new_empty(x.shape), x.new_empty([(x.numel() + 127) // 128 * 16], dtype=torch.uint8)
    return x.new_empty(x.shape), _C.dropout_mask(x.shape, call.p, x.dtype, x.device.index)


define(
    "_npu_dropout(Tensor self, float p) -> (Tensor, Tensor)",
    dropout_results,
    lambda c, results: _C.launch("aclnnDropoutDoMask", c.self, results[1], c.p, results[0]),
    Gradient(
        lambda call, grad, mask: {"self": torch.ops.npu.npu_dropout_backward(grad, mask, call.p)},
        kept=[1],
    ),
)
define(
    "npu_dropout_backward(Tensor grad_output, Tensor mask, float p) -> Tensor",
    like_first,
    lambda call, out: _C.launch("aclnnDropoutDoMask", *call.arguments.values(), out),
)


def transposed_product(call: Call) -> torch.Tensor:
    x, weight = call.input, call.weight
    if x.dim() != 3 or weight.dim() != 3:
        return x.new_empty([0])
    batch, rows = x.shape[1::-1] if call.perm_x1 == [1, 0, 2] else x.shape[:2]
    return x.new_empty([rows, batch, weight.shape[1 if call.perm_x2 == [0, 2, 1] else 2]])


def multiply_transposed(call: Call, out: torch.Tensor) -> None:
    operands = call.input, call.weight, call.bias, call.scale
    orders = call.perm_x1, call.perm_x2, call.perm_y or [1, 0, 2]
    _C.launch("aclnnTransposeBatchMatMul", *operands, *orders, 0, call.batch_split_factor or 1, out)


define(
    "npu_transpose_batchmatmul(Tensor input, Tensor weight, *, Tensor? bias=None,"
    " Tensor? scale=None, int[]? perm_x1=None, int[]? perm_x2=None, int[]? perm_y=None,"
    " int? batch_split_factor=1) -> Tensor",
    transposed_product,
    multiply_transposed,
)


def add_product(call: Call, _: None) -> None:
    x, weight, total = call.arguments.values()
    halves = torch.float16, torch.bfloat16
    if x.dtype not in halves or weight.dtype != x.dtype or total.dtype != torch.float32:
        call.refuse(
            f"x is {x.dtype}, weight {weight.dtype} and C {total.dtype}, but the first two must be "
            "of one half type, and C float32",
            Code.TYPE,
        )
    _C.launch("aclnnInplaceAddmm", total, x.t(), weight, 1, 1, 0)


define(
    "atb::_npu_matmul_add_fp32(Tensor x, Tensor weight, Tensor(a!) C) -> ()",
    no_results,
    add_product,
)
