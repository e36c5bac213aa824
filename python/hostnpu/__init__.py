"""An Ascend NPU for PyTorch that needs no hardware.

`import torch` is enough to get the device. This package has what only a simulator can offer, and
importing it does not import PyTorch.
"""

from hostnpu import dvpp
from hostnpu._findings import (
    Finding,
    Wait,
    clear_findings,
    dropped_findings,
    expect_findings,
    findings,
    waits,
)
from hostnpu._trace import (
    Launch,
    MemorySample,
    Trace,
    memory_history,
    record_memory_history,
    trace,
)

__all__ = [
    "Finding",
    "Launch",
    "MemorySample",
    "Trace",
    "Wait",
    "clear_findings",
    "dropped_findings",
    "dvpp",
    "expect_findings",
    "findings",
    "memory_history",
    "record_memory_history",
    "trace",
    "waits",
]
