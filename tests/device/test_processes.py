"""Importing, forking and data loading."""

import pytest
import torch
from torch.utils.data import DataLoader, TensorDataset

import hostnpu
from hostnpu import _autoload
from support import run_python
from support.processes import FORK_ERROR, in_forked_child


def use_the_device():
    return (torch.ones(2, device="npu") * 2).tolist()


@pytest.mark.fresh
def test_a_child_may_use_the_device_only_if_the_parent_has_not():
    assert torch.npu.is_available()
    assert in_forked_child(use_the_device) == [2, 2]
    torch.npu.get_device_properties(0)
    assert FORK_ERROR in in_forked_child(use_the_device)
    assert FORK_ERROR in in_forked_child(torch.npu.synchronize)
    assert use_the_device() == [2, 2]


@pytest.mark.fresh
def test_a_child_can_drop_inherited_tensors_but_not_use_them():
    inherited = [torch.ones(2).npu(), torch.ones(2).pin_memory(), torch.npu.Event()]
    inherited[2].record()
    assert FORK_ERROR in in_forked_child(lambda: (inherited[0] * 2).tolist())
    assert in_forked_child(lambda: inherited[1].tolist()) == [1, 1]
    assert in_forked_child(lambda: (inherited.clear(), torch.manual_seed(1).initial_seed()))[1] == 1
    assert inherited[0].tolist() == [1, 1]


@pytest.mark.fresh
def test_a_loader_with_workers_and_pinning():
    rows = torch.arange(64.0).view(32, 2)
    loader = DataLoader(
        TensorDataset(rows), 4, num_workers=2, pin_memory=True, multiprocessing_context="fork"
    )
    for _epoch in range(2):
        moved = []
        for (batch,) in loader:
            assert batch.is_pinned()
            moved.append(batch.to("npu", non_blocking=True))
        assert torch.equal(torch.cat(moved).cpu(), rows)
    assert hostnpu.findings() == []


@pytest.mark.fresh
def test_a_forked_loader_worker_never_gets_the_device():
    loader = DataLoader(
        [1], num_workers=1, collate_fn=lambda _: use_the_device(), multiprocessing_context="fork"
    )
    with pytest.raises(RuntimeError, match=FORK_ERROR):
        list(loader)
    assert not torch.npu.is_initialized()


def test_import_then_first_use_then_exit():
    script = """
import os, sys, warnings, hostnpu
assert "torch" not in sys.modules
import hostnpu.npu.utils, torch, torch.npu.streams
assert hostnpu.npu is torch.npu is sys.modules["torch_npu"].npu
assert not torch.npu.is_initialized() and torch.npu.streams.Event is torch.npu.Event
print("imported", file=sys.stderr, flush=True)
kept = torch.ones(2, device="npu", requires_grad=True), torch.ones(2).pin_memory()
event = torch.npu.Stream().record_event()
# Together these keep autograd's thread waiting for the GIL until the exit.
os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
sys.setswitchinterval(100)
warnings.filterwarnings("ignore", "The AccumulateGrad")  # PyTorch 2.10 says it across devices.
kept[0].to("npu:1").sum().backward()
"""
    lines = run_python("-c", script, chip="310p", memory="1g").stderr.splitlines()
    assert lines == [
        "imported",
        "hostnpu: simulating 2 x Ascend310P3 (1024.00 MiB each) on the CPU",
    ]


@pytest.mark.filterwarnings("error")
def test_another_pytorch_release_gives_advice_and_no_error(monkeypatch, caplog):
    with monkeypatch.context() as patch:
        patch.setattr(_autoload, "_loaded", False)
        patch.setattr(torch, "__version__", "2.1.0+cpu")
        _autoload.autoload()
    assert "but 2.1.0+cpu is installed" in caplog.text
    assert "--no-build-isolation" in caplog.text
