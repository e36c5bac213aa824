"""The report as one HTML file, with no script and nothing to fetch."""

import shlex

from hostnpu.report import charts, text
from hostnpu.report.markup import Markup, table, tag
from hostnpu.report.model import Finding, Record, Report, Run, gravest_first

STYLE = """
:root { color-scheme: light dark; --blue: #2f7dd1; --orange: #e08a1e; --rule: #8884; }
body { font: 15px/1.45 system-ui, sans-serif; max-width: 62rem; margin: 0 auto; padding: 1rem; }
body > p, li { overflow-wrap: anywhere; }
h2 { margin-top: 2.4rem; font-size: 1.3rem; border-bottom: 2px solid var(--rule); }
h4 { margin: 1.4rem 0 .4rem; } h4 small { font-weight: 400; margin-left: .6rem; }
ul { padding-left: 1.2rem; } code { font-size: 13px; }
summary { cursor: pointer; margin: .4rem 0; }

.scroll { overflow-x: auto; }
table { border-collapse: collapse; } tr { border-bottom: 1px solid var(--rule); }
th, td { text-align: left; padding: .25rem 1.2rem .25rem 0; white-space: nowrap; }
th:last-child, td:last-child { padding-right: 0; }
.operators :is(th, td):nth-child(n+3) { text-align: right; font-variant-numeric: tabular-nums; }
@media (max-width: 44rem) {
  th, td { font-size: 12px; padding-right: .4rem; white-space: normal; vertical-align: top; }
  .chips :is(th, td):last-child { display: none; }
  .operators td:first-child { overflow-wrap: anywhere; }
}

.findings { list-style: none; padding: 0; margin: 0; }
.findings li { border-left: 3px solid var(--kind, #888); margin: .7rem 0; padding-left: .7rem; }
.findings .race, .findings .chip { --kind: #d33; } .findings .precision { --kind: var(--orange); }
.findings b { color: var(--kind); margin-right: .4rem; }
.source { display: block; background: #8882; margin: .2rem 0; padding: .2rem .4rem; }

figure { margin: .4rem 0 0; } figcaption, svg text { font-size: 12px; fill: currentColor; }
svg { display: block; width: 100%; } figure svg { background: #8881; }
line, rect { vector-effect: non-scaling-stroke; } line { stroke: var(--rule); }
rect { stroke: currentColor; } rect, path { fill: currentColor; }
.aclnn, .allocated { color: var(--blue); } .host { color: var(--orange); }
.reserved { color: #8888; }
"""

META = Markup(
    '<meta charset="utf-8"><meta name="viewport" content="width=device-width">'
    '<meta http-equiv="Content-Security-Policy"'
    " content=\"default-src 'none'; style-src 'unsafe-inline'\">"
)
OPEN_FINDINGS = 10
SHOWN_OPERATORS = 10


def render(report: Report) -> str:
    command = shlex.join(report["command"])
    head = tag("head", META, tag("title", f"hostnpu: {command}"), tag("style", Markup(STYLE)))
    body = tag(
        "body",
        tag("h1", "hostnpu report"),
        tag("p", tag("code", command)),
        tag("p", "Behaviour is simulated, not timing: the times are this machine's, not a card's."),
        _comparison(report["runs"]) if len(report["runs"]) > 1 else "",
        *(_run_section(index, run) for index, run in enumerate(report["runs"])),
    )
    return f"<!doctype html>\n{tag('html', head, body, lang='en')}\n"


def _comparison(runs: list[Run]) -> Markup:
    heading, *rows = text.comparison(runs)
    linked = ((tag("a", row[0], href=f"#run{index}"), *row[1:]) for index, row in enumerate(rows))
    return table("chips", heading, linked)


def _run_section(index: int, run: Run) -> Markup:
    processes = [_process_section(run, record) for record in run["processes"]]
    heading = tag("h2", f"{text.title(run)}: {text.outcome(run)}", id=f"run{index}")
    parting = tag("p", ": ".join(map(str.strip, text.parting(run)))) if "parting" in run else ""
    return tag("section", heading, parting, *(processes or [tag("p", "No device was used.")]))


def _process_section(run: Run, record: Record) -> Markup:
    axis = charts.TimeAxis(record)
    name = text.process_name(run, record)
    parts = [
        tag("h3", name) if name else "",
        tag("ul", *(tag("li", fact) for fact in text.facts(run, record))),
        tag("h4", f"Findings: {text.tally(record['findings'])}"),
        *_findings(gravest_first(record["findings"])),
    ]
    if record["streams"]:
        parts += [_chart_heading("Timeline", "aclnn", "host"), *charts.timeline(record, axis)]
    if record["memory"]:
        parts += [_chart_heading("Memory", "allocated", "reserved"), *charts.memory(record, axis)]
    if record["operators"]:
        parts += [tag("h4", "Operators that took longest"), _operators(record)]
    return tag("section", *parts)


def _findings(findings: list[Finding]) -> list[Markup]:
    """A long list is folded, so that the charts stay within reach."""
    shown, folded = (
        tag("ul", *map(_finding, part), class_="findings")
        for part in (findings[:OPEN_FINDINGS], findings[OPEN_FINDINGS:])
    )
    if len(findings) <= OPEN_FINDINGS:
        return [shown]
    return [
        shown,
        tag("details", tag("summary", f"{len(findings) - OPEN_FINDINGS:,} more"), folded),
    ]


def _finding(finding: Finding) -> Markup:
    return tag(
        "li",
        tag("b", text.kind_and_count(finding)),
        " ",
        tag("code", text.place(finding)),
        tag("code", finding["source"], class_="source") if finding["source"] else "",
        tag("div", finding["message"]),
        class_=finding["kind"],
    )


def _chart_heading(title: str, *colours: str) -> Markup:
    keys = (tag("small", tag("span", "\N{BLACK SQUARE} ", class_=name), name) for name in colours)
    return tag("h4", title, *keys)


def _operators(record: Record) -> Markup:
    rows = (
        (op["name"], op["route"], f"{op['launches']:,}", f"{op['seconds'] * 1e3:,.2f}")
        for op in record["operators"][:SHOWN_OPERATORS]
    )
    return table("operators", ("operator", "route", "launches", "ms"), rows)
