"""The top of the page: what to change, merged over ranks and chips. Each function is a section."""

import os

from hostnpu.report import merging, text, verdict
from hostnpu.report.markup import Markup, folded, table, tag
from hostnpu.report.merging import Merged
from hostnpu.report.model import Line, Report, Wait

OPEN_FINDINGS = 10
SHOWN_WAITS = 10


def headline(report: Report) -> Markup:
    level, sentence, detail = verdict.of(report)
    return tag("section", tag("h1", sentence), tag("p", detail), class_=f"verdict {level}")


def changes(report: Report) -> str:
    merged = merging.findings(report["runs"])
    if not merged:
        return ""
    new = [each for each in merged if not each.finding.get("known")]
    known = [each for each in merged if each.finding.get("known")]
    first, rest = new[:OPEN_FINDINGS], new[OPEN_FINDINGS:]

    def listed(part: list[Merged]) -> Markup:
        return tag("ul", *(_finding(each, report) for each in part), class_="findings")

    return tag(
        "section",
        tag("h2", "What to change first" if new else "Known findings"),
        listed(first),
        folded(f"{len(rest):,} more", listed(rest)) if rest else "",
        folded(f"{len(known):,} in the baseline", listed(known)) if known else "",
    )


def _place(line: Line) -> str:
    return text.place(line).removeprefix(os.path.join(os.getcwd(), ""))


def _finding(merged: Merged, report: Report) -> Markup:
    finding, ranks, runs = merged
    scope = [f"rank{'s' * (len(ranks) > 1)} {', '.join(map(str, sorted(ranks)))}"] * bool(ranks)
    scope += map(text.title, runs) if len(report["runs"]) > 1 else ()
    library = finding.get("library")
    return tag(
        "li",
        tag("b", text.kind_and_count(finding)),
        " ",
        tag("code", _place(finding)),
        tag("small", " " + "; ".join(scope)) if scope else "",
        tag("code", finding["source"], class_="source") if finding["source"] else "",
        tag("code", f"{text.via(library)}: {library['source']}", class_="via") if library else "",
        tag("div", finding["message"]),
        class_=finding["kind"],
    )


def waits(report: Report) -> str:
    """Of one run, since the others repeat the program: the one that got furthest."""
    every = max(map(merging.waits, report["runs"]), key=text.total, default=[])
    if not every:
        return ""
    shown = every[:SHOWN_WAITS]
    lines = f"{len(every):,} line{'s' * (len(every) > 1)}"
    cut = f" These {len(shown)} wait most often." if len(every) > len(shown) else ""
    return tag(
        "section",
        tag("h2", "Where the host waits for the device"),
        tag("p", f"{text.total(every):,} in all processes, at {lines}.{cut}"),
        table("waits", ("waits", "line", "code"), map(_wait, shown)),
    )


def _wait(wait: Wait) -> tuple[str, ...]:
    library = wait.get("library")
    via = tag("code", text.via(library), class_="via") if library else ""
    place = tag("div", tag("code", _place(wait)), via)
    return f"{wait['count']:,}", place, tag("code", wait["source"])
