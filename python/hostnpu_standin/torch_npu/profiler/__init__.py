"""torch_npu's names for `torch.profiler`. Times are the host's, and say nothing of a card's."""

import enum
import warnings
from collections.abc import Callable, Iterable
from typing import Any

import torch
from torch.profiler import ProfilerAction

__all__ = [
    "AiCMetrics",
    "ExportType",
    "ProfilerAction",
    "ProfilerActivity",
    "ProfilerLevel",
    "profile",
    "schedule",
    "tensorboard_trace_handler",
]


class ProfilerActivity(enum.Enum):
    CPU = torch.profiler.ProfilerActivity.CPU
    NPU = torch.profiler.ProfilerActivity.PrivateUse1


class ProfilerLevel:
    Level_none = "Level_none"
    Level0 = "Level0"
    Level1 = "Level1"
    Level2 = "Level2"


class ExportType:
    Text = "text"
    Db = "db"


class AiCMetrics:
    AiCoreNone = "AiCoreNone"
    PipeUtilization = "PipeUtilization"


class _ExperimentalConfig:
    """Options of the card's collector, which do not change the trace that is recorded here."""

    def __init__(self, profiler_level: str = ProfilerLevel.Level0, **options: Any) -> None:
        self.profiler_level = profiler_level
        self.options = options


def schedule(
    wait: int, active: int, warmup: int = 0, repeat: int = 0, skip_first: int = 0, **options: Any
) -> Callable[[int], ProfilerAction]:
    counts = {"wait": wait, "active": active, "warmup": warmup, "repeat": repeat}
    return torch.profiler.schedule(**counts, skip_first=skip_first, **options)


class profile(torch.profiler.profile):
    def __init__(
        self,
        *,
        activities: Iterable[ProfilerActivity] | None = None,
        experimental_config: _ExperimentalConfig | None = None,
        **options: Any,
    ) -> None:
        if experimental_config is not None:
            warnings.warn(
                "hostnpu has no hardware counters: experimental_config is ignored, and the result "
                "is a Chrome trace of operators and launches.",
                stacklevel=2,
            )
        chosen = [ProfilerActivity(activity).value for activity in activities or ProfilerActivity]
        super().__init__(activities=chosen, **options)


def tensorboard_trace_handler(
    dir_name: str | None = None,
    worker_name: str | None = None,
    analyse_flag: bool = True,
    async_mode: bool = False,
) -> Callable[[profile], None]:
    """Writes each trace into `dir_name`. It needs no later analysis, so the flags do nothing."""
    return torch.profiler.tensorboard_trace_handler(dir_name or ".", worker_name)
