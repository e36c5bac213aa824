"""Compares the device with the CPU on one operator of PyTorch's `op_db`.

Runs in a process of its own: a kernel may crash, and PyTorch's test utilities change global flags.
"""

import contextlib
import functools
import itertools
import random
import threading
import warnings

import numpy as np
import torch
from torch._subclasses import fake_tensor
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map

import hostnpu
from support.blocked_stream import block
from support.waits import waiting

# Their results hold whatever the memory did.
UNINITIALISED = {"empty", "empty_like", "empty_strided", "empty_permuted"}
UNINITIALISED |= {"new_empty", "new_empty_strided"}

# PyTorch wants a tensor of split points on the CPU.
KEEPS_ARGUMENTS_ON_CPU = {"tensor_split"}

# These read a value on the host, although their fake kernels do not.
READ_A_VALUE = {"_local_scalar_dense", "_linalg_check_errors", "linspace", "logspace"}
# The vendor's adapter waits in some calls of these. tests/adapters holds us to which.
READ_A_VALUE |= {"isin", "index_put", "normal", "histc", "_to_sparse"}

PATIENCE_SECONDS = 0.005

DRAWS = 100
# Two samples of DRAWS from one distribution differ by more than this once in 10^5 times.
KOLMOGOROV_SMIRNOV_LIMIT = 0.35

# Our kernels add up in another order than the CPU's, and round half precision less often. Where
# they differ from it, they may be this many times as far from the float64 result as the CPU is.
ERROR_FACTOR = 4
# The CPU's error on one input is luck, which changes with its instruction set: its roundings may
# happen to cancel. So both sides are measured on this many inputs that differ in their last bits.
NEIGHBOURS = 8


@functools.cache
def operators():
    from torch.testing._internal import common_methods_invocations as database

    torch.set_num_threads(1)
    warnings.simplefilter("ignore")
    # Left alone, each random operator would reseed before every call.
    database.wrapper_set_seed = lambda op, *arguments, **options: op(*arguments, **options)
    return {op.full_name: op for op in database.op_db}


def names():
    return list(operators())


def check(name, sample_count, labels=None):
    """For each check that the CPU can run, None if it passed and otherwise what went wrong."""
    op = operators()[name]
    known = len(_ledger())
    outcomes = {}
    for label in labels or CHECKS:
        dtype, form = CHECKS[label]
        for sample in _samples(op, dtype, form, sample_count):
            try:
                if JUDGES.get(form, _compare)(op, form, sample):
                    outcomes[label] = None
            except Exception as error:
                outcomes[label] = f"{type(error).__name__}: {error}\nfor {sample.summary()}"
                break
    races = [finding.message for finding in _ledger()[known:] if finding.kind == "race"]
    return outcomes, races


def _ledger():
    return hostnpu._findings.ledger()[0]


def _forward(op, sample, first, arguments, options):
    return op(first, *arguments, **options)


def _non_contiguous(*arguments):
    return _forward(*arguments)


class _BlockedStream(TorchDispatchMode):
    """Each operator meets a blocked stream. One that waits for it is let through after a moment."""

    def __torch_dispatch__(self, operator, types, arguments=(), options=None):
        stream = torch.npu.current_stream()
        release = block(stream)
        timer = threading.Timer(PATIENCE_SECONDS, release)
        timer.start()
        try:
            return operator(*arguments, **options or {})
        finally:
            timer.cancel()
            release()
            stream.synchronize()


def _queued(op, sample, first, arguments, options):
    on_device = any(
        leaf.is_npu for leaf in tree_leaves((first, arguments)) if torch.is_tensor(leaf)
    )
    with _BlockedStream() if on_device else contextlib.nullcontext():
        return op(first, *arguments, **options)


def _out(op, sample, first, arguments, options):
    out = tree_map(lambda result: result.new_empty(0), op(first, *arguments, **options))
    op(first, *arguments, **options, out=out if torch.is_tensor(out) else tuple(out))
    return out


def _backward(op, sample, first, arguments, options):
    inputs = _differentiable((first, arguments, options))
    outputs = _differentiable(sample.output_process_fn_grad(op(first, *arguments, **options)))
    weights = [
        torch.arange(output.numel()).cos().view(output.shape).to(output.device, output.dtype)
        for output in outputs
    ]
    return torch.autograd.grad(outputs, inputs, weights, allow_unused=True)


def _waits(*arguments):
    return _forward(*arguments)


def _rounded_once(*arguments):
    return _forward(*arguments)


def _overlapping(op, sample, first, arguments, options):
    """The output starts where the first input does."""
    like = op(first, *arguments, **options)
    room = first.new_zeros(max(first.numel(), like.numel()))
    first = room[: first.numel()].view(first.shape).copy_(first)
    return op(first, *arguments, **options, out=room[: like.numel()].view(like.shape))


CHECKS = {
    "float32": (torch.float32, _forward),
    "bfloat16": (torch.bfloat16, _forward),
    "int64": (torch.int64, _forward),
    "out": (torch.float32, _out),
    "non-contiguous": (torch.float32, _non_contiguous),
    "queued": (torch.float32, _queued),
    "backward": (torch.float32, _backward),
    "overlap": (torch.float32, _overlapping),
    "waits": (torch.float32, _waits),
    "float16": (torch.float16, _rounded_once),
}


def _differentiable(tree):
    return [leaf for leaf in tree_leaves(tree) if torch.is_tensor(leaf) and leaf.requires_grad]


def _samples(op, dtype, form, count):
    """`count` of them, spread over the first few times as many."""
    unsupported = (form in (_out, _overlapping) and not op.supports_out) or (
        form is _backward and dtype not in op.supported_backward_dtypes("cpu")
    )
    needed = torch.float32 if form is _rounded_once else dtype
    if unsupported or needed not in op.supported_dtypes("cpu"):
        return []
    # Not torch.manual_seed, for each sample: it records a stack trace for every absent accelerator.
    for seed in (
        torch.default_generator.manual_seed,
        torch.npu.manual_seed,
        np.random.seed,
        random.seed,
    ):
        seed(0)
    generated = op.sample_inputs("cpu", needed, requires_grad=form is _backward, set_seed=False)
    samples = list(itertools.islice(generated, 6 * count))
    samples = samples[:: -(-len(samples) // count) or 1]
    if form is _non_contiguous:
        strided = [
            sample for sample in samples if not getattr(sample.input, "is_sparse_csr", False)
        ]
        return [sample.noncontiguous() for sample in strided]
    return samples


def _copy_to(device, tree, widen=False, neighbour=0):
    """Keeps strides, offsets and shared storages. `widen` makes floating types float64.

    A neighbour is scaled by a few roundings, which keeps zeros, ties and symmetry.
    """
    storages = {}

    def copy(value):
        if isinstance(value, torch.dtype) and widen and value.is_floating_point:
            return torch.float64
        if not torch.is_tensor(value):
            return (
                device if isinstance(value, str | torch.device) and str(value) == "cpu" else value
            )
        source, dtype = value.detach(), copy(value.dtype)
        if value.layout != torch.strided:
            return source.to(device, dtype, copy=True).requires_grad_(value.requires_grad)
        source = source.resolve_conj().resolve_neg()
        key = source.untyped_storage()._cdata, dtype
        if key not in storages:
            whole = source.new_empty(0).set_(source.untyped_storage())
            scaled = whole
            if neighbour and whole.is_floating_point():
                scaled = whole * (1 - neighbour * torch.finfo(whole.dtype).eps)
            storages[key] = whole, scaled.to(device, dtype, copy=True)
        view = storages[key][1].as_strided(source.shape, source.stride(), source.storage_offset())
        return view.detach().requires_grad_(value.requires_grad)

    return tree_map(copy, tree)


def _compare(op, form, sample):
    """False if the CPU has no answer either."""

    def run(device, widen=False, neighbour=0):
        inputs = sample.input, sample.args, sample.kwargs
        first, arguments, options = _copy_to(device, inputs, widen, neighbour)
        if op.name in KEEPS_ARGUMENTS_ON_CPU:
            arguments = sample.args
        if op.is_factory_function:
            options = {**options, "device": device}
        results = tree_leaves(form(op, sample, first, arguments, options))
        return [_fetch(result) for result in results]

    cpu_state = torch.get_rng_state()
    try:
        expected = run("cpu")
    except Exception:
        return False
    is_random = not torch.equal(torch.get_rng_state(), cpu_state)
    if is_random and form is _queued:
        # The other checks judge the distribution. Here the same state must give the same draw.
        state = torch.npu.get_rng_state()
        expected = [
            _fetch(each)
            for each in tree_leaves(_forward(op, sample, *_arguments(op, sample, "npu")))
        ]
        torch.npu.set_rng_state(state)
    elif is_random:
        _compare_random(run, expected)
        return True
    actual = run("npu")
    assert _describe(actual) == _describe(expected), f"{_describe(actual)}, {_describe(expected)}"
    if op.name not in UNINITIALISED:
        compare_values(actual, expected, functools.cache(lambda: list(_on_neighbours(run))))
    return True


def _arguments(op, sample, device):
    first, arguments, options = _copy_to(device, (sample.input, sample.args, sample.kwargs))
    if op.name in KEEPS_ARGUMENTS_ON_CPU:
        arguments = sample.args
    return first, arguments, {**options, "device": device} if op.is_factory_function else options


def _is_repeatable(op, sample):
    state = torch.get_rng_state()
    try:
        _forward(op, sample, *_arguments(op, sample, "cpu"))
    except Exception:
        return False
    return op.name not in UNINITIALISED and torch.equal(torch.get_rng_state(), state)


def _judge_overlap(op, form, sample):
    """The result without an overlap, or a refusal."""
    first = sample.input
    if not (
        torch.is_tensor(first) and first.layout == torch.strided and _is_repeatable(op, sample)
    ):
        return False
    expected = _forward(op, sample, *_arguments(op, sample, "npu"))
    if not torch.is_tensor(expected) or expected.dtype != first.dtype:
        return False
    try:
        actual = form(op, sample, *_arguments(op, sample, "npu"))
    except RuntimeError as error:
        assert "INTERNAL ASSERT" not in str(error)
        return True
    _assert_close(_fetch(actual), _fetch(expected), rtol=1e-4, atol=1e-4)
    return True


class _Calls(TorchDispatchMode):
    """Notes each operator whose waiting differs from what PyTorch's fake tensors say it needs."""

    def __init__(self):
        super().__init__()
        self.wrong = []

    def __torch_dispatch__(self, operator, types, arguments=(), options=None):
        call = arguments, options or {}
        tensors = [leaf for leaf in tree_leaves(call) if torch.is_tensor(leaf)]
        if any(tensor.layout != torch.strided for tensor in tensors):
            return operator(*arguments, **call[1])
        hostnpu.clear_findings()
        with waiting() as outcome:
            results = operator(*arguments, **call[1])
        falls_back = any(finding.kind == "fallback" for finding in hostnpu.findings())
        # A transfer waits, and so may an operator that takes a whole tensor from the CPU.
        everything = [leaf for leaf in tree_leaves((call, results)) if torch.is_tensor(leaf)]
        if any(tensor.is_cpu and tensor.dim() for tensor in everything) or "copy" in str(operator):
            return results
        if tensors and operator.overloadpacket.__name__ in READ_A_VALUE:
            return results
        has_values = any(each.is_npu for each in tensors) and all(map(torch.numel, tensors))
        if falls_back != outcome.waited and (falls_back or not _needs_values(operator, call)):
            self.wrong.append(f"{operator} {'waits' if outcome.waited else 'does not wait'}")
        elif has_values and not outcome.waited and _must_wait(operator, call):
            self.wrong.append(f"{operator} does not wait")
        return results


def _may_need_values(operator):
    forms = (getattr(operator.overloadpacket, name) for name in operator.overloadpacket.overloads())
    tags = {torch.Tag.dynamic_output_shape, torch.Tag.data_dependent_output}
    return any(tags.intersection(form.tags) for form in forms)


def _must_wait(operator, call):
    return _may_need_values(operator) and _needs_values(operator, call)


def _needs_values(operator, call):
    mode = fake_tensor.FakeTensorMode(allow_fallback_kernels=False)
    arguments, options = tree_map(
        lambda leaf: mode.from_tensor(leaf.cpu()) if torch.is_tensor(leaf) else leaf, call
    )
    try:
        with mode:
            operator(*arguments, **options)
    except (fake_tensor.DynamicOutputShapeException, fake_tensor.DataDependentOutputException):
        return True
    except fake_tensor.UnsupportedOperatorException:
        return _may_need_values(operator)
    return False


def _judge_waits(op, form, sample):
    try:
        form(op, sample, *_arguments(op, sample, "cpu"))
    except Exception:
        return False
    arguments = _arguments(op, sample, "npu")
    calls = _Calls()
    try:
        with calls:
            form(op, sample, *arguments)
    except RuntimeError:
        return False  # The other checks judge refusals.
    assert not calls.wrong, calls.wrong
    return True


class _RoundsOnce(TorchDispatchMode):
    """Compares each launch of the host route with the CPU's in float32."""

    def __torch_dispatch__(self, operator, types, arguments=(), options=None):
        def widen(leaf):
            if torch.is_tensor(leaf):
                return leaf.to("cpu", widen(leaf.dtype), copy=True)
            if isinstance(leaf, torch.device):
                return torch.device("cpu")
            return torch.float32 if leaf is torch.float16 else leaf

        wide_arguments, wide_options = tree_map(widen, (arguments, options or {}))
        with hostnpu.trace() as trace:
            results = operator(*arguments, **options or {})
        if [launch.route for launch in trace.launches] != ["host"] or "nextafter" in str(operator):
            return results
        expected = tree_leaves(operator(*wide_arguments, **wide_options))
        if operator.overloadpacket is torch.ops.aten._ctc_loss:
            expected.pop()  # A table for the backward pass, of which parts are never written.
        for ours, theirs in zip(tree_leaves(results), expected, strict=False):
            if torch.is_tensor(ours) and ours.dtype == torch.float16:
                ours, theirs = _fetch(ours), _fetch(theirs).half()
                _assert_close(ours, theirs, rtol=1e-3, atol=1e-5, msg=f"{operator}: {{}}".format)
        return results


def _judge_rounding(op, form, sample):
    if not _is_repeatable(op, sample):
        return False

    def narrow(leaf):
        return leaf.half() if torch.is_tensor(leaf) and leaf.dtype == torch.float32 else leaf

    arguments = tree_map(narrow, _arguments(op, sample, "npu"))
    try:
        with _RoundsOnce():
            form(op, sample, *arguments)
    except (RuntimeError, ValueError) as error:
        assert "not implemented for 'Half'" not in str(error), error
        return False
    return True


JUDGES = {_overlapping: _judge_overlap, _waits: _judge_waits, _rounded_once: _judge_rounding}


def _on_neighbours(run):
    """The results of the device, of the CPU and of float64, from the sample itself onwards."""
    for neighbour in range(NEIGHBOURS):
        theirs, exact = run("cpu", False, neighbour), run("cpu", True, neighbour)
        yield run("npu", False, neighbour), theirs, exact


def _fetch(result):
    if not torch.is_tensor(result):
        return result
    result = result.detach().cpu()
    return result if result.layout == torch.strided else result.to_dense()


def _describe(results):
    return [(item.dtype, item.shape) if torch.is_tensor(item) else type(item) for item in results]


def _assert_close(actual, expected, **tolerances):
    if torch.is_tensor(expected) or isinstance(expected, float):
        torch.testing.assert_close(actual, expected, equal_nan=True, **tolerances)
    else:
        assert actual == expected, f"{actual} is not {expected}"


def compare_values(actual, expected, on_neighbours):
    for position, (ours, theirs) in enumerate(zip(actual, expected, strict=True)):
        try:
            _assert_close(ours, theirs)
        except AssertionError:
            if not (torch.is_tensor(theirs) and theirs.is_floating_point()):
                raise
            rtol, atol = torch.testing._comparison.default_tolerances(theirs)
            device, cpu, exact = (
                torch.cat([results[position].double().flatten() for results in side])
                for side in zip(*on_neighbours(), strict=True)
            )
            cpu_error = (cpu - exact).abs().nan_to_num(0, 0).max().item()
            _assert_close(device, exact, rtol=rtol, atol=atol + ERROR_FACTOR * cpu_error)


def _compare_random(run, expected):
    cpu_state, state = torch.get_rng_state(), torch.npu.get_rng_state()
    draws = [run("npu") for _ in range(DRAWS)]
    assert torch.equal(torch.get_rng_state(), cpu_state), "the CPU's generator was used"
    assert _describe(draws[0]) == _describe(expected)
    torch.npu.set_rng_state(state)
    for again, first in zip(run("npu"), draws[0], strict=True):
        if torch.is_tensor(first):
            _assert_close(again, first, rtol=0, atol=0)

    cpu_draws = [run("cpu") for _ in range(DRAWS)]
    for position, result in enumerate(expected):
        if torch.is_tensor(result) and result.numel() > 0:
            compare_distributions(
                torch.stack([draw[position] for draw in draws]),
                torch.stack([draw[position] for draw in cpu_draws]),
            )


def compare_distributions(ours, theirs):
    """Elements of one draw may depend on each other, so each draw is reduced to a few numbers."""
    rtol, atol = torch.testing._comparison.default_tolerances(theirs)
    ours, theirs = (draws.reshape(DRAWS, -1).real.double().nan_to_num() for draws in (ours, theirs))
    rounding = atol + rtol * theirs.abs().median()
    for name, statistic in {
        "first element": lambda draws: draws[:, 0],
        "mean": lambda draws: draws.mean(1),
        "spread": lambda draws: draws.std(1, correction=0),
    }.items():
        samples = [statistic(draws).sort().values for draws in (ours, theirs)]
        for a, b in itertools.permutations(samples):
            below_in_b = torch.searchsorted(b, a + rounding, right=True)
            distance = (torch.arange(1, DRAWS + 1) - below_in_b).max().item() / DRAWS
            assert distance < KOLMOGOROV_SMIRNOV_LIMIT, f"the {name} has another distribution"
