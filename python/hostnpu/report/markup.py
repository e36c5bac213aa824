"""Builds HTML in which every plain string is text."""

import html
from collections.abc import Iterable, Sequence

from hostnpu._text import printable


class Markup(str):
    """HTML. Any other string is text, and is escaped wherever it is placed."""


def tag(name: str, *children: str, **attributes: object) -> Markup:
    """In the name of an attribute, `_` stands for `-`, and a last one is dropped."""
    settings = "".join(
        f' {key.rstrip("_").replace("_", "-")}="{html.escape(str(value))}"'
        for key, value in attributes.items()
    )
    body = "".join(c if isinstance(c, Markup) else html.escape(printable(c)) for c in children)
    return Markup(f"<{name}{settings}>{body}</{name}>")


def table(class_: str, heading: Sequence[str], rows: Iterable[Sequence[str]]) -> Markup:
    """A table that is too wide scrolls by itself, and leaves the page's width alone."""
    body = (tag("tr", *(tag("td", cell) for cell in row)) for row in rows)
    whole = tag("table", tag("tr", *(tag("th", cell) for cell in heading)), *body, class_=class_)
    return tag("div", whole, class_="scroll")


def folded(summary: str, *children: str) -> Markup:
    return tag("details", tag("summary", summary), *children)
