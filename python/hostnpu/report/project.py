"""The table [tool.hostnpu] of pyproject.toml, which `hostnpu run` and pytest share."""

import re
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from hostnpu._findings import KINDS, checked_kinds
from hostnpu.report.reading import check_keys, read_text

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

# The keys of an excuse that narrow it, and how HOSTNPU_EXCUSE writes each.
_SELECTORS = {"package": "package=", "place": "place=", "message": ""}


class Project(NamedTuple):
    fail_on: frozenset[str] = frozenset()
    excuses: Sequence[str] = ()
    """As HOSTNPU_EXCUSE takes them."""
    baseline: Path | None = None


def find(start: Path) -> Project:
    """From the nearest pyproject.toml that has the table, in this folder or above it."""
    for file in filter(Path.is_file, (each / "pyproject.toml" for each in (start, *start.parents))):
        try:
            text = read_text(file)
            # The faults of a file that does not concern us are for other tools to name.
            tools = tomllib.loads(text).get("tool", {}) if "hostnpu" in text.lower() else {}
            for name in tools:
                if name.lower() == "hostnpu":
                    return _project(tools[name], file.parent)
        except ValueError as error:
            raise ValueError(f"{file}: {error}") from None
    return Project()


def _project(table: Any, folder: Path) -> Project:
    if isinstance(table, dict) and "fail_on" in table and "fail-on" not in table:
        table["fail-on"] = table.pop("fail_on")
    check_keys("[tool.hostnpu]", table, ("fail-on", "excuse", "baseline"))
    baseline = table.get("baseline")
    return Project(
        fail_on=frozenset(_kinds("fail-on", table.get("fail-on", []))),
        excuses=[text for each in _as_list(table.get("excuse", [])) for text in _excuses(each)],
        baseline=None if baseline is None else folder / _path("baseline", baseline).expanduser(),
    )


def _as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _text(key: str, value: Any) -> str:
    if not isinstance(value, str) or not value.strip():
        raise ValueError(f"{key} has {value!r}, but takes a string that is not empty")
    return value.strip()


def _path(key: str, value: Any) -> Path:
    return Path(_text(key, value).replace("\\", "/"))


def _kinds(key: str, value: Any) -> set[str]:
    texts = (_text(key, each).replace(",", " ") for each in _as_list(value))
    return checked_kinds(key, (name for text in texts for name in text.split()))


def _excuses(excuse: Any) -> Iterator[str]:
    if isinstance(excuse, str):
        kind, colon, part = excuse.partition(":")
        excuse = {"kind": kind, "message": part} if colon else {"kind": kind}
    check_keys("an excuse", excuse, ("kind", *_SELECTORS, "reason"))
    selectors = [key for key in _SELECTORS if key in excuse]
    if len(selectors) > 1 or not (selectors or "kind" in excuse):
        raise ValueError(
            f"the excuse {excuse} must have a kind, or one of {', '.join(_SELECTORS)}, or both"
        )
    suffix = "".join(f":{_SELECTORS[key]}{_selector(key, excuse[key])}" for key in selectors)
    for kind in sorted(_kinds("the kind of an excuse", excuse.get("kind", list(KINDS)))):
        yield kind + suffix


def _selector(key: str, value: Any) -> str:
    text = _text(f"the {key} of an excuse", value)
    if re.search("[,\n\0]", text):
        raise ValueError(f"the {key} {text!r} has a comma or a line break. Give a part without one")
    if key == "package" and not re.fullmatch(r"[\w.-]+", text):
        raise ValueError(f"the package {text!r} must be a name as it is imported, like deepspeed")
    if key == "place" and re.search(r"[*?]", text):
        raise ValueError(f"the place {text!r} takes no pattern. Give a folder, a file or file:line")
    return str(_path(key, text)) if key == "place" else text
