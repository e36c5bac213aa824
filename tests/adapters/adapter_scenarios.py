"""Cases that are written by hand: optimisers, mixed precision, files, formats and `torch.npu`.

Their results are plain data where the record should keep the values too.
"""

import copy
import functools
import io
import itertools
import pickle

import torch
import torch.nn.functional as F
import torch_npu
from adapter_case import TILED, Case
from torch import nn


def rand(*shape, dtype=torch.float32):
    generator = torch.Generator().manual_seed(sum(shape))
    return (torch.rand(shape, generator=generator) * 2 - 1).to(dtype).npu()


def tiled(*shape):
    return torch_npu.npu_format_cast(rand(*shape), TILED)


def ints(*values, dtype=torch.int32):
    return torch.tensor(values, dtype=dtype).npu()


def shown(tensor):
    return " ".join(f"{value:.3g}" for value in tensor.detach().cpu().flatten().tolist())


def gradient(function, x):
    return torch.autograd.grad(function(x.requires_grad_()).sum(), x)


def optimize(kind, options, make):
    weight = make(4, 4).requires_grad_()
    optimizer = kind([weight], lr=0.01, **options)
    for _ in range(2):
        weight.grad = make(4, 4)
        optimizer.step()
    return weight.detach()


def optimizers():
    names = "Adadelta Adagrad Adam AdamW Adamax ASGD NAdam RAdam RMSprop Rprop SGD"
    for name, way in itertools.product(names.split(), ("default", "foreach", "single", "fused")):
        options = {"foreach": {"foreach": True}, "single": {"foreach": False}, "fused": {way: True}}
        run = functools.partial(optimize, getattr(torch.optim, name), options.get(way, {}))
        yield f"{name}_{way}", functools.partial(run, rand)
        if name in ("AdamW", "SGD"):
            yield f"{name}_{way} tiled", functools.partial(run, tiled)


def scaled_steps(scaler, gradients, **options):
    """One optimiser for each gradient. Gives the weights, and the scale afterwards."""
    weights = [torch.ones(2).npu().requires_grad_() for _ in gradients]
    optimizers = [torch.optim.AdamW([weight], lr=0.5, **options) for weight in weights]
    scaler.scale(sum((w * g).sum() for w, g in zip(weights, gradients, strict=True))).backward()
    for optimizer in optimizers:
        scaler.step(optimizer)
    scaler.update()
    return [shown(weight) for weight in weights], str(scaler.get_scale())


def mixed_precision():
    scalers = {
        "npu": torch.npu.amp.GradScaler,
        "static": functools.partial(torch.npu.amp.GradScaler, dynamic=False),
        "generic": functools.partial(torch.amp.GradScaler, "npu"),
    }
    gradients = {"finite": [1.0], "infinite": [torch.inf], "first": [torch.inf, 1.0]}
    gradients["second"] = [1.0, torch.inf]
    for scaler, values, fused in itertools.product(scalers, gradients, (False, True)):
        yield (
            f"{scaler}_{values}{'_fused' * fused}",
            lambda s=scaler, v=values, f=fused: scaled_steps(scalers[s](), gradients[v], fused=f),
        )


def reloaded(value, **options):
    file = io.BytesIO()
    torch.save(value, file, **options)
    file.seek(0)
    return torch.load(file, weights_only=False)


def serialisation():
    ways = {
        "save": reloaded,
        "legacy": functools.partial(reloaded, _use_new_zipfile_serialization=False),
        "deepcopy": copy.deepcopy,
        "pickle": lambda value: pickle.loads(pickle.dumps(value)),
    }
    values = {
        "plain": lambda: rand(4, 6),
        "transposed": lambda: rand(4, 6).T,
        "slice": lambda: rand(4, 6)[1:, ::2],
        "parameter": lambda: nn.Parameter(rand(3, dtype=torch.bfloat16)),
        "whole tiled": lambda: tiled(4, 6),
        "parameter tiled": lambda: nn.Parameter(tiled(4, 6)),
    }
    for way, value in itertools.product(ways, values):
        yield f"{way}_{value}", lambda w=way, v=value: ways[w](values[v]())


def clip(gradient, foreach):
    weight = rand(4, 6).requires_grad_()
    weight.grad = gradient
    return nn.utils.clip_grad_norm_([weight], 0.1, foreach=foreach)


FORMATS = {
    "view": lambda x: x.view(6, 4),
    "transpose": lambda x: x.T,
    "row": lambda x: x[1],
    "detach": lambda x: x.detach(),
    "clone": lambda x: x.clone(),
    "contiguous": lambda x: x.T.contiguous(),
    "half": lambda x: x.half(),
    "cpu": lambda x: x.cpu(),
    "empty_like": lambda x: torch.empty_like(x).zero_(),
    "copy_into": lambda x: x.copy_(rand(4, 6)),
    "copy_from": lambda x: rand(4, 6).copy_(x),
    "upload": lambda x: x.copy_(torch.ones(4, 6)),
    "weight": lambda x: F.linear(rand(2, 6), x),
    "back": lambda x: torch_npu.npu_format_cast(x, 2),
    "like": lambda x: torch_npu.npu_format_cast(rand(4, 6), x),
    "in_place": lambda x: torch_npu.npu_format_cast_(x, 2),
    "name": lambda x: str(torch_npu.get_npu_format(x)),
    "clip_foreach": lambda x: clip(x, True),
    "clip_single": lambda x: clip(x, False),
    "rms_norm": lambda x: torch_npu.npu_rms_norm(x, rand(6)),
}


def formats():
    for name, function in FORMATS.items():
        yield f"{name} tiled", lambda function=function: function(tiled(4, 6))
    yield "not_allowed", lambda: str(torch_npu.get_npu_format(tiled(4, 6)))
    for rank in range(7):
        yield f"fresh_{rank}", lambda r=rank: str(torch_npu.get_npu_format(rand(*[2] * r)))


def elapsed():
    start, end = (torch.npu.Event(enable_timing=True) for _ in range(2))
    start.record()
    end.record()
    return start.elapsed_time(end) >= 0


def short_generator_state():
    generator = torch.Generator("npu")
    generator.set_state(torch.tensor([7]).view(torch.uint8))
    return generator.initial_seed(), generator.get_offset()


def same_dropout_mask():
    torch.manual_seed(0)
    first = F.dropout(torch.ones(200).npu())
    torch.manual_seed(0)
    return torch.equal(first, F.dropout(torch.ones(200).npu(), inplace=True))


def with_compatible_impl(function):
    torch.npu.use_compatible_impl(True)
    try:
        return function()
    finally:
        torch.npu.use_compatible_impl(False)


def packed():
    return nn.utils.rnn.pack_padded_sequence(rand(4, 2, 1), [4, 1])


def half(*shape):
    return rand(*shape, dtype=torch.float16)


def gather_statistics():
    arguments = half(2, 3, 4), half(2, 3), half(2, 3).abs(), None, None, 0.1, 1e-5
    return torch.batch_norm_gather_stats_with_counts(*arguments, ints(8, 8).half())


def gelu_gap():
    x = torch.tensor([2.7]).npu()
    return f"{(F.gelu(x) - F.gelu(x, approximate='tanh')).abs().item():.4f}"


def assign(target, name, value):
    before = getattr(target, name)
    setattr(target, name, value)
    after = getattr(target, name)
    setattr(target, name, before)
    return before, after


CALLS = {
    "view_after_pointwise": lambda: (rand(2, 3, 4).transpose(1, 2) * 2).view(-1),
    "gelu": gelu_gap,
    "gelu_compatible": lambda: with_compatible_impl(gelu_gap),
    "max_pool_indices": lambda: F.max_pool2d(rand(1, 2, 6, 6), 2, return_indices=True)[1].shape,
    "max_pool_compatible": lambda: with_compatible_impl(
        lambda: F.max_pool2d(rand(1, 2, 6, 6), 2, return_indices=True)
    ),
    "max_pool_dilation": lambda: F.max_pool2d(rand(1, 2, 6, 6), 2, dilation=2),
    "attention_mask_dtype": lambda: F.scaled_dot_product_attention(
        *[half(1, 2, 4, 8)] * 3, rand(4, 4)
    ),
    "scatter_reduce_amax": lambda: rand(3).scatter_reduce(0, ints(0, 0).long(), rand(2), "amax"),
    "repeat_interleave_gradient": lambda: shown(
        *gradient(lambda x: x.repeat_interleave(ints(3000).long(), 0), half(1))
    ),
    "pack": lambda: packed().data,
    "unpack": lambda: nn.utils.rnn.pad_packed_sequence(packed(), padding_value=9),
    "unpack_from_cpu": lambda: nn.utils.rnn.pad_packed_sequence(
        nn.utils.rnn.pack_padded_sequence(torch.ones(4, 2, 1), [4, 1]).to("npu")
    ),
    "dropout_in_place": same_dropout_mask,
    "gather_statistics": gather_statistics,
    "int32_labels": lambda: F.cross_entropy(rand(2, 3), ints(0, 2)),
    "int32_labels_gradient": lambda: gradient(lambda x: F.nll_loss(x, ints(0, 2)), rand(2, 3)),
    "int32_labels_2d": lambda: gradient(
        lambda x: F.nll_loss(x, ints([[0]], [[2]])), rand(2, 3, 1, 1)
    ),
    "int32_multilabel": lambda: F.multilabel_margin_loss(rand(1, 3), ints([2, 0, -1])),
    "int32_one_hot": lambda: F.one_hot(ints(0, 2), 3),
    "int32_put": lambda: rand(4).put_(ints(0, 2), rand(2)),
    "int32_hardsigmoid": lambda: F.hardsigmoid(ints(-4, 0, 4)),
    "half_cdist": lambda: torch.cdist(half(3, 4), half(2, 4)),
    "half_pdist": lambda: F.pdist(half(3, 4)),
    "half_inverse": lambda: torch.inverse(half(2, 2) + 3 * torch.eye(2).half().npu()),
    "half_add_relu": lambda: torch._add_relu(half(3), half(3)),
    "mixed_lstm_cell": lambda: torch.lstm_cell(
        half(2, 3), [half(2, 4)] * 2, rand(16, 3), rand(16, 4)
    ),
    "mixed_addmv": lambda: torch.addmv(rand(2), half(2, 3), rand(3)),
    "mixed_mm": lambda: rand(2, 3) @ half(3, 2),
    "mixed_mm_half_first": lambda: torch.mm(half(2, 3), rand(3, 2)),
    "mixed_matmul": lambda: half(2, 2, 3) @ rand(3, 2),
    "mixed_bmm": lambda: torch.bmm(half(2, 2, 3), rand(2, 3, 2)),
    "mixed_linear": lambda: F.linear(half(2, 3), rand(4, 3), rand(4)),
    "mixed_linear_half_weight": lambda: F.linear(rand(2, 3), half(4, 3), half(4)),
    "mixed_convolution": lambda: F.conv1d(half(1, 2, 3), rand(4, 2, 1)),
    "softmax_axis": lambda: rand(2).softmax(3),
    "cat_axis": lambda: torch.cat([rand(2)] * 2, 3),
    "lstm_projection": lambda: nn.LSTM(2, 4, proj_size=3).npu()(rand(1, 1, 2)),
    "shift_by_tensor": lambda: (ints(8) >> torch.tensor(1).npu()).cpu(),
    "shift_by_number": lambda: ints(8) >> 1,
    "large_repeat_interleave": lambda: rand(1).repeat_interleave(ints(2**22).long()).shape,
    "rsub_cpu_first": lambda: torch.rsub(torch.tensor(2.0), rand(3)),
    "rsub_cpu_second": lambda: torch.rsub(rand(3), torch.tensor(2.0)),
    "index_put_on_cpu": lambda: torch.zeros(3).index_put((ints(1).long(),), torch.ones(1)),
    "renorm_0": lambda: rand(3, 4).renorm(0, 0, 2),
    "batch_norm_elemt_out": lambda: torch.batch_norm_elemt(
        rand(2, 3, 4), rand(3), rand(3), rand(3), rand(3), 1e-5, out=rand(2, 3, 4)
    ),
    "quantize_per_tensor": lambda: torch.quantize_per_tensor(
        rand(4), 0.01, 3, torch.qint8
    ).int_repr(),
    "quantize_per_channel": lambda: torch.quantize_per_channel(
        rand(2, 3), rand(2).abs(), ints(0, 1), 0, torch.qint8
    ).int_repr(),
    "dynamic_quant_dtype": lambda: torch_npu.npu_dynamic_quant(half(2, 8), dst_type=torch_npu.int8),
    "sum_axis": lambda: rand(2).sum(3),
    "norm_axis": lambda: rand(2).norm(dim=3),
    "rounding_mode": lambda: rand(2).div(2, rounding_mode="up"),
    "elapsed_time": elapsed,
    "priority_range": lambda: torch.npu.Stream.priority_range(),
    "short_generator_state": short_generator_state,
    "stream_repr": lambda: repr(torch.npu.Stream()).split()[0],
    "event_repr": lambda: repr(torch.npu.Event()).split()[0],
    "negative_peer": lambda: torch.npu.can_device_access_peer(0, -1),
    "fraction_as_int": lambda: torch.npu.set_per_process_memory_fraction(1),
    "exabyte": lambda: torch.empty(2**61, dtype=torch.uint8, device="npu"),
    "properties": lambda: [
        getattr(torch.npu.get_device_properties(0), name)
        for name in (
            *("is_multi_gpu_board", "is_integrated", "max_threads_per_multi_processor"),
            *("warp_size", "regs_per_multiprocessor", "gcnArchName"),
        )
    ],
    "matmul_hf32": lambda: assign(torch.npu.matmul, "allow_hf32", True),
    "conv_hf32": lambda: assign(torch.npu.conv, "allow_hf32", False),
    "hf32_as_int": lambda: assign(torch.npu.conv, "allow_hf32", 1),
    "cube_math_type_as_int": lambda: assign(torch.npu.matmul, "cube_math_type", 1),
    "bad_option": lambda: torch.npu.set_option({"ACL_PRECISION_MODE": "fast"}),
    "option_as_text": lambda: torch.npu.set_option("fast"),
    "inf_nan": lambda: torch.npu.utils.is_support_inf_nan(),
    "overflow_flag": lambda: torch.npu.get_npu_overflow_flag(),
    "check_overflow": lambda: torch.npu.utils.npu_check_overflow(rand(2) / 0),
}


def entries():
    def cases(group, named, count):
        return (Case(f"{group} {name}", function) for name, function in named())

    groups = [optimizers, mixed_precision, serialisation, formats]
    named = {group.__name__: group for group in groups} | {"calls": CALLS.items}
    return {name: functools.partial(cases, name, each) for name, each in named.items()}
