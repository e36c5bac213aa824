"""Times two pieces of work in turns, so that a drifting machine slows both alike."""

import functools
import gc
import statistics
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass

Work = Callable[[], object]

SAMPLE_SECONDS = 0.01
MIN_ROUNDS = 5


@dataclass(frozen=True)
class Mean:
    """The geometric mean of the cases that name it, which has a target of its own."""

    name: str
    target: float


@dataclass(frozen=True)
class Case:
    """`ours` and `baseline` each set up their data and return the work to time.

    `target` is the least speed, as a multiple of the baseline's. Where `max_extra_seconds` is
    given, the bound is on the difference instead. `chip` is for work that only some chips can do,
    and `vendor` runs it under the vendor's adapter.
    """

    name: str
    ours: Callable[[], Work]
    baseline: Callable[[], Work]
    target: float | None = None
    max_extra_seconds: float | None = None
    chip: str | None = None
    vendor: bool = False
    mean: Mean | None = None


@dataclass(frozen=True)
class Result:
    seconds: float
    baseline_seconds: float
    ratio: float
    met: bool | None


def on_both(name: str, prepare: Callable[[str], Work], target: float | None = None) -> Case:
    """The same work on npu and on the CPU: `prepare(device)` returns it."""
    return Case(name, functools.partial(prepare, "npu"), functools.partial(prepare, "cpu"), target)


def measure(case: Case, seconds: float) -> Result:
    """Launches run on the calling thread, so the work is done when its call returns."""
    sides = case.ours(), case.baseline()
    calls = [_calls_per_sample(work) for work in sides]
    samples: tuple[list[float], list[float]] = [], []
    ours, baseline = samples
    gc.collect()
    deadline = time.perf_counter() + seconds
    while len(ours) < MIN_ROUNDS or time.perf_counter() < deadline:
        for work, count, times in zip(sides, calls, samples, strict=True):
            times.append(_time(work, count))

    ratio = statistics.median(b / a for a, b in zip(ours, baseline, strict=True))
    met = None if case.target is None else ratio >= case.target
    if case.max_extra_seconds is not None:
        extra = statistics.median(a - b for a, b in zip(ours, baseline, strict=True))
        met = extra <= case.max_extra_seconds
    return Result(statistics.median(ours), statistics.median(baseline), ratio, met)


def average(mean: Mean, results: Sequence[Result]) -> Result:
    seconds, baseline_seconds, ratio = (
        statistics.geometric_mean(getattr(result, field) for result in results)
        for field in ("seconds", "baseline_seconds", "ratio")
    )
    return Result(seconds, baseline_seconds, ratio, ratio >= mean.target)


def _calls_per_sample(work: Work) -> int:
    """Also warms up. Work that takes long is not repeated for that."""
    first = _time(work, 1)
    warm = first if first > 50 * SAMPLE_SECONDS else _time(work, 2)
    return max(1, round(SAMPLE_SECONDS / warm))


def _time(work: Work, calls: int) -> float:
    start = time.perf_counter()
    for _ in range(calls):
        work()
    return (time.perf_counter() - start) / calls
