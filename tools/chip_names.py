"""Checks that no code names a chip, outside the chip table and the operators' rows.

Code asks for a named field of the table instead, so that a new chip is one more entry there.
"""

import io
import re
import tokenize
from collections.abc import Iterable, Iterator
from pathlib import Path

from tools.rows.vocabulary import Vocabulary

CHIP_TABLE = ("chip.cpp", "chip.h")
_C_COMMENT_OR_STRING = re.compile(r'//[^\n]*|/\*.*?\*/|"(?:\\.|[^"\\\n])*"', re.DOTALL)


def violations(csrc: Path, files: Iterable[Path]) -> Iterator[str]:
    families = "|".join(Vocabulary.of(csrc).chips)
    # A name that is all digits counts only in a string, where it is no number.
    pattern = re.compile(rf"(?i:Ascend\d\w*)|Family::\w+|(?<![\w.])(?i:{families}|910B)(?![\w.])")
    for file in files:
        if file.parent == csrc / "runtime" and file.name in CHIP_TABLE:
            continue
        text = file.read_text()
        parts = _python_parts(text) if file.suffix in (".py", ".pyi") else _c_parts(text)
        for line, part, is_string in parts:
            for name in pattern.findall(part):
                if is_string or not name.isdigit():
                    yield f"{file}:{line}: names the chip {name}; use a field of the chip table"


def _c_parts(text: str) -> Iterator[tuple[int, str, bool]]:
    def blank(match: re.Match[str]) -> str:
        return match[0] if match[0].startswith('"') else "\n" * match[0].count("\n")

    for number, line in enumerate(_C_COMMENT_OR_STRING.sub(blank, text).splitlines(), 1):
        for index, part in enumerate(line.split('"')):
            yield number, part, index % 2 == 1


def _python_parts(text: str) -> Iterator[tuple[int, str, bool]]:
    for token in tokenize.generate_tokens(io.StringIO(text).readline):
        if token.type != tokenize.COMMENT and not token.string.startswith('"""'):
            yield token.start[0], token.string, token.type != tokenize.NUMBER
