"""Runs an operator case on both devices, and compares the results."""

import traceback

import torch

import hostnpu

from .cases import Maker, all_cases, map_tensors
from .layouts import LAYOUTS, contiguous

CASES = {case.name: case for case in all_cases()}

# Relative and absolute. A half-precision result is judged against float64, so it may differ by its
# one final rounding and little more.
TOLERANCES = {
    torch.float16: (1.0e-3, 1e-4),
    torch.bfloat16: (8.0e-3, 1e-4),
    torch.float32: (2e-6, 2e-6),
    torch.complex64: (2e-6, 2e-6),
    torch.float64: (1e-13, 1e-13),
    torch.complex128: (1e-13, 1e-13),
}


def tensors_in(value):
    found = []
    map_tensors(found.append, value)
    return found


def run(case, sample, place):
    """The results of one call, followed by its arguments as it left them."""
    arguments = map_tensors(place, sample)
    return tensors_in([case.call(*arguments), arguments])


def widen(tensor):
    return tensor.to(torch.float64, copy=True) if tensor.is_floating_point() else tensor.clone()


def expectation(case, sample):
    """The CPU's dtypes, with values computed in float64."""
    plain, precise = run(case, sample, torch.clone), run(case, sample, widen)
    return [(like.dtype, values) for like, values in zip(plain, precise, strict=True)]


def assert_matches(case, actual, expected, label):
    assert len(actual) == len(expected), label
    for index, (result, (dtype, values)) in enumerate(zip(actual, expected, strict=True)):
        assert (result.device.type, result.dtype) == ("npu", dtype), label
        rtol, atol = TOLERANCES.get(dtype, (0, 0))
        if case.rounds_inside and values.is_floating_point():
            atol = max(atol, rtol * values.abs().max().item() / case.spread)
        # What overflows the result's dtype is expected to be infinite.
        values = torch.where(values.to(dtype).isinf(), values.to(dtype).to(values.dtype), values)
        torch.testing.assert_close(
            result.cpu().to(values.dtype),
            values,
            rtol=rtol,
            atol=atol * case.spread,
            equal_nan=True,
            msg=lambda text, index=index: f"{label}, tensor {index}: {text}",
        )


def check_values(name):
    case = CASES[name]
    for dtype in case.dtypes:
        with hostnpu.trace() as trace:
            for number, sample in enumerate(case.samples(Maker(dtype))):
                expected = expectation(case, sample)
                for layout in LAYOUTS:
                    label = f"{case.name}, {dtype}, sample {number}, {layout.__name__}"
                    actual = run(case, sample, lambda values, layout=layout: layout(values, "npu"))
                    assert_matches(case, actual, expected, label)
        routes = {launch.name: launch.route for launch in trace.launches}
        assert case.operator in routes, (dtype, routes)
        assert "host" not in routes.values(), (dtype, routes)


def failures_among(names):
    """For a process of its own, which would cost more than a case does."""
    failures = {}
    for name in names:
        try:
            check_values(name)
        except Exception:
            failures[name] = traceback.format_exc()
    return failures


def check_threads(name):
    case = CASES[name]
    for dtype in [
        dtype for dtype in (torch.bfloat16, torch.float32) if dtype in case.dtypes
    ] or case.dtypes[:1]:
        sample = case.large(Maker(dtype))
        results = []
        for threads in (1, 3):
            torch.set_num_threads(threads)
            results.append(run(case, sample, lambda values: contiguous(values, "npu")))
        for alone, together in zip(*results, strict=True):
            assert torch.equal(*(x.cpu().flatten().view(torch.uint8) for x in (alone, together)))
    assert_matches(case, results[0], expectation(case, sample), f"{case.name}, large")
