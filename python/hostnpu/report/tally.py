"""Launches, summed by operator and laid out by stream."""

from collections import defaultdict

from hostnpu.report.model import Operator, Stream
from hostnpu.report.timeline import Timeline


class Tally:
    def __init__(self) -> None:
        self._operators: dict[str, Operator] = {}
        self._timelines: dict[tuple[int, int], Timeline] = defaultdict(Timeline)

    def add(
        self, name: str, route: str, device: int, stream: int, start: float, seconds: float
    ) -> None:
        if name not in self._operators:
            self._operators[name] = Operator(name=name, route=route, launches=0, seconds=0)
        self._operators[name]["launches"] += 1
        self._operators[name]["seconds"] += seconds
        self._timelines[device, stream].add(start, start + seconds, name, route)

    def operators(self) -> list[Operator]:
        return sorted(self._operators.values(), key=lambda operator: -operator["seconds"])

    def launches(self) -> dict[str, int]:
        return {
            route: sum(op["launches"] for op in self._operators.values() if op["route"] == route)
            for route in ("aclnn", "host")
        }

    def streams(self) -> list[Stream]:
        return [
            Stream(device=device, stream=stream, spans=timeline.spans)
            for (device, stream), timeline in sorted(self._timelines.items())
        ]
