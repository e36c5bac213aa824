"""The manual's table of limits against the constants behind it."""

import math
import re
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
LIMITS = ROOT / "csrc/runtime/limits.h"
# These two are in layers that may not include limits.h.
ELSEWHERE = {"kMaxRank": "csrc/base/dims.h", "kMaxLines": "csrc/python/observer/source_lines.cpp"}


def constants(path):
    """Each is a product of numbers and earlier constants, or a power of two."""
    values = {}
    for name, text in re.findall(r"constexpr \w+ (kMax\w+|k\wiB) = ([^;]+);", path.read_text()):
        if power := re.search(r"<< (\d+)", text):
            values[name] = 2 ** int(power[1])
        else:
            factors = text.replace("'", "").split(" * ")
            values[name] = math.prod(values.get(factor) or int(factor) for factor in factors)
    return values


def figure(text):
    text = text.removeprefix("Below ").replace(",", "").replace("1 TiB", "2^40")
    base, _, power = text.partition("^")
    return int(base) ** int(power or 1)


def test_the_manual_states_every_limit_as_it_is():
    section = (ROOT / "docs/settings.md").read_text().partition("## Limits")[2]
    rows = re.findall(r"^\| [^|]+ \| ([^|]+) \| [^|]+ \| `(k\w+)` \|$", section, re.MULTILINE)
    actual = {name: value for name, value in constants(LIMITS).items() if name.startswith("kMax")}
    actual |= {name: constants(ROOT / path)[name] for name, path in ELSEWHERE.items()}
    assert {name: figure(text) for text, name in rows} == actual
