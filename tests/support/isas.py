"""The ISAs that this machine can run."""

import platform
from pathlib import Path

# From the CPU's own flags, so that an ISA that hostnpu wrongly passes over fails its tests.
_NEEDS = {
    "baseline": set(),
    "avx2": {"avx2", "fma", "f16c"},
    "avx512": {"avx512f", "avx512bw", "avx512dq", "avx512vl"},
}
_FLAGS = set(Path("/proc/cpuinfo").read_text().split()) if platform.machine() == "x86_64" else set()

ISAS = [isa for isa, needs in _NEEDS.items() if needs <= _FLAGS]
