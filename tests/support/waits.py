"""Tells whether code waits for the current stream, by a race that only a wait prevents."""

import contextlib
import functools
import types
import warnings

import torch

import hostnpu


@functools.cache
def _probe():
    return torch.zeros(1, device="npu"), torch.npu.Stream()


@contextlib.contextmanager
def waiting():
    """Gives an object whose `waited` is set after the block."""
    probe, side = _probe()
    outcome = types.SimpleNamespace(waited=None)
    side.synchronize()
    probe.zero_()
    yield outcome
    before = _races()
    with hostnpu.expect_findings("race"), warnings.catch_warnings(), torch.npu.stream(side):
        warnings.simplefilter("ignore")
        try:
            probe.zero_()
        except RuntimeError as error:  # In strict mode.
            assert "race: " in str(error)
            before = None
    outcome.waited = _races() == before


def _races():
    return sum(finding.count for finding in hostnpu.findings() if finding.kind == "race")
