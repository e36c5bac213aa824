"""The section of the page that answers a dry run."""

from hostnpu._text import size
from hostnpu.report import fit as words
from hostnpu.report import text
from hostnpu.report.markup import Markup, table, tag
from hostnpu.report.model import Fit, Origin, Report, Run


def answer(report: Report) -> str:
    """Of the device that has the least to spare, in each run."""
    parts = [_peak(run, fit) for run in report["runs"] if (fit := words.tightest(run))]
    return tag("div", *parts) if parts else ""


def _peak(run: Run, fit: Fit) -> Markup:
    record = next(each for each in run["processes"] if fit in each.get("fits", ()))
    whose = ", ".join(filter(None, [text.process_name(run, record), f"npu:{fit['device']}"]))
    shares = (
        (use, size(total), tag("meter", value=total, max=fit["allocated"]))
        for use, total in words.uses(fit)
    )
    largest = (
        (words.amount(each), words.use_name(each["use"]), _made_at(each)) for each in fit["largest"]
    )
    traffic = list(map(words.collective, record.get("collectives", ())))
    return tag(
        "section",
        tag("h2", f"The peak on {text.title(run)}, {whose}"),
        tag("p", f"{words.verdict(fit, not run['status'])}."),
        tag(
            "p",
            f"{size(fit['allocated'])} were allocated and {size(fit['reserved'])} reserved at ",
            _made_at(fit["origin"]),
        ),
        table("uses", ("use", "size", "share"), shares),
        tag("h3", "The largest tensors then"),
        table("tensors", ("tensors", "use", "made at"), largest),
        tag("h3", "Collectives") if traffic else "",
        table("traffic", ("collective", "calls", "in all", "largest"), traffic) if traffic else "",
    )


def _made_at(made: Origin) -> Markup:
    source = (made.get("library") or made)["source"]
    return tag(
        "span",
        tag("code", words.origin(made)),
        tag("code", source, class_="source") if source else "",
    )
