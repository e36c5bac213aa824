"""Measures the same calls in a real run and in a dry one."""

import concurrent.futures
import gc
import warnings

import torch
from torch.utils._pytree import tree_map_only

import hostnpu
from operators.cases import Maker, map_tensors
from operators.compare import CASES
from support import run_fresh

# Too many bytes for a dry run to move.
LARGE = 1 << 19


def unknown(tensor):
    """A copy on the device, whose values a dry run does not know."""
    if tensor.layout != torch.strided:
        return tensor.npu()
    placed = tensor.detach().npu()
    raw = torch.empty(0, dtype=torch.uint8, device="npu").set_(placed.untyped_storage())
    raw.copy_(torch.cat([raw.cpu(), torch.zeros(LARGE, dtype=torch.uint8)]).npu()[: len(raw)])
    return placed


def measure(call):
    """The launches and the peaks, or None if a size or a branch depended on unknown values."""
    gc.collect()
    gc.freeze()  # So that the next collection is quick.
    torch.npu.empty_cache()
    torch.npu.reset_peak_memory_stats()
    hostnpu.clear_findings()
    # Autograd's own thread would drop its last tensors at some moment after the pass has returned.
    with hostnpu.trace() as trace, torch.autograd.set_multithreading_enabled(False):
        call()
        torch.npu.synchronize()
    findings = {(each.kind, each.message) for each in hostnpu.findings()}
    if any(kind == "assumed" for kind, _ in findings):
        return None
    launches = [(each.name, each.route, sorted(each.shapes)) for each in trace.launches]
    return launches, findings, torch.npu.max_memory_allocated(), torch.npu.max_memory_reserved()


def differences(function, *arguments):
    """`function` gives a dict of measurements. Also gives the keys that could not be compared."""
    with concurrent.futures.ThreadPoolExecutor() as pool:
        real, dry = pool.map(lambda dry: run_fresh(function, *arguments, dry=dry), (0, 1))
    assumed = {key for key in real if dry[key] is None}
    differing = {key: (real[key], dry[key]) for key in real if dry[key] not in (None, real[key])}
    return differing, assumed


def of_cases():
    warnings.simplefilter("ignore")
    measured = {}
    for name, case in CASES.items():
        for dtype in case.dtypes[:2]:
            large = [case.large(Maker(dtype))] if case.large and dtype == case.dtypes[0] else []
            for number, sample in enumerate([*case.samples(Maker(dtype)), *large]):
                arguments = map_tensors(unknown, sample)
                measured[name, dtype, number] = measure(lambda: case.call(*arguments))  # noqa: B023
    return measured


def of_models(names):
    from support import models

    measured = {}
    for name in names:
        model, batch = models.build(name)
        model._apply(unknown)
        batch = tree_map_only(torch.Tensor, torch.Tensor.npu, batch)
        optimizer = torch.optim.AdamW(model.parameters())

        def two_steps(model=model, batch=batch, optimizer=optimizer):
            for _ in range(2):
                model(**batch).loss.backward()
                optimizer.step()
                optimizer.zero_grad()

        measured[name] = measure(two_steps)
    return measured


def of_op_db(every):
    from torch.testing._internal.common_methods_invocations import op_db

    warnings.simplefilter("ignore")
    measured = {}
    for op in op_db[::every]:
        if torch.float32 not in op.supported_dtypes("cpu"):
            continue
        for number, sample in zip(range(3), op.sample_inputs("cpu", torch.float32), strict=False):
            try:
                given = sample.input, sample.args, sample.kwargs
                first, rest, options = tree_map_only(torch.Tensor, unknown, given)
                outcome = measure(lambda: op(first, *rest, **options))  # noqa: B023
            except Exception as error:
                outcome = str(error)[:60]
                if any(finding.kind == "assumed" for finding in hostnpu.findings()):
                    outcome = None
            measured[op.full_name, number] = outcome
    return measured
