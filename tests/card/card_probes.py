"""The calls by which test_facts.py tries each fact."""

import torch
import torch.nn.functional as F
from torch import nn
from torch.nn.utils import rnn

import hostnpu

aten = torch.ops.aten


def ones(*shape, dtype=torch.float32):
    return torch.ones(shape, dtype=dtype).npu()


def longs(*values):
    return torch.tensor(values).npu()


def halves(*shape):
    return ones(*shape, dtype=torch.float16)


def of_rank(rank):
    return ones(*[1] * rank)


# Each gets a function that makes a tensor of the dtype from a shape.
DTYPE_CALLS = {
    "mm": lambda x: x(2, 2).mm(x(2, 2)),
    "bmm": lambda x: x(1, 2, 2).bmm(x(1, 2, 2)),
    "matmul": lambda x: x(2, 2, 2) @ x(2, 2),
    "convolution": lambda x: aten.convolution(
        x(1, 1, 2, 2), x(1, 1, 1, 1), None, [1, 1], [0, 0], [1, 1], False, [0, 0], 1
    ),
    "conv_tbc": lambda x: torch.conv_tbc(x(3, 1, 2), x(1, 2, 2), x(2)),
    "native_layer_norm": lambda x: F.layer_norm(x(2, 2), [2]),
    "_softmax": lambda x: x(2).softmax(0),
    "_softmax_backward_data": lambda x: aten._softmax_backward_data(x(2), x(2), 0, x(2).dtype),
    "softplus_backward": lambda x: aten.softplus_backward(x(2), x(2), 1, 20),
    "softshrink_backward": lambda x: aten.softshrink_backward(x(2), x(2), 0.5),
    "frac": lambda x: x(2).frac(),
    "_prelu_kernel": lambda x: F.prelu(x(2), x(1)),
    "hardswish": lambda x: F.hardswish(x(2)),
    "std": lambda x: x(2).std(),
    "var": lambda x: x(2).var(),
    "cumsum": lambda x: x(2).cumsum(0),
    "mse_loss_backward": lambda x: aten.mse_loss_backward(x(), x(2), x(2), 1),
    "binary_cross_entropy": lambda x: F.binary_cross_entropy(x(2), x(2)),
    "nll_loss2d_backward": lambda x: aten.nll_loss2d_backward(
        x(), x(1, 2, 1, 1), longs([[0]]), None, 1, -100, x()
    ),
    "soft_margin_loss_backward": lambda x: aten.soft_margin_loss_backward(x(), x(2), x(2), 1),
    "avg_pool2d": lambda x: F.avg_pool2d(x(1, 1, 2, 2), 2),
    "max_pool2d_with_indices": lambda x: aten.max_pool2d_with_indices(x(1, 1, 2, 2), [2, 2]),
    "cat": lambda x: torch.cat([x(2), x(2)]),
    "take": lambda x: x(2).take(longs(0)),
    "channel_shuffle": lambda x: F.channel_shuffle(x(1, 2, 1), 2),
    "masked_scatter_": lambda x: x(2).masked_scatter_(ones(2, dtype=torch.bool), x(2)),
    "div.Scalar_mode": lambda x: aten.div.Scalar_mode(x(2), 2, rounding_mode=None),
    "floor_divide.Scalar": lambda x: aten.floor_divide.Scalar(x(2), 2),
    "mul": lambda x: x(2) * x(2),
    "fill_": lambda x: x(2).fill_(1),
}


def _upsample(name, axes, *more):
    return lambda dtype: getattr(aten, name)(
        ones(1, 1, *[2] * axes, dtype=dtype), [3] * axes, *more
    )


AUTOCAST_CALLS = {
    **{
        name: _upsample(name, axes)
        for axes in (1, 2, 3)
        for name in (f"upsample_nearest{axes}d", f"_upsample_nearest_exact{axes}d")
    },
    **{
        name: _upsample(name, axes, False)
        for name, axes in {
            "upsample_linear1d": 1,
            "upsample_trilinear3d": 3,
            "upsample_bilinear2d": 2,
            "_upsample_bilinear2d_aa": 2,
            "upsample_bicubic2d": 2,
            "_upsample_bicubic2d_aa": 2,
        }.items()
    },
    "linalg_vecdot": lambda dtype: torch.linalg.vecdot(*[ones(2, dtype=dtype)] * 2),
    "rms_norm": lambda dtype: F.rms_norm(ones(2, dtype=dtype), [2]),
    "vdot": lambda dtype: torch.vdot(*[ones(2, dtype=dtype)] * 2),
}


def pointwise_arguments(operator):
    """Transposed tensors, and a number for whatever else the schema asks for."""
    dtype = torch.int32 if "bitwise" in operator.__name__ else torch.float32
    arguments, options = [], {}
    for each in operator._schema.arguments:
        if each.has_default_value() and each.name != "min":
            continue
        value = "floor" if each.name == "rounding_mode" else 1
        if "Tensor" in str(each.type):
            value = ones(2, 3, dtype=torch.bool if each.name == "condition" else dtype).T
        if each.kwarg_only:
            options[each.name] = value
        else:
            arguments.append(value)
    return arguments, options


def _with(call, *values):
    return tuple(lambda value=value: call(value) for value in values)


def _reports(kind, call):
    def probe():
        call()
        return kind in {finding.kind for finding in hostnpu.findings()}

    return probe


def _fused_adamw(lr=0.5, **options):
    weight = ones(1)
    state = [weight], [ones(1)], [ones(1)], [ones(1)], [], [ones()]
    constants = {"beta1": 0.9, "beta2": 0.99, "weight_decay": 0.0, "eps": 1e-8}
    torch._fused_adamw_(*state, lr=lr, **constants, amsgrad=False, maximize=False, **options)
    return weight.item()


def _gelu_is_the_tanh_form():
    x = torch.tensor([2.7], requires_grad=True)
    expected = F.gelu(x, approximate="tanh")
    actual = F.gelu(x.npu()).cpu()
    gradients = [torch.autograd.grad(y, x)[0] for y in (actual, expected)]
    return (actual - expected).abs() < 1e-5 and (gradients[0] - gradients[1]).abs() < 1e-5


def _packed():
    return rnn.pack_padded_sequence(ones(3, 2, 1), [3, 1])


def _recurrent(kind, sequence=None, **options):
    return kind(1, 4, 2, **options).npu()(ones(3, 2, 1) if sequence is None else sequence)


def _ctc_loss(length):
    return F.ctc_loss(ones(3, 1, 2).log_softmax(2), longs([1]), [3], [length])


def _addcmul(dtype):
    return torch.addcmul(*(ones(*shape, dtype=dtype) for shape in [(2, 1, 1), (2, 1), (2,)]))


def _max_pool_mask():
    mask = F.max_pool2d(ones(1, 2, 6, 6), 2, return_indices=True)[1]
    return (mask.dtype, mask.shape) == (torch.int8, (1, 2, 4, 64))


def _cdist_subtracts():
    """The matrix-product form loses a small distance between large points."""
    x = torch.full((30, 2), 1e4)
    return (
        torch.cdist(x.npu(), (x + 0.25).npu())[0, 0].item() == torch.dist(x[0], x[0] + 0.25).item()
    )


# Of a refusal: the calls that it covers, and last the nearest one that a card takes. Of a fallback:
# a call. Of anything else: a call that tells whether it holds.
PROBES = {
    "_linalg_svd dtype refused": _with(
        lambda dtype: torch.linalg.svdvals(ones(2, 2, dtype=dtype)), torch.double, torch.float32
    ),
    "sort.stable dtype refused": _with(
        lambda dtype: ones(2, dtype=dtype).sort(stable=True), torch.double, torch.float32
    ),
    "upsample_bilinear2d dtype refused": _with(
        AUTOCAST_CALLS["upsample_bilinear2d"], torch.double, torch.float32
    ),
    "_thnn_fused_lstm_cell dtype refused": _with(
        lambda dtype: aten._thnn_fused_lstm_cell(*(ones(1, n, dtype=dtype) for n in (4, 4, 1))),
        *(torch.double, torch.bfloat16, torch.float32),
    ),
    "round.decimals dtype refused": _with(
        lambda dtype: ones(2, dtype=dtype).round(decimals=0),
        *(torch.uint8, torch.int8, torch.int16, torch.bool, torch.float32),
    ),
    "scaled_dot_product_attention argument refused": _with(
        lambda dtype: F.scaled_dot_product_attention(
            *[halves(1, 1, 2, 8)] * 3, ones(2, 2, dtype=dtype)
        ),
        *(torch.float32, torch.float16),
    ),
    "affine_grid_generator_backward rank refused": _with(
        lambda axes: aten.affine_grid_generator_backward(
            ones(1, *[2] * axes, axes), [1, 1, *[2] * axes], True
        ),
        *(3, 2),
    ),
    "cumprod dtype refused": _with(
        lambda dtype: ones(2, dtype=dtype).cumprod(0), torch.bool, torch.float32
    ),
    "index_add dtype refused": _with(
        lambda dtype: ones(2, dtype=dtype).index_add(0, longs(0), ones(1, dtype=dtype)),
        *(torch.cfloat, torch.float32),
    ),
    "gather dtype refused": _with(
        lambda dtype: ones(2, dtype=dtype).gather(0, longs(0)), torch.cfloat, torch.float32
    ),
    "matmul rank refused": _with(lambda rank: of_rank(rank) @ of_rank(rank), 7, 6),
    "kron rank refused": _with(lambda rank: torch.kron(of_rank(rank), of_rank(1)), 5, 4),
    "isin rank refused": _with(lambda rank: torch.isin(of_rank(rank), 1), 8, 7),
    "channel_shuffle rank refused": _with(lambda rank: F.channel_shuffle(of_rank(rank), 1), 8, 7),
    "topk rank unsupported": _with(lambda rank: of_rank(rank).topk(1), 0, 1),
    "polar rank unsupported": _with(lambda rank: torch.polar(of_rank(rank), of_rank(1)), 2, 1),
    "take rank accepted": lambda: of_rank(9).take(longs(0)).item() == 1,
    **{
        f"max_pool{axes}d argument refused": _with(
            lambda dilation, axes=axes: getattr(F, f"max_pool{axes}d")(
                ones(1, 1, *[4] * axes), 2, dilation=dilation
            ),
            *(2, 1),
        )
        for axes in (1, 2, 3)
    },
    "avg_pool2d shape refused": _with(lambda batch: F.avg_pool2d(ones(batch, 1, 2, 2), 2), 0, 1),
    "tile argument unsupported": _with(
        lambda repeats: of_rank(5).tile(repeats), [2] * 5, [1, 2, 2, 2, 2], [2, 2, 2, 2, 1]
    ),
    "topk argument unsupported": lambda: torch.equal(
        torch.randperm(500).float().npu().topk(300, sorted=False)[0].cpu(),
        torch.arange(499.0, 199, -1),
    ),
    "lstm argument unsupported": _with(
        lambda options: _recurrent(nn.LSTM, **options), {"proj_size": 2}, {"dropout": 0.5}, {}
    ),
    "gru argument unsupported": (
        lambda: _recurrent(nn.GRU, dropout=0.5),
        lambda: _recurrent(nn.GRU, _packed()),
        lambda: _recurrent(nn.GRU),
    ),
    "ctc_loss argument unsupported": _with(_ctc_loss, 0, 1),
    "native_group_norm argument unsupported": _with(
        lambda eps: F.group_norm(ones(2, 2, 2), 1, eps=eps), 0.0, 1e-5
    ),
    "multilabel_margin_loss shape unsupported": _with(
        lambda rows: F.multilabel_margin_loss(ones(rows, 1), ones(rows, 1).long() * 0),
        *(100_001, 100_000),
    ),
    "repeat_interleave shape unsupported": _with(
        lambda count: ones(1).repeat_interleave(longs(count), output_size=count), 2**22, 2**22 - 1
    ),
    "addcmul shape unsupported": _with(
        _addcmul, torch.double, torch.uint8, torch.int8, torch.int64, torch.float32
    ),
    "gelu value differs": _gelu_is_the_tanh_form,
    "_fused_adamw_ value differs": lambda: (
        _fused_adamw(grad_scale=ones() * 8, found_inf=ones()) == _fused_adamw() != 1
    ),
    "_fused_adamw_.tensor_lr route cpu_fallback": lambda: _fused_adamw(lr=ones()),
    "max_pool2d_with_indices result differs": _max_pool_mask,
    "max_pool3d_with_indices result differs": lambda: (
        F.max_pool3d(ones(1, 1, 2, 2, 2), 2, return_indices=True)[1].dtype == torch.int32
    ),
    "_pack_padded_sequence result differs": lambda: len(_packed().data) == 6,
    "_pad_packed_sequence value differs": lambda: (
        9 not in rnn.pad_packed_sequence(_packed(), padding_value=9)[0]
    ),
    "one_hot dtype accepted": lambda: F.one_hot(longs(1).int(), 2).dtype == torch.int32,
    "cdist value differs": _cdist_subtracts,
    "threshold value differs": _reports(
        "precision", lambda: F.threshold(longs(2**24 + 1).int(), 0, 0)
    ),
    "cummin value differs": _reports("precision", lambda: longs(2**24 + 1).int().cummin(0)),
    "scatter_reduce route cpu_fallback": lambda: ones(2).scatter_reduce(
        0, longs(0), ones(1), "amax"
    ),
    "adaptive_max_pool3d route cpu_fallback": lambda: F.adaptive_max_pool3d(
        ones(1, 1, 2, 2, 2, dtype=torch.double), 1
    ),
    **{
        f"{name} route cpu_fallback": lambda name=name: getattr(torch, name)(
            ones(3), correction=0.5
        )
        for name in ("var", "std", "var_mean", "std_mean")
    },
    **{
        f"{name} route cpu_fallback": lambda name=name: AUTOCAST_CALLS[name](torch.float32)
        for name in ("_upsample_bilinear2d_aa", "_upsample_bicubic2d_aa")
    },
}
