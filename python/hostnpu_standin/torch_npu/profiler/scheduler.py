"""Which steps a profile records."""

import warnings

import torch
from torch.profiler import ProfilerAction

__all__ = ["ProfilerAction", "Schedule"]


class Schedule:
    """`torch.profiler.schedule`, with `active` before `warmup`. A bad count gives a warning."""

    def __init__(
        self,
        wait: int,
        active: int,
        warmup: int = 0,
        repeat: int = 0,
        skip_first: int = 0,
        skip_first_wait: int = 0,
    ) -> None:
        self.wait = _count("wait", wait)
        self.active = _count("active", active, least=1)
        self.warmup = _count("warmup", warmup)
        self.repeat = _count("repeat", repeat)
        self.skip_first = _count("skip_first", skip_first)
        self.skip_first_wait = skip_first_wait
        self._action = torch.profiler.profiler.schedule(**vars(self))

    def __call__(self, step: int) -> ProfilerAction:
        if step < 0:
            raise ValueError(f"step is {step}; it must be 0 or more")
        return self._action(step)


def _count(name: str, value: int, least: int = 0) -> int:
    if isinstance(value, int) and value >= least:
        return value
    warnings.warn(f"{name} is {value!r}, so the schedule takes {least}.", stacklevel=3)
    return least
