"""Asks the allocator whether the job has fitted so far, and what was there at its peak."""

from collections import Counter

from hostnpu import _C, _settings
from hostnpu._findings import Place
from hostnpu.dry.uses import Use
from hostnpu.report.model import Fit, Memory, Origin, Tensors, Traffic, line_at

LARGEST_KEPT = 10


def fit(memory: Memory, ran_out: bool) -> Fit:
    """`ran_out` is for strict mode, in which a job that does not fit ends with the error."""
    device = memory["device"]
    allocated, reserved, origin, blocks = _C.memory_peak(device)
    groups = Counter(blocks)
    uses = {use.name: sum(size for _, its, size in blocks if its == use) for use in Use}
    largest = sorted(groups, key=lambda block: -block[2] * groups[block])[:LARGEST_KEPT]
    return Fit(
        device=device,
        fits=not (ran_out or _C.overdrafts(device)),
        offered=_C.memory_limit(device) or _settings.read().memory,
        needed=memory["peak_reserved"],
        allocated=allocated,
        reserved=reserved,
        origin=_origin(*origin),
        uses=uses,
        largest=[
            Tensors(**_origin(*made), use=Use(use).name, count=groups[made, use, size], bytes=size)
            for made, use, size in largest
        ],
    )


def collectives() -> list[Traffic]:
    return [
        Traffic(name=name, calls=calls, bytes=total, largest=largest)
        for name, calls, total, largest in sorted(_C.collective_traffic(), key=lambda row: -row[2])
    ]


def _origin(place: Place, node: str) -> Origin:
    library = line_at(*place[2:]) if place[2] else None
    return Origin(**line_at(*place[:2]), library=library, node=node)
