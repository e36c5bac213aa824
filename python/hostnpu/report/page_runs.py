"""The middle of the page: what each process of each run did."""

from hostnpu.report import charts, text
from hostnpu.report.markup import Markup, folded, table, tag
from hostnpu.report.model import Record, Report, Run, sort_of

SHOWN_OPERATORS = 30
OPEN_PROCESSES = 2


def comparison(report: Report) -> str:
    if len(report["runs"]) < 2:
        return ""
    heading, *rows = text.comparison(report["runs"])
    linked = ((tag("a", row[0], href=f"#run{index}"), *row[1:]) for index, row in enumerate(rows))
    return table("chips", heading, linked)


def runs(report: Report) -> Markup:
    return tag("div", *(_run(index, run) for index, run in enumerate(report["runs"])))


def _run(index: int, run: Run) -> Markup:
    processes = [_process(run, record) for record in run["processes"]]
    if rest := processes[OPEN_PROCESSES:]:
        processes[OPEN_PROCESSES:] = [folded(f"{len(rest):,} more", *rest)]
    heading = tag("h2", f"{text.title(run)}: {text.outcome(run)}", id=f"run{index}")
    parting = tag("p", ": ".join(map(str.strip, text.parting(run)))) if "parting" in run else ""
    return tag("section", heading, parting, *(processes or [tag("p", "No device was used.")]))


def _process(run: Run, record: Record) -> Markup:
    axis = charts.TimeAxis(record)
    name = text.process_name(run, record)
    facts = [f"findings: {text.tally(record['findings'])}", *text.facts(run, record)]
    parts = [tag("h3", name) if name else "", tag("ul", *(tag("li", fact) for fact in facts))]
    steps = ["step"] if axis.steps else []
    if record["streams"]:
        sorts = sorted({sort_of(operator) for operator in record["operators"]})
        parts += [_chart_heading("Timeline", *sorts, *steps), *charts.timeline(record, axis)]
    if record["memory"]:
        heading = _chart_heading("Memory", "allocated", "reserved", "peak", *steps)
        parts += [heading, *charts.memory(record, axis)]
    if record["operators"]:
        parts.append(folded("The operators that were launched most often", _operators(record)))
    return tag("section", *parts)


def _chart_heading(title: str, *keys: str) -> Markup:
    def key(name: str) -> Markup:
        sign = "|" if name in ("step", "peak") else "\N{BLACK SQUARE}"
        return tag("small", tag("span", f"{sign} ", class_=name), name)

    return tag("h4", title, *map(key, keys))


def _operators(record: Record) -> Markup:
    most = sorted(record["operators"], key=lambda op: (-op["launches"], op["name"]))
    rows = ((op["name"], sort_of(op), f"{op['launches']:,}") for op in most[:SHOWN_OPERATORS])
    return table("operators", ("operator", "ran as", "launches"), rows)
