"""A fixed run of allocations for each option of the allocator.

The figures are those of torch_npu 2.14.0, to which tests/clients/vendor holds them.
"""

import contextlib
import random

import torch

# Summed over the steps: the bytes allocated, the MiB reserved, and the requests that failed.
FIGURES = {
    "": (52313471488, 94306, 11),
    "expandable_segments:True": (100983314944, 159512, 0),
    "expandable_segments:True,segment_size_mb:50": (100983314944, 177272, 0),
    "max_split_size_mb:32": (76966072320, 98124, 18),
    "max_split_size_mb:32,max_non_split_rounding_mb:60": (76342088704, 98568, 14),
    "roundup_power2_divisions:4": (55318881280, 97714, 12),
    "roundup_power2_divisions:[4:2,16:8,>:4]": (66757592576, 101092, 13),
    "per_process_memory_fraction:0.9": (59244263936, 94936, 14),
    "per_process_memory_fraction:0.9,garbage_collection_threshold:0.5": (59244263936, 92830, 14),
}


def settings(options):
    # A full device gets a second expandable segment, and which is used depends on the addresses.
    return {
        "memory": "2GiB" if "expandable" in options else "300MiB",
        "PYTORCH_NPU_ALLOC_CONF": options,
    }


def figures():
    choose = random.Random(1)
    live, allocated, reserved, failures = [], 0, 0, 0
    for _ in range(400):
        action = choose.random()
        if action < 0.55 or not live:
            size = int(2 ** choose.uniform(6, 27.5))
            failures += 1
            with contextlib.suppress(torch.OutOfMemoryError):
                live.append(torch.empty(size, dtype=torch.uint8, device="npu"))
                failures -= 1
        elif action < 0.98:
            live.pop(choose.randrange(len(live)))
        else:
            torch.npu.empty_cache()
        allocated += torch.npu.memory_allocated()
        reserved += torch.npu.memory_reserved() >> 20
    return allocated, reserved, failures
