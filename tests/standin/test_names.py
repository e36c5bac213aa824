"""Our names against the record of the wheel's, and the names that only our side can run."""

import pkgutil

import pytest
import torch
import torch_npu

from tools import torch_npu_names as names

# In these, nothing may be absent. The manual lists what the others lack.
COMPLETE = ("torch_npu.npu", "torch_npu.optim", "torch_npu.profiler.", "torch_npu.multiprocessing")


def test_every_call_that_suits_the_wheel_suits_us():
    assert len(names.recorded()) > 700
    assert names.mismatches() == {}


def test_the_main_modules_are_complete():
    absent = [name for name in names.absent() if ".npugraph_ex:" not in name]
    assert [name for name in absent if name.startswith(COMPLETE)] == []


def test_we_add_no_name_to_torch_npu():
    listed = {name.partition(":")[2] for name in names.recorded() if ".npu:" in name}
    assert set(torch.npu.__all__) - listed == {"get_soc_version"}  # Which the wheel has, unlisted.


@pytest.mark.parametrize(
    ("ours", "problem"),
    [
        (lambda a, b=1, extra=0: 0, None),
        (lambda a, c=1: 0, "it lacks b"),
        (lambda a, *, b=1: 0, "b is in another place"),
        (lambda a, b=2: 0, "the default of b is not 1"),
        (lambda a, b: 0, "the default of b is not 1"),
        (lambda *arguments, **keywords: 0, "it lacks a"),
    ],
)
def test_the_comparison_notices(ours, problem):
    assert names.mismatch("(a, b=1)", ours) == problem


def test_what_needs_a_card_says_so():
    assert {"torch_npu.npu:utilization", "torch_npu.npu:stop_device"} <= names.raising().keys()
    for name, reason in names.raising().items():
        with pytest.raises(NotImplementedError) as caught:
            pkgutil.resolve_name(name)(0)
        assert reason in str(caught.value)


@pytest.mark.fresh
def test_limits_of_cores():
    npu, stream = torch.npu, torch.npu.Stream()
    cores = npu.get_device_properties()
    whole = {"cube_core_num": cores.cube_core_num, "vector_core_num": cores.vector_core_num}
    with pytest.raises(RuntimeError, match=f"cube_num is 999.*{cores.cube_core_num}"):
        npu.set_device_limit(0, 999)
    npu.set_device_limit(0, vector_num=8)
    npu.set_stream_limit(stream, 4)
    assert npu.get_stream_limit(stream) == {"cube_core_num": 4, "vector_core_num": 8}
    npu.reset_stream_limit(stream)
    assert npu.get_stream_limit(stream) == npu.get_device_limit(0) == whole | {"vector_core_num": 8}
    assert npu.get_device_limit(1) == whole
    with pytest.raises(RuntimeError, match="once"):
        npu.set_device_limit(1)
    with pytest.raises(TypeError, match="must be an int"):
        npu.get_device_limit("npu:0")
    with pytest.raises(AssertionError, match="must be a Stream"):
        npu.get_stream_limit(None)


@pytest.mark.fresh(TASK_QUEUE_ENABLE=2)
def test_the_level_of_the_task_queue_decides_on_captures():
    x = torch.ones(1).npu()
    assert torch.npu.get_task_queue_enable() == 2
    torch.npu.set_task_queue_enable("1")
    assert torch.npu.get_task_queue_enable() == 1
    with torch.npu.graph(torch.npu.NPUGraph()):
        x * 2
    torch.npu.set_task_queue_enable(2)
    with (
        pytest.raises(RuntimeError, match="cannot be captured"),
        torch.npu.graph(torch.npu.NPUGraph()),
    ):
        x * 2
    with pytest.raises(RuntimeError, match="mode is 3"):
        torch.npu.set_task_queue_enable(3)


def test_small_names():
    assert torch_npu.distributed.is_hccl_available()
    assert torch_npu.utils.collect_env.get_cann_version() == torch.version.cann
    assert torch.npu.utils._get_device_index("npu:1") == 1
    assert torch.npu.utils._get_device_index(None, optional=True) == 0
    with pytest.warns(UserWarning, match="BLAS"):
        assert torch.npu.current_blas_handle() is None
    with pytest.raises(RuntimeError, match="timeout is -1"):
        torch.npu.set_op_timeout_ms(-1)
    x = torch.ones(1, device="npu")
    count = torch_npu._C._storage_Use_Count
    before, _view = count(x.untyped_storage()._cdata), x.view(1)
    assert count(x.untyped_storage()._cdata) == before + 1
