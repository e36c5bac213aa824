"""The page's charts. Their shapes stretch with the window, while their text keeps its size."""

import math
from collections.abc import Iterable

from hostnpu._text import size
from hostnpu.report.markup import Markup, tag
from hostnpu.report.model import Memory, Record, Span

WIDTH = 1000  # In the units of the shapes. Heights are in pixels.
LANE_HEIGHT, PLOT_HEIGHT, AXIS_HEIGHT = 20, 110, 20
MOST_TICKS = 6


class TimeAxis:
    """Shared by the charts of a process. It ends with the last activity, not with the process."""

    def __init__(self, record: Record) -> None:
        ends = [span["end"] for stream in record["streams"] for span in stream["spans"]]
        ends += [use["history"][-1][0] for use in record["memory"]]
        self._seconds = max([*ends, 1e-6]) * 1.01
        power = 10 ** math.floor(math.log10(self._seconds / MOST_TICKS))
        step = next(power * k for k in (1, 2, 5, 10) if self._seconds <= MOST_TICKS * power * k)
        self._ticks = [index * step for index in range(int(self._seconds / step) + 1)]

    def x(self, seconds: float) -> float:
        return round(WIDTH * seconds / self._seconds, 1)

    def chart(self, caption: str, height: int, shapes: Iterable[str]) -> Markup:
        grid = (tag("line", x1=x, x2=x, y2=height) for x in map(self.x, self._ticks))
        drawing = tag(
            "svg",
            *grid,
            *shapes,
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
    tip = tag("title", f"{span['name']}{others}: {(span['end'] - span['start']) * 1e3:,.3f} ms")
    return tag("rect", tip, x=x, y=2, width=width, height=LANE_HEIGHT - 4, class_=span["route"])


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

    caption = f"npu:{use['device']}, from 0 to {size(top)}"
    return axis.chart(caption, PLOT_HEIGHT, [area(2, "reserved"), area(1, "allocated")])
