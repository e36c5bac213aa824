"""The answer of a dry run in words, for the summary and the page."""

from collections.abc import Iterator

from hostnpu._text import size
from hostnpu.report.model import Fit, Origin, Record, Run, Tensors, Traffic, fits_of
from hostnpu.report.places import in_package

SHOWN_TENSORS = 5
CAVEAT = "No large tensor was computed. Workspace sizes are hostnpu's, so leave a margin."


def tightest(run: Run) -> Fit | None:
    return max(
        fits_of(run),
        key=lambda fit: (not fit["fits"], fit["needed"] - fit["offered"]),
        default=None,
    )


def verdict(fit: Fit, finished: bool) -> str:
    needed, offered = fit["needed"], fit["offered"]
    if fit["fits"]:
        spare = f"{size(needed)} of {size(offered)} reserved, {size(offered - needed)} to spare"
        return f"It fits: {spare}" if finished else f"It fitted until it failed: {spare}"
    if needed <= offered:
        return f"It does not fit in {size(offered)}. Without --strict, the run says what it needs"
    excess = size(needed - offered)
    return f"It does not fit: it needs {size(needed)}, {excess} more than {size(offered)}"


def use_name(use: str) -> str:
    return use.replace("optimizer_", "optimiser ")


def uses(fit: Fit) -> list[tuple[str, int]]:
    return [(use_name(use), total) for use, total in fit["uses"].items()]


def origin(made: Origin) -> str:
    parts = [f"{made['file']}:{made['line']}"] if made["file"] else ["(no source line)"]
    if library := made.get("library"):
        parts.append(f"via {in_package(library['file'] or '')}:{library['line']}")
    return " ".join(parts + [f"in {made['node']}"] * bool(made["node"]))


def amount(tensors: Tensors) -> str:
    return f"{tensors['count']:,} x {size(tensors['bytes'])}"


def collective(traffic: Traffic) -> tuple[str, str, str, str]:
    """Its name, calls, bytes and largest call."""
    name = traffic["name"].removeprefix("hccl::")
    return name, f"{traffic['calls']:,}", size(traffic["bytes"]), size(traffic["largest"])


def lines(run: Run, record: Record) -> Iterator[str]:
    for fit in record.get("fits", ()):
        yield f"npu:{fit['device']}: {verdict(fit, not run['status'])}"
        yield f"  at the peak: {size(fit['allocated'])} allocated, {size(fit['reserved'])} reserved"
        yield f"    {origin(fit['origin'])}: {fit['origin']['source']}".removesuffix(": ")
        yield from (f"    {size(total):>10}  {use}" for use, total in uses(fit))
        yield "  largest tensors at the peak:"
        for tensors in fit["largest"][:SHOWN_TENSORS]:
            yield f"    {amount(tensors)}, {use_name(tensors['use'])}, from {origin(tensors)}"
    for traffic in record.get("collectives", ()):
        yield "{0}: {2} in {1} call(s), at most {3} in one".format(*collective(traffic))
