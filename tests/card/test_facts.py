"""Every fact of facts.tsv is followed, or has a reason why not."""

import contextlib
import functools

import pytest
import torch
import torch.nn.functional as F
from card_facts import FACTS, NOT_FOLLOWED, is_walked, walk
from card_probes import PROBES

from support import run_fresh


@functools.cache
def failures_on(chip):
    return run_fresh(walk, chip, chip=chip, strict=1)


@pytest.mark.parametrize("fact", list(filter(is_walked, FACTS)), ids=str)
def test_a_fact_holds_in_strict_mode(fact):
    assert not {chip: text for chip in fact.chips if (text := failures_on(chip).get(str(fact)))}


def test_no_probe_or_reason_is_left_over():
    assert {*PROBES, *NOT_FOLLOWED} <= {fact.key for fact in FACTS}


def test_a_target_out_of_range_raises():
    with pytest.raises((IndexError, RuntimeError), match="out of"):
        F.nll_loss(torch.ones(1, 2).npu(), torch.tensor([5]).npu()).item()
    with contextlib.suppress(RuntimeError):
        torch.npu.synchronize()
