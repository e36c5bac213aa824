"""Cases from PyTorch's own samples of operators and modules."""

import copy
import functools
import itertools
import random
import zlib

import numpy as np
import torch
from adapter_case import Case, OnCpu, Tiled
from torch.testing._internal import common_methods_invocations, common_modules
from torch.utils._pytree import tree_leaves, tree_map, tree_map_only

DTYPES = [
    *(torch.bool, torch.uint8, torch.int8, torch.int16, torch.int32, torch.int64),
    *(torch.float16, torch.bfloat16, torch.float32, torch.float64),
    *(torch.complex64, torch.complex128),
]

# Left alone, each random operator would reseed before every call.
common_methods_invocations.wrapper_set_seed = lambda op, *given, **named: op(*given, **named)


def _short(dtype):
    return str(dtype).removeprefix("torch.")


def _fingerprint(tree):
    """Tells the samples of an operator apart. Each release of PyTorch adds and reorders some."""

    def describe(leaf):
        if torch.is_tensor(leaf):
            strides = leaf.stride() if leaf.layout == torch.strided else leaf.layout
            return f"{leaf.dtype}{list(leaf.shape)}{strides}"
        is_plain = isinstance(leaf, bool | int | str | torch.dtype | torch.memory_format | None)
        return repr(leaf) if is_plain else f"{leaf:.3g}" if isinstance(leaf, float) else "?"

    return f"{zlib.crc32(repr(tree_map(describe, tree)).encode()) & 0xFFFFF:05x}"


def _some(generate, count):
    """Spread over the first few times as many."""
    for seed in (torch.default_generator.manual_seed, np.random.seed, random.seed):
        seed(0)
    try:
        samples = list(itertools.islice(generate(), 24))
    except Exception:  # PyTorch has none in this dtype.
        return []
    return samples[:: -(-len(samples) // 4) or 1][:count] if count <= 4 else samples[:count]


def _transposed(tensor):
    if tensor.layout != torch.strided or tensor.dim() < 2:
        return tensor
    return tensor.transpose(0, -1).contiguous().transpose(0, -1)


def _differentiable(tree):
    return [leaf for leaf in tree_leaves(tree) if torch.is_tensor(leaf) and leaf.requires_grad]


def _gradients(outputs, inputs):
    outputs = _differentiable(outputs)
    weights = [
        torch.arange(each.numel()).cos().view(each.shape).to(each.dtype).to(each.device)
        for each in outputs
    ]
    return torch.autograd.grad(outputs, _differentiable(inputs), weights, allow_unused=True)


def _under_autocast(function, *inputs):
    with torch.autocast("npu", torch.bfloat16):
        return function(*inputs)


def operator_cases(op, count):
    def case(variant, sample, function=None, change=lambda inputs: inputs):
        inputs = sample.input, sample.args, sample.kwargs
        name = f"{op.full_name} {variant} {_fingerprint(inputs)}"
        return Case(name, function or forward, change(inputs), "empty" not in op.name)

    def forward(first, arguments, options):
        return op(
            first, *arguments, **options | ({"device": "npu"} if op.is_factory_function else {})
        )

    def in_place(first, arguments, options):
        return op.inplace_variant(first, *arguments, **options)

    def into_out(first, arguments, options):
        out = tree_map(lambda x: x.new_empty(x.shape), forward(first, arguments, options))
        return forward(
            first, arguments, options | {"out": out if torch.is_tensor(out) else (*out,)}
        )

    def backward(sample, *inputs):
        return _gradients(sample.output_process_fn_grad(forward(*inputs)), inputs)

    def samples(dtype, requires_grad=False):
        generate = functools.partial(op.sample_inputs, "cpu", dtype, requires_grad, set_seed=False)
        return _some(generate, count)

    for dtype in DTYPES:
        for sample in samples(dtype):
            yield case(_short(dtype), sample)
    usual = torch.float32 if torch.float32 in op.supported_dtypes("cpu") else torch.int32
    for sample in samples(usual):
        leaves = tree_leaves((sample.input, sample.args, sample.kwargs))
        tensors = [leaf for leaf in leaves if torch.is_tensor(leaf)]
        if any(tensor.dim() > 1 for tensor in tensors):
            transpose = functools.partial(tree_map_only, torch.Tensor, _transposed)
            yield case("transposed", sample, change=transpose)
        for position, chosen in enumerate(tensors[:3] if len(tensors) > 1 else []):
            yield case(f"cpu{position}", sample, change=functools.partial(_mark, OnCpu, chosen))
        for position, chosen in enumerate(tensors[:2]):
            if chosen.dim() > 1 and chosen.numel() and chosen.layout == torch.strided:
                yield case(
                    f"tiled{position}", sample, change=functools.partial(_mark, Tiled, chosen)
                )
        if op.inplace_variant and not sample.broadcasts_input:
            yield case("in_place", sample, in_place)
        if type(sample.kwargs.get("dim")) is int:
            yield case("bad_axis", sample, change=lambda given: (*given[:2], given[2] | {"dim": 9}))
        if op.supports_out:
            yield case("out", sample, into_out)
    for dtype in (torch.float32, torch.bfloat16):
        for sample in samples(dtype)[:1]:
            function = functools.partial(_under_autocast, forward)
            yield case(f"autocast_{_short(dtype)}", sample, function)
        for sample in samples(dtype, requires_grad=True) if op.supports_autograd else []:
            yield case(f"backward_{_short(dtype)}", sample, functools.partial(backward, sample))
    for error in _some(lambda: op.error_inputs("cpu"), 6 * count) if op.error_inputs_func else []:
        yield case("error", error.sample_input)


def _mark(kind, chosen, inputs):
    return tree_map(lambda leaf: kind(leaf) if leaf is chosen else leaf, inputs)


def module_cases(info, count):
    def run(module, differentiates, weights, arguments, options):
        outputs = torch.func.functional_call(copy.deepcopy(module), weights, arguments, options)
        return outputs, _gradients(outputs, (weights, arguments)) if differentiates else ()

    for dtype, training in itertools.product(DTYPES[6:], (False, True)):
        generate = functools.partial(
            info.module_inputs_func, info, "cpu", dtype, training, training
        )
        for sample in _some(generate, count):
            made, called = sample.constructor_input, sample.forward_input
            if called is None:
                continue
            try:
                module = info.module_cls(*made.args, **made.kwargs).to(dtype).train(training)
                weights = dict(module.named_buffers()) | {
                    name: weight.detach().requires_grad_(training)
                    for name, weight in module.named_parameters()
                }
            except Exception:  # Not in this dtype, or its weights come with its first call.
                continue
            inputs = weights, tuple(called.args), called.kwargs
            variant = f"{'training' if training else 'eval'}_{_short(dtype)}"
            name = f"{info.name} {variant} {_fingerprint((inputs, repr(module)))}"
            yield Case(name, functools.partial(run, module, training), inputs)


def entries():
    """By name, the function that makes an entry's cases from their number."""
    return {
        **{
            op.full_name: functools.partial(operator_cases, op)
            for op in common_methods_invocations.op_db
        },
        **{info.name: functools.partial(module_cases, info) for info in common_modules.module_db},
    }
