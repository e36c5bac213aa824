"""The report as one HTML file, with no script and nothing to fetch."""

import shlex
from collections.abc import Callable

from hostnpu.report import glossary, page_advice, page_fit, page_runs
from hostnpu.report.markup import Markup, tag
from hostnpu.report.model import Report, is_dry
from hostnpu.report.page_style import STYLE

META = Markup(
    '<meta charset="utf-8"><meta name="viewport" content="width=device-width">'
    '<meta http-equiv="Content-Security-Policy"'
    " content=\"default-src 'none'; style-src 'unsafe-inline'\">"
)


def _command(report: Report) -> Markup:
    kind = "dry run" if is_dry(report) else "report"
    return tag("p", f"hostnpu {kind} of ", tag("code", shlex.join(report["command"])))


def _words(_report: Report) -> Markup:
    words = {**glossary.KINDS, **glossary.WORDS}
    return tag(
        "section",
        tag("h2", "The words on this page"),
        tag("p", "Behaviour is simulated, not timing: the times are this machine's, not a card's."),
        tag("dl", *(part for w in words for part in (tag("dt", w), tag("dd", words[w])))),
    )


# From the top down. One that has nothing to say gives "".
SECTIONS: tuple[Callable[[Report], str], ...] = (
    _command,
    page_advice.headline,
    page_runs.comparison,
    page_fit.answer,
    page_advice.changes,
    page_advice.waits,
    page_runs.runs,
    _words,
)


def render(report: Report) -> str:
    title = tag("title", f"hostnpu{' dry run' * is_dry(report)}: {shlex.join(report['command'])}")
    head = tag("head", META, title, tag("style", Markup(STYLE)))
    body = tag("body", *(section(report) for section in SECTIONS))
    return f"<!doctype html>\n{tag('html', head, body, lang='en')}\n"
