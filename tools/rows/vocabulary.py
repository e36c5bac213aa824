"""The names that a row may use. Each is read from the C++ file that defines it."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from .model import RowError


@dataclass(frozen=True)
class Vocabulary:
    chips: list[str]
    """In the order of the chip table."""
    dtype_sets: list[str]
    formats: list[str]
    formulas: list[str]

    @classmethod
    def of(cls, csrc: Path) -> "Vocabulary":
        def find(pattern: str, files: str) -> list[str]:
            texts = (file.read_text() for file in sorted(csrc.glob(files)))
            return [name for text in texts for name in re.findall(pattern, text)]

        return cls(
            chips=find(r'\.name = "(\w+)"', "runtime/chip.cpp"),
            dtype_sets=find(r"inline constexpr DTypeSet k(\w+)", "base/dtype.h"),
            formats=find(r"\n  (\w+) = \d+,", "base/format.h"),
            formulas=find(r'const Define k\w+\(\s*"(\w+)"', "kernels/loops/*.cpp"),
        )

    def dtypes(self, text: str) -> str:
        """The C++ expression for names joined by `|` or `-`, which apply from left to right."""
        first, *rest = (word.strip() for word in re.split(r"([|-])", text))
        expression = f"dtypes::k{known('set of dtypes', first, self.dtype_sets)}"
        for sign, name in zip(rest[::2], rest[1::2], strict=True):
            expression = f"({expression} {sign} {self.dtypes(name)})"
        return expression


def known(what: str, name: str, names: Collection[str]) -> str:
    if name not in names:
        raise RowError(f"unknown {what} {name!r}; accepted: {', '.join(names) or 'none'}")
    return name
