"""For tests that read the allocator's counters in a process that other tests have used."""

import gc

import torch


def release_leftovers():
    """Frees what earlier tests left in reference cycles, which could else go at any moment."""
    gc.collect()
    torch.npu.synchronize()
    torch.npu.empty_cache()
