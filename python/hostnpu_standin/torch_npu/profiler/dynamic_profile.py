"""Profiling that a settings file switches on while a job runs."""

from typing import NoReturn

__all__ = ["init", "start", "step"]


def _needs_collector(*arguments: object, **options: object) -> NoReturn:
    raise NotImplementedError(
        "hostnpu does not implement dynamic profiling, which drives the card's collector. Use "
        "torch_npu.profiler.profile."
    )


init = start = step = _needs_collector
