"""What the files that a user keeps have in common. Each problem is a ValueError."""

from collections.abc import Sequence
from pathlib import Path

MAX_FILE_BYTES = 64 * 2**20


def read_text(path: Path) -> str:
    try:
        if not path.is_file() or path.stat().st_size > MAX_FILE_BYTES:
            raise ValueError(f"it must be a file of at most {MAX_FILE_BYTES // 2**20} MiB")
        return path.read_text("utf-8-sig")
    except OSError as error:
        raise ValueError(f"it cannot be read: {error.strerror}") from None
    except UnicodeDecodeError as error:
        raise ValueError(f"it is not UTF-8, at byte {error.start}. Save it as UTF-8") from None


def check_keys(name: str, table: object, keys: Sequence[str], required: bool = False) -> None:
    if not isinstance(table, dict):
        raise ValueError(f"{name} must be a table with the keys {', '.join(keys)}")
    if unknown := table.keys() - keys:
        raise ValueError(f"{name} has the key {min(unknown)!r}, but accepts {', '.join(keys)}")
    if required and (missing := keys - table.keys()):
        raise ValueError(f"{name} lacks the key {min(missing)!r}")
