"""The page's charts. Their shapes stretch with the window, while their text keeps its size."""

import math
from collections.abc import Iterable

from hostnpu._text import size
from hostnpu.report.markup import Markup, tag
from hostnpu.report.model import Memory, Record, Span, sort_of

WIDTH = 1000  # In the units of the shapes. Heights are in pixels.
LANE_HEIGHT, PLOT_HEIGHT, AXIS_HEIGHT = 20, 110, 20
MOST_TICKS = 6
MOST_STEP_MARKS = 50


def _numbered_steps(record: Record) -> dict[int, float]:
    """No more than can be told apart."""
    if "steps" not in record:
        return {}
    every, times = record["steps"]["every"], record["steps"]["times"]
    stride = math.ceil(len(times) / MOST_STEP_MARKS) or 1
    return {every * n: times[n - 1] for n in range(stride, len(times) + 1, stride)}


class TimeAxis:
    """Shared by the charts of a process. It runs from the first launch to the last activity."""

    def __init__(self, record: Record) -> None:
        spans = [span for stream in record["streams"] for span in stream["spans"]]
        samples = [sample[0] for use in record["memory"] for sample in use["history"]]
        self._start = min([span["start"] for span in spans] or samples, default=0)
        self.steps = _numbered_steps(record)
        ends = [*(span["end"] for span in spans), *samples, *self.steps.values()]
        self._seconds = max(max(ends, default=0) - self._start, 1e-6) * 1.01
        power = 10 ** math.floor(math.log10(self._seconds / MOST_TICKS))
        step = next(power * k for k in (1, 2, 5, 10) if self._seconds <= MOST_TICKS * power * k)
        self._ticks = [index * step for index in range(int(self._seconds / step) + 1)]

    def x(self, seconds: float) -> float:
        return round(WIDTH * max(seconds - self._start, 0) / self._seconds, 1)

    def mark(self, seconds: float, height: int, class_: str, tip: str) -> Markup:
        x = self.x(seconds)
        return tag("line", tag("title", tip), x1=x, x2=x, y2=height, class_=class_)

    def chart(self, caption: str, height: int, shapes: Iterable[str]) -> Markup:
        ticks = (self.x(self._start + tick) for tick in self._ticks)
        grid = (tag("line", x1=x, x2=x, y2=height) for x in ticks)
        steps = (self.mark(time, height, "step", f"step {n:,}") for n, time in self.steps.items())
        drawing = tag(
            "svg",
            *grid,
            *shapes,
            *steps,
            viewBox=f"0 0 {WIDTH} {height}",
            preserveAspectRatio="none",
            height=height,
            role="img",
            aria_label=caption,
        )
        return tag("figure", tag("figcaption", caption), drawing)

    def labels(self) -> Markup:
        return tag("svg", *map(self._label, self._ticks), height=AXIS_HEIGHT)

    def _label(self, seconds: float) -> Markup:
        unit, scale = ("s", 1) if self._seconds >= 1 else ("ms", 1000)
        percent = round(100 * seconds / self._seconds, 1)
        anchor = "start" if percent == 0 else "end" if percent > 92 else "middle"
        return tag("text", f"{seconds * scale:g} {unit}", x=f"{percent}%", y=14, text_anchor=anchor)


def timeline(record: Record, axis: TimeAxis) -> list[Markup]:
    lanes = []
    for stream in record["streams"]:
        name = f"stream {stream['stream']}" if stream["stream"] else "default stream"
        launches = sum(span["launches"] for span in stream["spans"])
        plural = "" if launches == 1 else "es"
        caption = f"npu:{stream['device']}, {name}: {launches:,} launch{plural}"
        lanes.append(axis.chart(caption, LANE_HEIGHT, (_bar(s, axis) for s in stream["spans"])))
    return [*lanes, axis.labels()]


def _bar(span: Span, axis: TimeAxis) -> Markup:
    x = axis.x(span["start"])
    width = max(round(axis.x(span["end"]) - x, 1), 0.1)
    others = f" and {span['launches'] - 1:,} more" if span["launches"] > 1 else ""
    tip = tag("title", span["name"] + others)
    return tag("rect", tip, x=x, y=2, width=width, height=LANE_HEIGHT - 4, class_=sort_of(span))


def memory(record: Record, axis: TimeAxis) -> list[Markup]:
    return [*(_memory_plot(use, axis) for use in record["memory"]), axis.labels()]


def _memory_plot(use: Memory, axis: TimeAxis) -> Markup:
    top = use["peak_reserved"]

    def area(column: int, name: str) -> Markup:
        steps = "".join(
            f"H{axis.x(sample[0])}V{PLOT_HEIGHT * (1 - sample[column] / top):.1f}"
            for sample in use["history"]
        )
        return tag("path", d=f"M0 {PLOT_HEIGHT}{steps}H{WIDTH}V{PLOT_HEIGHT}Z", class_=name)

    when = max(use["history"], key=lambda sample: sample[1])[0]
    peak = f"peak of {size(use['peak_allocated'])} allocated"
    shapes = [area(2, "reserved"), area(1, "allocated"), axis.mark(when, PLOT_HEIGHT, "peak", peak)]
    return axis.chart(f"npu:{use['device']}, from 0 to {size(top)}: {peak}", PLOT_HEIGHT, shapes)
