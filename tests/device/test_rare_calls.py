"""Calls and settings that few programs use work, or give a clear error."""

import ctypes
import importlib
import os
import resource
import threading

import pytest
import torch

import hostnpu
from support import run_python
from support.blocked_stream import block


@pytest.mark.fresh
def test_every_case_runs_on_a_small_stack():
    from operators.cases import Maker, map_tensors
    from operators.compare import CASES

    # Autograd imports this on first use, and Python 3.14 cannot compile it on a small stack.
    importlib.import_module("torch.fx.experimental.symbolic_shapes")
    done = []

    def run():
        for case in CASES.values():
            for dtype in case.dtypes:
                for sample in case.samples(Maker(dtype))[:2]:
                    case.call(*map_tensors(torch.Tensor.npu, sample))
            done.append(case)

    threading.stack_size(128 * 1024)
    thread = threading.Thread(target=run)
    thread.start()
    thread.join()
    assert len(done) == len(CASES)


@pytest.mark.parametrize(
    "first",
    [{"HOSTNPU_DEVICES": "2"}, {"HOSTNPU_CHIP": "typo"}, {"ASCEND_RT_VISIBLE_DEVICES": ""}],
)
@pytest.mark.fresh
def test_devices_that_come_after_the_first_backward_pass(first):
    os.environ.update(first)
    torch.ones(1, requires_grad=True).sum().backward()
    os.environ.update(HOSTNPU_DEVICES="4", HOSTNPU_CHIP="A2", ASCEND_RT_VISIBLE_DEVICES="0,1,2,3")
    x = torch.ones(2, device="npu:3", requires_grad=True)
    (x * 3).sum().backward()
    assert x.grad.tolist() == [3, 3]


def test_a_lazy_clone_stays_on_its_device():
    x = torch.ones(4, device="npu:1")
    y = x._lazy_clone().add_(1)
    assert y.untyped_storage().device == x.device
    assert (x.tolist(), y.tolist()) == ([1] * 4, [2] * 4)


def test_negative_devices():
    torch.npu.synchronize(-1)
    assert torch.npu.current_stream(-1) == torch.npu.current_stream()
    assert torch.npu.default_stream(-1) == torch.npu.default_stream()
    for name in ("get_device_name", "get_device_properties", "mem_get_info", "memory_allocated"):
        with pytest.raises((AssertionError, RuntimeError), match="npu:-1 does not exist"):
            getattr(torch.npu, name)(-1)


def test_accelerator_functions_may_be_pointed_at_ours(monkeypatch):
    x = torch.ones(4, device="npu")
    for name in set(dir(torch.accelerator)) & set(torch.npu.__all__):
        monkeypatch.setattr(torch.accelerator, name, getattr(torch.npu, name))
    monkeypatch.setattr(torch.accelerator, "get_memory_info", torch.npu.mem_get_info)
    torch.accelerator.empty_cache()
    torch.accelerator.reset_peak_memory_stats()
    torch.accelerator.reset_accumulated_memory_stats()
    assert torch.accelerator.memory_allocated() >= x.nbytes
    assert torch.accelerator.get_memory_info()[1] > 0


def test_byteswap():
    x = torch.tensor([1, 256], dtype=torch.int16).npu()
    x.untyped_storage().byteswap(torch.int16)
    assert x.tolist() == [256, 1]


@pytest.mark.fresh
def test_uninitialised_memory_is_filled_once_the_flag_is_assigned():
    torch.use_deterministic_algorithms(True)
    assert not torch.empty(3, device="npu").isnan().any()
    importlib.import_module("torch.utils.deterministic").fill_uninitialized_memory = True
    for dtype in (torch.bool, torch.uint8, torch.int16, torch.bfloat16, torch.complex64):
        for make in (
            lambda x: x.new_empty(3),
            lambda x: x.new_empty_strided((2, 2), (1, 2)),
            torch.empty_like,
            lambda x: x.resize_(5),
        ):
            actual, expected = (make(torch.zeros(2, dtype=dtype).to(on)) for on in ("npu", "cpu"))
            torch.testing.assert_close(actual.cpu(), expected, equal_nan=True)


@pytest.mark.fresh
def test_pinning_under_a_limit_on_file_size():
    resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20, 1 << 20))
    assert torch.ones(1000).pin_memory().npu().sum().item() == 1000
    with pytest.raises(RuntimeError, match="ulimit -f"):
        torch.ones(1 << 20).pin_memory()


@pytest.mark.fresh
def test_a_copy_that_starts_just_outside_an_allocation_is_refused():
    x, host = torch.ones(4, device="npu"), ctypes.create_string_buffer(16)
    acl, size = ctypes.CDLL("libascendcl.so"), ctypes.c_size_t
    for bytes_ in (4, 16):
        address = ctypes.c_void_p(x.data_ptr() - 8)
        assert acl.aclrtMemcpy(address, size(16), host, size(bytes_), 1) == 107000
        assert acl.aclrtMemcpy(host, size(16), address, size(bytes_), 2) == 107000
        assert acl.aclrtMemset(address, size(16), 0, size(bytes_)) == 107000


@pytest.mark.fresh(memory="64M")
def test_isin_needs_room_for_its_result_alone():
    x = torch.arange(3 << 20, dtype=torch.int32, device="npu")
    assert torch.isin(x, x[:32]).count_nonzero().item() == 32


def elapsed_time(x):
    start, end = torch.npu.Event(enable_timing=True), torch.npu.Event(enable_timing=True)
    start.record()
    end.record()
    end.synchronize()
    start.elapsed_time(end)


WAITS = {
    "empty_cache": lambda x: torch.npu.empty_cache(),
    "accelerator": lambda x: torch.accelerator.empty_cache(),
    "storage": lambda x: x.untyped_storage()[0],
    "storage copy": lambda x: x.untyped_storage().cpu(),
    "tolist": torch.Tensor.tolist,
    "elapsed_time": elapsed_time,
}


@pytest.mark.fresh
def test_other_threads_run_and_allocate_during_a_wait():
    x = torch.ones(4, device="npu")
    for wait in WAITS.values():
        release = block(torch.npu.current_stream())
        helper = threading.Timer(0.05, lambda go=release: (torch.empty(9, device="npu"), go()))
        helper.start()
        wait(x)
        helper.join()
    assert hostnpu.findings() == []


def test_version():
    assert run_python("-m", "hostnpu", "--version").stdout.startswith("hostnpu 0.")
