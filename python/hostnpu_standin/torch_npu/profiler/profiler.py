"""A profile, and the files that it leaves."""

import enum
import os
import shutil
import warnings
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import torch
from torch.profiler import profiler as _pytorch  # Which transfer_to_npu leaves as it is.

from .experimental_config import _ExperimentalConfig

__all__ = ["analyse", "profile", "supported_activities", "tensorboard_trace_handler"]

_TRACE_SUFFIX = ".pt.trace.json"


class ProfilerActivity(enum.Enum):
    CPU = torch.profiler.ProfilerActivity.CPU
    NPU = torch.profiler.ProfilerActivity.PrivateUse1


def supported_activities() -> set[ProfilerActivity]:
    return set(ProfilerActivity)


class profile(_pytorch.profile):
    def __init__(
        self,
        *,
        activities: Iterable[ProfilerActivity] | None = None,
        with_modules: bool = False,
        experimental_config: _ExperimentalConfig | None = None,
        use_cuda: bool | None = None,
        **options: Any,
    ) -> None:
        if experimental_config is not None:
            warnings.warn(
                "hostnpu has no hardware counters: experimental_config is ignored, and the result "
                "is a Chrome trace of operators and launches.",
                stacklevel=2,
            )
        if use_cuda is not None:
            warnings.warn("use_cuda has no effect on an NPU.", stacklevel=2)
        chosen = [ProfilerActivity(activity).value for activity in activities or ProfilerActivity]
        if with_modules:  # PyTorch warns whenever it gets this.
            options["with_modules"] = True
        super().__init__(activities=chosen, **options)

    # In these, `path` is PyTorch's name of `output_path`.
    def export_chrome_trace(self, output_path: str = "", *, path: str = "", **options: Any) -> Any:
        return super().export_chrome_trace(output_path or path, **options)

    def export_stacks(
        self, output_path: str = "", metric: str = "self_cpu_time_total", *, path: str = ""
    ) -> Any:
        return super().export_stacks(output_path or path, metric.replace("npu", "cuda"))

    def export_memory_timeline(
        self, output_path: str = "", device: str | None = None, *, path: str = ""
    ) -> Any:
        return super().export_memory_timeline(output_path or path, device or "npu:0")


def tensorboard_trace_handler(
    dir_name: str | None = None,
    worker_name: str | None = None,
    analyse_flag: bool = True,
    async_mode: bool = False,
) -> Callable[[profile], None]:
    """Writes each trace into `dir_name`. It needs no later analysis, so the flags do nothing."""
    return _pytorch.tensorboard_trace_handler(dir_name or ".", worker_name)


def analyse(
    profiler_path: str | os.PathLike[str],
    max_process_number: int | None = None,
    export_type: str | list[str] | None = None,
) -> None:
    """Puts each trace of the folder where a card's analysis does. Its tables need a card."""
    traces = sorted(Path(profiler_path).glob(f"*{_TRACE_SUFFIX}"))
    if not traces:
        warnings.warn(f"{profiler_path} has no profile to analyse.", stacklevel=2)
    for trace in traces:
        run = trace.with_name(f"{trace.name.removesuffix(_TRACE_SUFFIX)}_ascend_pt")
        (output := run / "ASCEND_PROFILER_OUTPUT").mkdir(parents=True, exist_ok=True)
        shutil.copyfile(trace, output / "trace_view.json")
