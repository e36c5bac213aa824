"""The report as one HTML file, with no script and nothing to fetch."""

import html
import math
import shlex
from collections.abc import Iterable, Sequence

from hostnpu.report import text
from hostnpu.report.model import Memory, Record, Report, Run

STYLE = """
:root { color-scheme: light dark; --aclnn: #2f7dd1; --host: #e08a1e; --rule: #8884; }
body { font: 15px/1.45 system-ui, sans-serif; max-width: 62rem; margin: 2rem auto; padding: 1rem; }
h2 { margin-top: 2.2rem; border-bottom: 1px solid var(--rule); }
h4 { margin: 1.4rem 0 .4rem; }
table { border-collapse: collapse; width: 100%; }
th, td { text-align: left; vertical-align: top; padding: .3rem .9rem .3rem 0; }
tr { border-bottom: 1px solid var(--rule); }
code { font-size: 13px; overflow-wrap: anywhere; }
.place { opacity: .7; display: block; }
.kind { font-weight: 600; } .race, .chip { color: #d33; }
svg { width: 100%; } svg text { font-size: 12px; fill: currentColor; } line { stroke: var(--rule); }
.aclnn, .allocated { fill: var(--aclnn); color: var(--aclnn); }
.host { fill: var(--host); color: var(--host); }
.reserved { fill: #8885; color: #888; }
"""

# The two charts share their time axis.
WIDTH, LEFT, RIGHT = 1000, 130, 975
LANE, PLOT_HEIGHT, AXIS_HEIGHT = 24, 130, 22
SHOWN_OPERATORS = 15


class Markup(str):
    """HTML. Any other string is text, and is escaped wherever it is placed."""


def tag(name: str, *children: str, **attributes: object) -> Markup:
    settings = "".join(
        f' {key.rstrip("_").replace("_", "-")}="{html.escape(str(value))}"'
        for key, value in attributes.items()
    )
    body = "".join(c if isinstance(c, Markup) else html.escape(text.printable(c)) for c in children)
    return Markup(f"<{name}{settings}>{body}</{name}>")


def table(heading: Sequence[str], rows: Iterable[Sequence[str]]) -> Markup:
    body = (tag("tr", *(tag("td", cell) for cell in row)) for row in rows)
    return tag("table", tag("tr", *(tag("th", cell) for cell in heading)), *body)


def legend(*names: str) -> Markup:
    return tag("small", *(tag("span", f" \N{BLACK SQUARE} {name}", class_=name) for name in names))


class TimeAxis:
    def __init__(self, record: Record) -> None:
        """Ends with the last activity, not with the process."""
        ends = [stream["spans"][-1]["end"] for stream in record["streams"]]
        ends += [use["history"][-1][0] for use in record["memory"]]
        self.seconds = max([*ends, 1e-6])

    def x(self, seconds: float) -> float:
        return round(LEFT + (RIGHT - LEFT) * seconds / self.seconds, 1)

    def chart(self, label: str, height: int, shapes: Iterable[str]) -> Markup:
        power = 10 ** math.floor(math.log10(self.seconds / 8))
        step = next(power * k for k in (1, 2, 5, 10) if self.seconds / (power * k) <= 8)
        unit, scale = ("s", 1) if self.seconds >= 1 else ("ms", 1000)
        ticks = []
        for index in range(int(self.seconds / step) + 1):
            x, caption = self.x(index * step), f"{index * step * scale:g} {unit}"
            ticks.append(tag("line", x1=x, x2=x, y1=0, y2=height))
            ticks.append(tag("text", caption, x=x, y=height + 15, text_anchor="middle"))
        box = f"0 0 {WIDTH} {height + AXIS_HEIGHT}"
        return tag("svg", *ticks, *shapes, viewBox=box, role="img", aria_label=label)


def timeline(record: Record, axis: TimeAxis) -> Markup:
    shapes = []
    for lane, stream in enumerate(record["streams"]):
        y = lane * LANE
        shapes.append(tag("text", f"npu:{stream['device']} stream {stream['stream']}", y=y + 16))
        for span in stream["spans"]:
            x = axis.x(span["start"])
            width = max(round(axis.x(span["end"]) - x, 1), 1)
            others = f" and {span['launches'] - 1:,} more" if span["launches"] > 1 else ""
            tip = tag(
                "title", f"{span['name']}{others}: {(span['end'] - span['start']) * 1e3:.3g} ms"
            )
            shapes.append(
                tag("rect", tip, x=x, y=y + 3, width=width, height=LANE - 6, class_=span["route"])
            )
    return axis.chart("Launches by stream", LANE * len(record["streams"]), shapes)


def memory_plot(use: Memory, axis: TimeAxis) -> Markup:
    top = use["peak_reserved"]

    def area(column: int, name: str) -> Markup:
        steps = "".join(
            f"H{axis.x(sample[0])}V{PLOT_HEIGHT * (1 - sample[column] / top):.1f}"
            for sample in use["history"]
        )
        return tag("path", d=f"M{LEFT} {PLOT_HEIGHT}{steps}H{RIGHT}V{PLOT_HEIGHT}Z", class_=name)

    labels = [
        tag("text", caption, x=LEFT - 8, y=y, text_anchor="end")
        for caption, y in ((text.size(top), 11), ("0", PLOT_HEIGHT))
    ]
    name = tag("text", f"npu:{use['device']}", y=PLOT_HEIGHT / 2)
    shapes = [area(2, "reserved"), area(1, "allocated"), name, *labels]
    return axis.chart(f"Memory of npu:{use['device']}", PLOT_HEIGHT, shapes)


def findings_table(record: Record) -> Markup:
    rows = (
        (
            tag("span", finding["kind"], class_=f"kind {finding['kind']}"),
            tag(
                "div",
                tag("code", text.place(finding), class_="place"),
                tag("code", finding["source"]),
                tag("div", finding["message"]),
            ),
            f"{finding['count']:,}",
        )
        for finding in text.gravest_first(record["findings"])
    )
    return table(("kind", "where and what", "times"), rows)


def process_section(run: Run, record: Record) -> Markup:
    axis = TimeAxis(record)
    operators = (
        (op["name"], op["route"], f"{op['launches']:,}", f"{op['seconds'] * 1e3:,.1f}")
        for op in record["operators"][:SHOWN_OPERATORS]
    )
    named = len(run["processes"]) > 1 or record["rank"] is not None
    return tag(
        "section",
        tag("h3", text.process_name(record)) if named else "",
        tag("ul", *(tag("li", fact) for fact in text.facts(run, record))),
        tag("h4", f"Findings: {text.tally(record['findings'])}"),
        findings_table(record) if record["findings"] else "",
        tag("h4", "Timeline ", legend("aclnn", "host")),
        timeline(record, axis),
        tag("h4", "Device memory ", legend("allocated", "reserved")),
        *(memory_plot(use, axis) for use in record["memory"]),
        tag("h4", "Operators that took longest"),
        table(("operator", "route", "launches", "ms"), operators),
    )


def run_section(run: Run) -> Markup:
    processes = [process_section(run, record) for record in run["processes"]]
    heading = tag("h2", f"{text.title(run)}: {text.outcome(run)}")
    return tag("section", heading, *(processes or [tag("p", "No device was used.")]))


def render(report: Report) -> str:
    command = shlex.join(report["command"])
    heading, *rows = text.comparison(report["runs"])
    head = tag(
        "head",
        Markup('<meta charset="utf-8"><meta name="viewport" content="width=device-width">'),
        tag("title", f"hostnpu: {command}"),
        tag("style", Markup(STYLE)),
    )
    body = tag(
        "body",
        tag("h1", "hostnpu report"),
        tag("p", tag("code", command)),
        tag("p", "Behaviour is simulated, not timing: the times are this machine's, not a card's."),
        table(heading, rows) if len(rows) > 1 else "",
        *map(run_section, report["runs"]),
    )
    return f"<!doctype html>\n{tag('html', head, body, lang='en')}\n"
