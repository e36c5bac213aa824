"""Takes the values out of one TOML table, and refuses what is left or of the wrong type."""

import re
from collections.abc import Callable, Collection
from typing import Any, TypeVar

from .model import Parameter, Range, RowError
from .vocabulary import known

T = TypeVar("T")


class Fields:
    def __init__(self, what: str, table: object, keys: Collection[str]) -> None:
        self._table: dict[str, Any] = _typed(what, table, dict)
        for key in self._table:
            known("key", key, keys)

    def __contains__(self, key: str) -> bool:
        return key in self._table

    def get(self, key: str, default: T) -> T:
        return _typed(key, self._table.get(key, default), type(default))

    def text(self, key: str) -> str:
        if not self.get(key, ""):
            raise RowError(f"the key {key!r} is missing")
        return self._table[key]

    def texts(self, key: str) -> tuple[str, ...]:
        items = self.get(key, list[object]())
        return tuple(_typed(f"an entry of {key}", item, str) for item in items)

    def by_parameter(
        self,
        key: str,
        parameters: Collection[Parameter],
        suits: Callable[[Parameter], bool],
        in_star: Callable[[Parameter], bool] = lambda _: True,
    ) -> dict[str, Any]:
        """A table by parameter, where "*" stands for the rest. A lone value is that of "*"."""
        given = self._table.get(key, {})
        table = dict(given) if isinstance(given, dict) else {"*": given}
        rest = table.pop("*", None)
        suitable = [each for each in parameters if suits(each)]
        for name in table:
            known(f"parameter in {key}:", name, [each.name for each in suitable])
        others = {each.name: rest for each in suitable if rest is not None and in_star(each)}
        return others | table


def as_text(value: object) -> str:
    return _typed("a value", value, str)


def as_range(value: object) -> Range:
    match = re.fullmatch(r"(-?\d+)(?:\.\.(-?\d+))?", str(value))
    if not match or int(match[1]) > int(match[2] or match[1]):
        raise RowError(f'{value!r} is neither a number nor a range such as "1..4"')
    return int(match[1]), int(match[2] or match[1])


def _typed(what: str, value: object, expected: type[T]) -> T:
    if not isinstance(value, expected):
        raise RowError(f"{what} is {value!r}, but must be a {expected.__name__}")
    return value
