"""The helper that many tests rest on has to report failures."""

import os
import signal

import pytest
import torch

from support import Crashed, run_fresh


def test_settings_reach_an_unused_device():
    torch.npu.init()
    seen = run_fresh(lambda: (torch.npu.is_initialized(), torch.npu.device_count()), devices=5)
    assert seen == (False, 5)


@pytest.mark.xfail(raises=AssertionError, strict=True)
@pytest.mark.fresh(devices=3)
def test_a_marked_test_can_fail():
    assert torch.npu.device_count() != 3


def test_a_crash_is_reported():
    with pytest.raises(Crashed, match="SIGKILL"):
        run_fresh(lambda: os.kill(os.getpid(), signal.SIGKILL))
