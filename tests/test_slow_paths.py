"""What will be slow on a card: the host's waits, and findings of kind slow."""

import sys
import warnings

import pytest
import torch
import torch.nn.functional as F

import hostnpu
from support.slow_paths import SLOW_PATHS, WAITS, check_slow_path, check_waits

pytestmark = pytest.mark.usefixtures("no_earlier_work")


@pytest.fixture
def _default_mode_afterwards():
    yield
    torch.npu.set_sync_debug_mode("default")


@pytest.mark.parametrize("name", WAITS)
def test_waits_are_counted_and_the_debug_mode_sees_what_torch_npus_does(name):
    check_waits(name)


def test_waits_are_counted_by_line():
    x = torch.ones((), device="npu")
    for _ in range(7):
        x.item()
    line = sys._getframe().f_lineno - 1
    assert hostnpu.Wait(__file__, line, None, None, 7) in hostnpu.waits()


@pytest.mark.usefixtures("_default_mode_afterwards")
def test_the_debug_mode_warns_each_time_and_keeps_its_value_after_a_bad_one():
    x = torch.ones((), device="npu")
    torch.npu.set_sync_debug_mode("warn")
    for bad in ("loud", 3, -1, 1.0, None):
        with pytest.raises(RuntimeError, match="invalid value of debug_mode"):
            torch.npu.set_sync_debug_mode(bad)
    assert torch.npu.get_sync_debug_mode() == 1
    with pytest.warns(UserWarning, match="synchronizing NPU operation") as caught:
        assert [x.item(), x.item()] == [1, 1]
    assert len(caught) == 2


@pytest.mark.parametrize("name", SLOW_PATHS)
def test_slow_paths(name):
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        check_slow_path(name)


def test_attention_that_the_program_keeps_from_the_fused_kernel_is_no_finding():
    q = torch.ones(1, 2, 8, 16, device="npu")
    with torch.nn.attention.sdpa_kernel(torch.nn.attention.SDPBackend.MATH):
        F.scaled_dot_product_attention(q, q, q)
    assert hostnpu.findings() == []
