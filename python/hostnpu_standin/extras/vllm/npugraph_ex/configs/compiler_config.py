"""Options of the vendor's compiler. They tune a card, and change no result."""

from typing import Any


class CompilerConfig:
    def __init__(self) -> None:
        self.options: dict[str, Any] = {}


def _process_kwargs_options(config: CompilerConfig, options: dict[str, Any]) -> None:
    config.options |= options
