"""python -m tools.rows CSRC OUTPUT"""

import sys
from pathlib import Path

from . import adapter
from .emit import generate, generate_call_rules
from .model import RowError
from .read import read_rows, row_files
from .vocabulary import Vocabulary


def main(csrc: Path, output: Path) -> None:
    vocabulary = Vocabulary.of(csrc)
    operators = read_rows(row_files(csrc), vocabulary)
    rules = adapter.table(csrc / "torch/rules/adapter.toml", operators, vocabulary)
    texts = generate(operators, vocabulary.chips) | generate_call_rules(rules)
    files = {output / path: text for path, text in texts.items()}
    for stale in [path for path in output.rglob("*") if path.is_file() and path not in files]:
        stale.unlink()
    for path, text in files.items():
        # A file that keeps its time is not compiled again.
        if not path.exists() or path.read_text() != text:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text)


if __name__ == "__main__":
    try:
        main(*map(Path, sys.argv[1:]))
    except RowError as error:
        sys.exit(str(error))
