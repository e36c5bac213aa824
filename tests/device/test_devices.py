"""Counting, choosing and describing devices, and the settings that decide them."""

import ctypes
import os
import signal
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch

from support import Crashed, run_fresh


def works(device="npu"):
    return (torch.tensor([1.0, 2.0], device=device) * 3).tolist() == [3.0, 6.0]


def test_the_host_cannot_read_device_memory():
    def read(device):
        tensor = torch.full((4,), 7, dtype=torch.uint8).to(device)
        return ctypes.string_at(tensor.data_ptr(), 4)

    assert run_fresh(read, "cpu") == b"\7" * 4
    with pytest.raises(Crashed) as crash:
        run_fresh(read, "npu")
    assert crash.value.exitcode == -signal.SIGSEGV


@pytest.mark.fresh(devices=3)
def test_questions_and_cpu_training_do_not_initialise():
    assert torch.npu.is_available()
    assert torch.npu.device_count() == torch.accelerator.device_count() == 3
    assert torch.npu.get_device_name() == "Ascend910B3"
    assert torch.npu.memory_allocated() == 0
    torch.manual_seed(1)
    torch.npu.empty_cache()
    torch.npu.set_compile_mode(jit_compile=False)
    weight = torch.ones(2, requires_grad=True)
    weight.sum().backward()
    assert not weight.is_pinned()
    assert torch.npu.default_generators == ()
    assert not torch.npu.is_initialized()


@pytest.mark.fresh
def test_the_count_follows_the_environment_until_first_use():
    called = []
    torch.npu._lazy_call(lambda: called.append(torch.npu.device_count()))
    os.environ["HOSTNPU_DEVICES"] = "4"
    assert torch.npu.device_count() == 4
    assert called == []
    assert works("npu:3")
    os.environ["HOSTNPU_DEVICES"] = "1"
    assert torch.npu.device_count() == 4
    assert called == [4]


@pytest.mark.fresh(ASCEND_RT_VISIBLE_DEVICES="1,0")
def test_no_visible_device():
    assert not torch.npu.is_available()
    torch.npu.manual_seed(1)
    with pytest.raises(RuntimeError, match="No NPU is visible. ASCEND_RT_VISIBLE_DEVICES"):
        torch.empty(1, device="npu")


@pytest.mark.fresh
@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("HOSTNPU_CHIP", "Ascend9000"),
        ("HOSTNPU_DEVICES", "65"),
        ("HOSTNPU_MEMORY", "lots"),
        ("ASCEND_LAUNCH_BLOCKING", "2"),
        ("TASK_QUEUE_ENABLE", "3"),
        ("INF_NAN_MODE_ENABLE", "0"),
        ("PYTORCH_NO_NPU_MEMORY_CACHING", "maybe"),
        ("PYTORCH_NPU_ALLOC_CONF", "max_split_size_mb"),
        ("PYTORCH_NPU_ALLOC_CONF", "max_split_size_mb:5"),
        ("PYTORCH_NPU_ALLOC_CONF", "expandable_segment:True"),
        ("PYTORCH_NPU_ALLOC_CONF", "roundup_power2_divisions:[256:1"),
    ],
)
def test_a_bad_setting_is_named_at_first_use_and_can_be_corrected(name, value):
    os.environ[name] = value
    assert torch.npu.is_available()
    torch.manual_seed(1)
    with pytest.raises(RuntimeError, match=name):
        torch.empty(1, device="npu")
    del os.environ[name]
    assert works()


@pytest.mark.fresh(
    PYTORCH_NPU_ALLOC_CONF=" expandable_segments:True, roundup_power2_divisions:[256:1,>:2],",
    TASK_QUEUE_ENABLE=2,
    ASCEND_LAUNCH_BLOCKING="",
)
def test_the_vendors_tuning_variables_are_accepted():
    assert works()


@pytest.mark.fresh(PYTORCH_NPU_ALLOC_CONF="page_size:1g", PYTORCH_ALLOC_CONF="max_split_size_mb:64")
def test_two_allocator_variables_conflict():
    with pytest.raises(RuntimeError, match="Both PYTORCH_NPU_ALLOC_CONF and PYTORCH_ALLOC_CONF"):
        torch.npu.init()


@pytest.mark.parametrize(
    "use",
    [
        lambda: torch.empty(0, device="npu:2"),
        lambda: torch.ones(2).to("npu:2"),
        lambda: torch.ones(2).npu(2),
        lambda: torch.npu.set_device(2),
        lambda: torch.npu.synchronize("npu:2"),
        lambda: torch.npu.Stream(2),
        lambda: torch.npu.memory_allocated(2),
        lambda: torch.accelerator.set_device_index(2),
        lambda: torch.Generator("npu:2"),
    ],
)
def test_a_bad_index(use):
    with pytest.raises(RuntimeError, match="npu:2 does not exist, as the device count is 2"):
        use()
    assert torch.npu.current_device() == 0
    assert works()


def test_device_arguments():
    with pytest.raises(ValueError, match="Expected a npu device, but got: cpu"):
        torch.npu.synchronize("cpu")
    with pytest.raises(AssertionError, match="npu:256 does not exist"):
        torch.npu.mem_get_info(256)
    torch.npu.set_device(-1)
    assert torch.npu.current_device() == 0


@pytest.mark.parametrize("other", ["cpu", "npu:1"])
@pytest.mark.parametrize("operator", [torch.mul, torch.atan2])
def test_mixed_devices(operator, other):
    here, there = torch.tensor([1.0, 2.0], device="npu:0"), torch.tensor([3.0, 4.0], device=other)
    with pytest.raises(RuntimeError, match="Expected all tensors to be on the same device"):
        operator(here, there)
    assert (here.tolist(), there.tolist()) == ([1, 2], [3, 4])
    assert works()


def test_the_current_device_is_per_thread():
    with torch.npu.device("npu:1"):
        assert torch.empty(1, device="npu").device.index == 1
        assert torch.ones(1).npu().device.index == 1
        assert torch.accelerator.current_device_index() == 1
        assert works("npu:0")
        with torch.npu.device_of(torch.ones(1)):
            assert torch.npu.current_device() == 1
        with ThreadPoolExecutor(1) as pool:
            assert pool.submit(torch.npu.current_device).result() == 0
    assert torch.npu.current_device() == 0


@pytest.mark.fresh(chip="310P", memory="1GiB")
def test_properties():
    properties = torch.npu.get_device_properties("npu:1")
    assert (properties.name, properties.total_memory) == ("Ascend310P3", 1 << 30)
    assert properties.cube_core_num == 8
    assert properties.uuid != torch.npu.get_device_properties(0).uuid
    assert torch.npu.get_soc_version() == torch.npu.utils.get_soc_version() == 202
    assert not torch.npu.is_bf16_supported()
    assert torch.npu.get_amp_supported_dtype() == [torch.float16, torch.float32]
    supported = torch.accelerator.get_device_capability()["supported_dtypes"]
    assert torch.float16 in supported
    assert torch.bfloat16 not in supported


def test_capability(monkeypatch):
    with pytest.warns(UserWarning, match="returns None"):
        assert torch.npu.get_device_capability() is None
    monkeypatch.setenv("TORCH_NPU_DEVICE_CAPABILITY", "8.6")
    assert torch.npu.get_device_capability() == (8, 6)
    monkeypatch.setenv("TORCH_NPU_DEVICE_CAPABILITY", "8")
    with pytest.warns(UserWarning, match="major.minor"):
        assert torch.npu.get_device_capability() is None


def test_options_and_absent_names():
    torch.npu.config.allow_internal_format = False
    assert not hasattr(torch.npu.config, "allow_internal_format")
    assert torch.npu.conv.allow_hf32
    assert not torch.npu.matmul.allow_hf32
    for name in ("native_device", "profile", "trace", "findings"):
        assert not hasattr(torch.npu, name)


def test_legacy_types():
    made = torch.npu.LongTensor([[1, 2]])
    assert (made.device.type, made.dtype, made.tolist()) == ("npu", torch.int64, [[1, 2]])
    assert torch.npu.FloatTensor(2, 3).shape == (2, 3)
    assert isinstance(made, torch.npu.LongTensor)
    assert not isinstance(made, torch.npu.IntTensor)
    assert not isinstance(made.cpu(), torch.npu.LongTensor)
    assert torch.ones(1).type(torch.npu.HalfTensor).type() == "torch.npu.HalfTensor"


def test_moving_a_module_keeps_tied_weights():
    model = torch.nn.Sequential(torch.nn.Linear(2, 2), torch.nn.Linear(2, 2))
    weight = model[1].weight = model[0].weight
    for move, device in ((model.npu, "npu"), (model.cpu, "cpu")):
        move()
        assert model[0].weight is model[1].weight is weight
        assert weight.device.type == device
        assert weight.is_npu == (device == "npu")
