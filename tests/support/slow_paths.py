"""Calls that wait or are slow. tests/clients/vendor checks the same figures under torch_npu."""

import pytest
import torch
import torch.nn.functional as F

import hostnpu

# The call, its waits, and whether set_sync_debug_mode sees them.
WAITS = {
    "item": (lambda x: x[0].item(), 1, True),
    "cpu": (lambda x: x.cpu(), 1, False),
    "converting download": (lambda x: x.to("cpu", torch.half), 1, False),
    "upload": (lambda x: torch.ones(4).npu(), 1, False),
    "pinned upload": (lambda x: torch.ones(4).pin_memory().npu(), 1, False),
    "not pinned": (lambda x: torch.ones(4).npu(non_blocking=True), 1, True),
    "non-blocking": (lambda x: torch.ones(4).pin_memory().npu(non_blocking=True), 0, False),
    "nonzero": (lambda x: x.nonzero(), 1, True),
    "stream": (lambda x: torch.npu.current_stream().synchronize(), 1, True),
    "device": (lambda x: torch.npu.synchronize(), 1, False),
    "event": (lambda x: torch.npu.current_stream().record_event().synchronize(), 1, False),
    "kernel": (lambda x: x + 1, 0, False),
    "host route": (lambda x: x.cumprod(0), 0, False),
}


def check_waits(name):
    call, count, seen = WAITS[name]
    x = torch.ones(4, device="npu")
    before = sum(wait.count for wait in hostnpu.waits())
    call(x)
    assert sum(wait.count for wait in hostnpu.waits()) - before == count
    torch.npu.set_sync_debug_mode("error")
    try:
        if seen:
            with pytest.raises(RuntimeError, match="called a synchronizing NPU operation"):
                call(x)
        else:
            call(x)
    finally:
        torch.npu.set_sync_debug_mode("default")
    assert x.tolist() == [1] * 4


def _attend(head=16, mask=None):
    q = torch.ones(1, 2, 8, head, device="npu")
    F.scaled_dot_product_attention(q, q, q, mask and torch.ones(8, 8, dtype=mask, device="npu"))


def _argsort(dtype, **options):
    torch.ones(4, dtype=dtype, device="npu").argsort(**options)


# The call, and a part of its finding.
SLOW_PATHS = {
    "float mask": (lambda: _attend(mask=torch.float32), "for a float mask"),
    "wide head": (lambda: _attend(head=600, mask=torch.bool), "head size up to 512"),
    "bool mask": (lambda: _attend(mask=torch.bool), None),
    "no mask": (_attend, None),
    "int64": (lambda: _argsort(torch.int64), "AI CPU"),
    "int32, stable": (lambda: _argsort(torch.int32, stable=True), "AI CPU"),
    "float32": (lambda: _argsort(torch.float32), None),
}


def check_slow_path(name):
    call, part = SLOW_PATHS[name]
    hostnpu.clear_findings()
    call()
    slow = [(part in f.message, f.file, f.count) for f in hostnpu.findings() if f.kind == "slow"]
    assert slow == ([(True, __file__, 1)] if part else [])
