"""Walks facts.tsv: what the vendor's adapter, pages and manual, and users say of a card.

A fact is known by its operator, subject and verdict. Each has a probe, or a reason why we do not
follow it. NOTICE credits the sources.
"""

import contextlib
import csv
import dataclasses
import warnings
from pathlib import Path

import pytest
import torch
from card_probes import AUTOCAST_CALLS, DTYPE_CALLS, PROBES, pointwise_arguments

import hostnpu
from support.rules import CHIPS

DTYPES = {
    "b": torch.bool,
    "u8": torch.uint8,
    "i8": torch.int8,
    "i16": torch.int16,
    "i32": torch.int32,
    "i64": torch.int64,
    "f16": torch.float16,
    "bf16": torch.bfloat16,
    "f32": torch.float32,
    "f64": torch.float64,
    "c64": torch.cfloat,
    "c128": torch.cdouble,
}

NOT_FOLLOWED = {
    "cumsum dtype accepts_only": "PyTorch casts bool to int64 first, so only the rest is walked",
    "nll_loss value differs": "a card's wrong value is unknown, so a target out of range raises",
    "unique value differs": "a card may keep +0 and -0, and may not. We keep one",
    "max_pool2d_with_indices value unsupported": "what a card gives for NaN or -inf is unknown",
}
# These need several ranks. distributed/checks_card.py has them.
COLLECTIVES = "all_reduce all_reduce_coalesced reduce reduce_scatter all_gather broadcast"
COLLECTIVES = {*COLLECTIVES.split(), "scatter", "send", "recv", "Work.wait"}


@dataclasses.dataclass(frozen=True)
class Fact:
    operator: str
    subject: str
    verdict: str
    chips: tuple
    dtypes: tuple

    @property
    def key(self):
        return f"{self.operator} {self.subject} {self.verdict}"

    def __str__(self):
        return f"{self.key} on {' '.join(self.chips)}"


def read_facts():
    with Path(__file__).with_name("facts.tsv").open() as file:
        return [
            Fact(
                operator,
                row["subject"],
                row["verdict"],
                CHIPS if row["chips"] == "all" else tuple(row["chips"].split()),
                tuple(row["dtypes"].split()),
            )
            for row in csv.DictReader(file, delimiter="\t")
            for operator in row["operators"].split()
            if operator not in COLLECTIVES and (operator, row["subject"]) != ("gather", "shape")
        ]


FACTS = read_facts()


def accepted_dtypes(call):
    accepted = set()
    for name, dtype in DTYPES.items():
        with contextlib.suppress(RuntimeError):
            call(lambda *shape, dtype=dtype: torch.ones(shape, dtype=dtype).npu())
            accepted.add(name)
    return accepted


def check_dtypes(fact):
    expected = set(fact.dtypes) & set(DTYPES) | ({"b"} if fact.operator == "cumsum" else set())
    assert accepted_dtypes(DTYPE_CALLS[fact.operator]) == expected


def check_layout(fact):
    name, _, overload = fact.operator.partition(".")
    operator = getattr(getattr(torch.ops.aten, name), overload or "default")
    arguments, options = pointwise_arguments(operator)
    result = operator(*arguments, **options)
    assert result is True if name == "equal" else result.is_contiguous()


def check_autocast(fact):
    for dtype in (torch.float16, torch.float32):
        with torch.autocast("npu", torch.float16):
            assert AUTOCAST_CALLS[fact.operator](dtype).dtype == dtype


def check(fact):
    if fact.verdict == "accepts_only":
        return check_dtypes(fact)
    if general := {"layout": check_layout, "autocast": check_autocast}.get(fact.subject):
        return general(fact)
    hostnpu.clear_findings()
    probe = PROBES[fact.key]
    if fact.verdict == "cpu_fallback":
        probe()
        assert "fallback" in {finding.kind for finding in hostnpu.findings()}
    elif fact.verdict in ("refused", "unsupported") and isinstance(probe, tuple):
        *refused, nearest_accepted = probe
        nearest_accepted()
        for call in refused:
            with pytest.raises(RuntimeError, match="Ascend"):
                call()
    else:
        assert probe()


def walk(chip):
    warnings.simplefilter("ignore")
    failures = {}
    for fact in FACTS:
        if chip in fact.chips and is_walked(fact):
            try:
                check(fact)
            except (Exception, pytest.fail.Exception) as error:
                failures[fact] = f"{type(error).__name__}: {error}"
    return {str(fact): text for fact, text in failures.items()}


def is_walked(fact):
    return fact.key not in NOT_FOLLOWED or fact.verdict == "accepts_only"
