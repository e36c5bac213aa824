"""Names that exist, as on a card, so that programs can import or patch them, but that raise."""

from collections.abc import Callable
from typing import NoReturn


def lacking(name: str, reason: str) -> Callable[..., NoReturn]:
    """The manual lists each such function with its `reason`."""

    def refuse(*arguments: object, **keywords: object) -> NoReturn:
        raise NotImplementedError(f"hostnpu does not implement {name}: {reason}")

    refuse.__name__ = refuse.__qualname__ = name
    refuse.__dict__["_why_lacking"] = reason
    return refuse


def all_lacking(by_reason: dict[str, str]) -> dict[str, Callable[..., NoReturn]]:
    """`by_reason` has names that are separated by spaces."""
    return {
        name: lacking(name, reason) for reason, names in by_reason.items() for name in names.split()
    }
