"""Makes a record of the log that csrc/runtime/recording.cpp writes for a native program."""

import math
from collections import defaultdict
from pathlib import Path

import hostnpu
from hostnpu.report import rank
from hostnpu.report.model import MEMORY_SAMPLES, Memory, Record, Settings, describe
from hostnpu.report.tally import Tally


def is_native(program: str) -> bool:
    path = Path(program)
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(4) == b"\x7fELF"


def _memory(device: int, samples: list[tuple[float, int]]) -> Memory:
    """There is no caching allocator, so what is reserved is what is allocated."""
    step = math.ceil(len(samples) / MEMORY_SAMPLES)
    parts = (samples[start : start + step] for start in range(0, len(samples), step))
    peaks = [max(part, key=lambda sample: sample[1]) for part in parts]
    peak = max(size for _, size in peaks)
    history = [(seconds, size, size) for seconds, size in peaks]
    return Memory(device=device, peak_allocated=peak, peak_reserved=peak, history=history)


def record_of(log: Path) -> Record:
    entries: dict[str, list[list[str]]] = defaultdict(list)
    # What follows the last mark is empty, or was cut off by a crash.
    for entry in log.read_text("utf-8", errors="replace").split("\0\0")[:-1]:
        tag, *fields = entry.split("\0")
        entries[tag].append(fields)
    ((pid, start, chip, strict, check, capacity, card_capacity),) = entries["start"]
    times = [0.0]

    def seconds(time_ns: str) -> float:
        times.append(max(int(time_ns) - int(start), 0) / 1e9)
        return times[-1]

    tally = Tally()
    for name, route, device, stream, began, duration in entries["launch"]:
        tally.add(name, route, int(device), int(stream), seconds(began), int(duration) / 1e9)
    samples = defaultdict(list)
    for device, time_ns, size in entries["memory"]:
        samples[int(device)].append((seconds(time_ns), int(size)))
    dropped, ended = entries["end"][0] if entries["end"] else ("0", start)
    return Record(
        settings=Settings(
            chip=chip,
            strict=strict == "1",
            check=check == "1",
            capacity=int(capacity),
            card_capacity=int(card_capacity),
        ),
        rank=rank(),
        pid=int(pid),
        complete=bool(entries["end"]),
        error=None,
        seconds=max(seconds(ended), *times),
        findings=[
            describe(hostnpu.Finding(kind, message, None, None, int(count)))  # type: ignore[arg-type]
            for kind, message, count in entries["finding"]
        ],
        dropped_findings=int(dropped),
        launches=tally.launches(),
        operators=tally.operators(),
        streams=tally.streams(),
        memory=[_memory(*each) for each in sorted(samples.items())],
    )
