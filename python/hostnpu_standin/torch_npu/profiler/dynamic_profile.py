"""Profiling that a settings file switches on while a job runs.

As on a card, a mistake in the file gives a warning and never stops the job.
"""

import atexit
import json
import os
import warnings
from pathlib import Path
from typing import Any

import torch

from .profiler import ProfilerActivity, profile, tensorboard_trace_handler
from .scheduler import Schedule

__all__ = ["init", "set_state", "start", "step"]

Settings = dict[str, Any]

_FLAGS = ("record_shapes", "profile_memory", "with_stack", "with_flops", "with_modules")
_DEFAULTS: Settings = {
    "activities": ["CPU", "NPU"],
    "prof_dir": "./",
    "analyse": False,
    "async_mode": False,
    **dict.fromkeys(_FLAGS, False),
    "active": 1,
    "warmup": 0,
    "start_step": 0,
    "is_rank": False,
    "rank_list": [],
    "metadata": {},
    "experimental_config": {},
}
_NEXT_STEP = -1


def _warn(problem: str) -> None:
    warnings.warn(f"dynamic_profile: {problem}", stacklevel=2)


def _read(file: Path) -> Settings | None:
    """None if the file is damaged, or is for other ranks."""
    try:
        settings = _DEFAULTS | json.loads(file.read_text("utf-8-sig"))
        for key, default in _DEFAULTS.items():
            if type(settings[key]) is not type(default):
                raise ValueError(f"{key} is {settings[key]!r}, but must be like {default!r}")
        names = [str(name).upper() for name in settings["activities"]]
        if not set(names) <= ProfilerActivity.__members__.keys():
            raise ValueError(f"activities is {names}, but accepts CPU and NPU")
    except (OSError, TypeError, ValueError) as error:
        _warn(f"{file} is ignored: {error}")
        return None
    is_grouped = torch.distributed.is_initialized()
    rank = torch.distributed.get_rank() if is_grouped else int(os.environ.get("RANK", -1))
    if settings["is_rank"] and rank not in settings["rank_list"]:
        return None
    return settings | {"activities": [ProfilerActivity[name] for name in names]}


class _Job:
    def __init__(self) -> None:
        self.file: Path | None = None
        self.seen: tuple[int, int] | None = None
        self.steps = 0
        self.planned: Settings | None = None
        self.running: profile | None = None
        self.steps_left = 0

    def look_for_changes(self) -> bool:
        if self.file is None or not self.file.exists():
            return False
        status = self.file.stat()
        before, self.seen = self.seen, (status.st_mtime_ns, status.st_size)
        return before != self.seen

    def begin(self, settings: Settings) -> None:
        schedule = Schedule(0, settings["active"], settings["warmup"], repeat=1)
        self.steps_left = schedule.warmup + schedule.active
        self.running = profile(
            activities=settings["activities"],
            schedule=schedule,
            on_trace_ready=tensorboard_trace_handler(settings["prof_dir"]),
            **{flag: settings[flag] for flag in _FLAGS},
        )
        for key, value in settings["metadata"].items():
            self.running.preset_metadata_json(key, json.dumps(value))
        self.running.start()

    def end(self) -> None:
        running, self.running = self.running, None
        if running:
            running.stop()


_job = _Job()
atexit.register(_job.end)


def init(path: str | os.PathLike[str]) -> None:
    """Watches profiler_config.json in that folder. Only a later change of it starts a profile."""
    if _job.file:
        _warn("init has been called before.")
        return
    file = Path(path).absolute() / "profiler_config.json"
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        with file.open("x") as new:
            json.dump(_DEFAULTS, new, indent=4)
    except OSError as error:
        if not file.is_file():  # Else it is the user's, or another rank's.
            _warn(f"profiling stays off: {error}")
            return
    _job.file = file
    _job.look_for_changes()


def step() -> None:
    _job.steps += 1
    if _job.file and _job.look_for_changes():
        _job.planned = _read(_job.file)
    if _job.running:
        _job.running.step()
        _job.steps_left -= 1
        if not _job.steps_left:
            _job.end()
    elif _job.planned and (first := _job.planned["start_step"]) <= _job.steps:
        settings, _job.planned = _job.planned, None
        if first in (_job.steps, _NEXT_STEP):
            _job.begin(settings)
        else:
            _warn(f"start_step is {first}, but the job is at step {_job.steps}.")


def start(config_path: str | os.PathLike[str] | None = None) -> None:
    """Starts a profile now, with the settings of that file or of the watched one."""
    file = Path(config_path) if config_path else _job.file
    if _job.running or file is None:
        _warn("a profile is running." if _job.running else "start needs init, or a file.")
    elif settings := _read(file):
        _job.begin(settings)


def set_state(state_step: dict[str, int]) -> None:
    """Takes the count of steps from `cur_step`, for a job that resumes."""
    count = state_step.get("cur_step", 0) if isinstance(state_step, dict) else None
    if isinstance(count, int) and count >= 0:
        _job.steps = count
    else:
        _warn(f"state_step is {state_step!r}; it must be a dict with a cur_step of 0 or more.")
