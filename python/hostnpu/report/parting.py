"""Finds the first launch at which two runs of a program give other values."""

import itertools
import math
import os
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from hostnpu.report import places
from hostnpu.report.model import Parting, line_at


class _Launch(NamedTuple):
    name: str
    place: str
    not_finite: float
    sums: list[float]


def _launches(log: Path) -> Iterator[_Launch]:
    """hostnpu/numerics.h has the format. A process that was killed may have cut the last short."""
    texts = iter(map(os.fsdecode, log.read_bytes().split(b"\0")[:-1]))
    for name, place, numbers in zip(texts, texts, texts, strict=False):
        not_finite, *sums = map(float, numbers.split())
        yield _Launch(name, place, not_finite, sums)


def _distance(first: _Launch, second: _Launch) -> float:
    if first.not_finite != second.not_finite:
        return math.inf
    size = max(math.hypot(*first.sums), math.hypot(*second.sums))
    return math.dist(first.sums, second.sums) / size if size else 0


def _compare(first: Path, second: Path, tolerance: float) -> Parting | None:
    for one, other in itertools.zip_longest(_launches(first), _launches(second)):
        if one is None or other is None or one[:2] != other[:2]:
            reason = "the runs go on with other launches"
        elif (distance := _distance(one, other)) == math.inf:
            counts = f"{one.not_finite:,.0f} against {other.not_finite:,.0f}"
            reason = f"{one.name} gives other numbers of values that are not finite: {counts}"
        elif distance > tolerance:
            reason = f"the results of {one.name} differ by about {distance:.2g} of their size"
        else:
            continue
        file, line, *_ = places.parse((one or other).place)
        return Parting(reason=reason, **line_at(file, line))
    return None


def first_parting(first: Path, second: Path, tolerance: float) -> Parting | None:
    """Each folder has the logs of one run, whose names sort by rank and then by start."""
    logs = (sorted(folder.iterdir()) for folder in (first, second))
    for one, other in itertools.zip_longest(*logs, fillvalue=Path(os.devnull)):
        if parting := _compare(one, other, tolerance):
            return parting
    return None
