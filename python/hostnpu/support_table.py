"""What each operator takes on each family of chips: the very data that its checks use."""

import ctypes
import functools
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import Any

from hostnpu import _sdk

DTypes = tuple[str, ...]

HOST_ROUTE_NOTE = (
    "The dtypes listed are native: they run hostnpu's own kernel. Where other dtypes are refused, "
    "the list is the vendor's, for all the tensors. Elsewhere it is our kernel's, for the first "
    "tensor: the chip's other dtypes take the host route, which needs PyTorch in the process."
)


def _span(first: str, last: str) -> DTypes:
    names = tuple(_sdk.DTYPE_NAMES.values())
    return names[names.index(first) : names.index(last) + 1]


# Abbreviations for tables, largest first where they overlap.
GROUPS = {
    "BASE": _span("BOOL", "COMPLEX128"),
    "INTEGERS": _span("INT8", "INT64"),
    "WIDE": _span("UINT16", "UINT64"),
    "LOW": _span("COMPLEX32", "INT4"),
}


@dataclass(frozen=True)
class Parameter:
    name: str
    type: str
    reads: bool
    writes: bool
    optional: bool
    ranks: tuple[int, int] | None
    """The least and the most, for tensors."""
    dtypes: dict[str, DTypes]
    """By family of chips. Empty for a parameter that has no dtype."""
    contiguous: DTypes
    """The dtypes in which it must be contiguous."""


@dataclass(frozen=True)
class Operator:
    name: str
    family: str
    """Its topic, such as "arithmetic"."""
    header: str
    summary: str
    assumed: str
    formats: str
    documented: bool
    """Whether the dtypes are the vendor's, and not just those that our kernel has."""
    chips: tuple[str, ...]
    """The families that have it."""
    parameters: tuple[Parameter, ...]
    implemented: bool = True
    """By a kernel of hostnpu's own."""
    sources: tuple[str, ...] = ()
    """Of what it says about the chips."""
    host: str = ""
    """The program that the host route runs for a call that no kernel serves."""
    exported: bool = True
    """False if it does not work and the vendor's adapter has another way without it."""

    @property
    def route(self) -> str:
        """As in a trace, "aclnn" or "host"; or "none" if it is not implemented."""
        return "aclnn" if self.implemented else "host" if self.host else "none"

    @property
    def other_dtypes(self) -> str:
        """What PyTorch does with a dtype that is not listed."""
        return "refused" if self.documented else "host route"

    def dtypes(self, chip: str) -> DTypes:
        """Of all its tensors if documented, and else of the first: the rest may be indices."""
        tensors = [each.dtypes.get(chip, ()) for each in self.parameters if each.ranks]
        taken = set().union(*(tensors if self.documented else tensors[:1]))
        return tuple(name for name in _sdk.DTYPE_NAMES.values() if name in taken)


@dataclass(frozen=True)
class ExactRange:
    chips: tuple[str, ...]
    sources: DTypes
    targets: DTypes
    lowest: float
    highest: float


class _CParameter(ctypes.Structure):
    _fields_ = (
        *((name, ctypes.c_char_p) for name in ("name", "type")),
        *((name, ctypes.c_bool) for name in ("reads", "writes", "optional")),
        *((name, ctypes.c_uint64) for name in ("dtypes", "contiguous")),
        *((name, ctypes.c_int32) for name in ("min_rank", "max_rank")),
    )


_TEXTS = ("name", "family", "header", "summary", "assumed", "formats")


class _COperator(ctypes.Structure):
    _fields_ = (
        *((name, ctypes.c_char_p) for name in (*_TEXTS, "chips")),
        *((name, ctypes.c_bool) for name in ("exists", "documented")),
        ("count", ctypes.c_size_t),
        ("parameters", ctypes.POINTER(_CParameter)),
        ("kinds", ctypes.c_void_p),
        ("implemented", ctypes.c_bool),
        *((name, ctypes.c_char_p) for name in ("aten", "sources")),
        ("refusal_count", ctypes.c_size_t),
        ("refusals", ctypes.c_void_p),
        ("host", ctypes.c_char_p),
        ("exported", ctypes.c_bool),
    )


def _visit(function: str, *types: Any) -> list[tuple[Any, ...]]:
    calls: list[tuple[Any, ...]] = []
    visitor = ctypes.CFUNCTYPE(None, *types, ctypes.c_void_p)(lambda *got: calls.append(got[:-1]))
    _sdk.call(function, visitor, None)
    return calls


@functools.cache
def _rows() -> list[tuple[_COperator, list[_CParameter]]]:
    rows = []

    @ctypes.CFUNCTYPE(None, ctypes.POINTER(_COperator), ctypes.c_void_p)
    def keep(pointer: Any, _context: int) -> None:
        row = _COperator.from_buffer_copy(pointer.contents)
        rows.append((row, list(map(_CParameter.from_buffer_copy, row.parameters[: row.count]))))

    _sdk.call("hostnpuVisitOperators", keep, None)
    return rows


def chips() -> tuple[str, ...]:
    """The short names of the families."""
    return tuple(dict.fromkeys(row.chips.decode() for row, _ in _rows()))


def _parameter(by_chip: dict[str, _CParameter]) -> Parameter:
    first = next(iter(by_chip.values()))
    contiguous = functools.reduce(int.__or__, (each.contiguous for each in by_chip.values()))
    return Parameter(
        name=first.name.decode(),
        type=first.type.decode(),
        reads=first.reads,
        writes=first.writes,
        optional=first.optional,
        ranks=(first.min_rank, first.max_rank) if b"aclTensor" in first.type else None,
        dtypes={chip: _sdk.dtypes_in(each.dtypes) for chip, each in by_chip.items() if each.dtypes},
        contiguous=_sdk.dtypes_in(contiguous),
    )


def operators() -> list[Operator]:
    """By topic, and within one in the order of the rows."""
    described = {row.name: row for row, _ in _rows()}
    found: dict[bytes, dict[str, list[_CParameter]]] = {name: {} for name in described}
    sources: dict[bytes, set[str]] = {name: set() for name in described}
    for row, parameters in _rows():
        sources[row.name].update(filter(None, row.sources.decode().split("; ")))
        if row.exists:
            found[row.name][row.chips.decode()] = parameters
    return [
        Operator(
            **{text: getattr(row, text).decode() for text in _TEXTS},
            documented=row.documented,
            implemented=row.implemented,
            host=row.host.decode(),
            exported=row.exported,
            sources=tuple(sorted(sources[name])),
            chips=tuple(found[name]),
            parameters=tuple(
                _parameter({chip: parameters[index] for chip, parameters in found[name].items()})
                for index in range(row.count)
            ),
        )
        for name, row in described.items()
    ]


def cast_paths() -> list[tuple[DTypes, DTypes]]:
    """The only conversions that Cast does with a low-precision type on either side."""
    masks = _visit("hostnpuVisitCastPaths", ctypes.c_uint64, ctypes.c_uint64)
    return [(_sdk.dtypes_in(source), _sdk.dtypes_in(target)) for source, target in masks]


def exact_ranges() -> list[ExactRange]:
    """The conversions that the vendor guarantees only between two bounds, both included."""
    types = (ctypes.c_char_p, ctypes.c_uint64, ctypes.c_uint64, ctypes.c_double, ctypes.c_double)
    ranges: dict[tuple[int, int, float, float], list[str]] = {}
    for chip, source, target, lowest, highest in _visit("hostnpuVisitExactRanges", *types):
        ranges.setdefault((source, target, lowest, highest), []).append(chip.decode())
    return [
        ExactRange(tuple(names), _sdk.dtypes_in(source), _sdk.dtypes_in(target), lowest, highest)
        for (source, target, lowest, highest), names in ranges.items()
    ]


def abbreviate(dtypes: Collection[str]) -> str:
    """Lists the dtypes, with the names of `GROUPS` for those that are there in full."""
    labels = {dtype: dtype for dtype in dtypes}
    for group, members in GROUPS.items():
        if all(labels.get(member) == member for member in members):
            labels.update(dict.fromkeys(members, group))
    return ", ".join(dict.fromkeys(labels.values()))


def by_chips(pairs: Iterable[tuple[str, DTypes]]) -> dict[str, DTypes]:
    """Joins the names of the chips that have the same dtypes."""
    sharing: dict[DTypes, list[str]] = {}
    for chip, dtypes in pairs:
        sharing.setdefault(dtypes, []).append(chip)
    return {", ".join(names): dtypes for dtypes, names in sharing.items()}
