"""A stream's launches, in bounded memory."""

from hostnpu.report.model import Span

MAX_SPANS = 1000


class Timeline:
    """Keeps each launch until there are too many, and then ever longer runs of them."""

    def __init__(self) -> None:
        self.spans: list[Span] = []
        self._longest: list[float] = []  # The duration of the launch that names each span.
        self._resolution = 0.0

    def add(self, start: float, end: float, name: str, route: str) -> None:
        self._append(Span(start=start, end=end, name=name, route=route, launches=1), end - start)
        if len(self.spans) > MAX_SPANS:
            spans, longest = self.spans, self._longest
            self._resolution = 4 * (end - spans[0]["start"]) / MAX_SPANS
            self.spans, self._longest = [], []
            for span, duration in zip(spans, longest, strict=True):
                self._append(span, duration)

    def _append(self, span: Span, longest: float) -> None:
        if not self.spans or span["start"] - self.spans[-1]["start"] >= self._resolution:
            self.spans.append(span)
            self._longest.append(longest)
            return
        last = self.spans[-1]
        last["end"] = max(last["end"], span["end"])
        last["launches"] += span["launches"]
        if longest > self._longest[-1]:
            last["name"], last["route"], self._longest[-1] = span["name"], span["route"], longest
