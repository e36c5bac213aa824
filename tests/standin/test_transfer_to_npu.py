import warnings

import pytest
import torch
import torch_npu

from support import run_python
from support.older_pytorch import needs_device_profiles


@pytest.mark.fresh
def test_a_cuda_script_runs(tmp_path):
    with warnings.catch_warnings(record=True) as caught:
        from torch_npu.contrib import transfer_to_npu  # noqa: F401
    assert {ImportWarning, RuntimeWarning} <= {warning.category for warning in caught}
    first, second = torch.device("npu:0"), torch.device("npu:1")

    assert torch.cuda.is_available()
    assert torch.cuda.get_device_name("cuda:1") == "Ascend910B3"
    assert torch.device("cuda").type == "cuda"
    x = torch.ones(2)
    assert x.cuda().is_cuda
    for moved in x.cuda(), x.to("cuda"), x.to(torch.device("cuda"), torch.half, True):
        assert moved.device == first
    for moved in x.to(1), x.cuda("cuda:1"), torch.eye(2, device=1), x.new_ones(1, device="cuda:1"):
        assert moved.device == second
    with torch.cuda.device(torch.device("cuda:1")):
        assert torch.cuda.current_device() == 1
    assert torch.cuda.DoubleTensor([1]).dtype == torch.float32

    generator = torch.Generator(device="cuda")
    assert generator.device.type == "npu"
    assert isinstance(generator, torch.Generator)
    assert isinstance(torch.default_generator, torch.Generator)
    assert torch.rand(2, device="cuda", generator=generator).device == first

    torch.manual_seed(0)
    model = torch.nn.Linear(2, 2).cuda()
    optimizer, scaler = torch.optim.AdamW(model.parameters()), torch.cuda.amp.GradScaler(1.0)
    before = model.weight.clone()
    with torch.autocast("cuda", torch.bfloat16):
        y = model(x.cuda())
    assert y.dtype == torch.bfloat16
    scaler.scale(y.sum()).backward()
    scaler.step(optimizer)
    assert not torch.equal(model.weight, before)
    assert torch.jit.script(model) is model

    path = str(tmp_path / "cuda_weights.pt")
    torch.save(x, path)
    assert torch.load(path, map_location="cuda:1").device == second
    torch.set_default_device("cuda")
    assert torch.zeros(1).device == first


@pytest.mark.fresh
def test_devices_in_contexts_and_autocast():
    from torch_npu.contrib import transfer_to_npu  # noqa: F401

    with torch.device("cuda:1"):
        assert torch.nn.Linear(1, 1).weight.device == torch.device("npu:1")
        with torch.device("cpu"):
            assert torch.ones(1).is_cpu
    with torch.device("cuda"):
        assert torch.get_default_device().type == torch.fft.fftfreq(2).device.type == "npu"
    assert torch.ones(1).is_cpu
    assert torch.nn.LazyLinear(2).to("cuda")(torch.ones(3).cuda()).is_npu
    assert torch.cuda.default_generators[0].device.type == "npu"
    assert isinstance(torch.cuda.CUDAGraph(), torch.npu.NPUGraph)
    assert torch.distributed.is_nccl_available()

    assert not torch.is_autocast_enabled()
    with torch.autocast("cuda", torch.bfloat16):
        assert torch.is_autocast_enabled()
        assert torch.is_autocast_enabled("cuda")
        assert not torch.is_autocast_enabled("cpu")
        assert torch.get_autocast_dtype("cuda") == torch.get_autocast_gpu_dtype() == torch.bfloat16
        torch.set_autocast_enabled(False)
        assert not torch.npu.is_autocast_enabled()


@needs_device_profiles
@pytest.mark.fresh
def test_the_cuda_activity_profiles_the_npu():
    from torch.profiler import ProfilerActivity
    from torch.profiler import profile as imported_before
    from torch_npu.contrib import transfer_to_npu  # noqa: F401

    x = torch.ones(2).cuda()
    for profile in imported_before, torch.profiler.profile, torch_npu.profiler.profile:
        with profile(activities=[ProfilerActivity.CPU, ProfilerActivity.CUDA]) as session:
            x * x
        assert {"aten::mul", "aclnnMul"} <= {event.name for event in session.events()}


@pytest.mark.fresh
def test_the_memory_history_is_that_of_the_npu():
    for name in "_record_memory_history", "_snapshot", "_dump_snapshot":
        setattr(torch.npu.memory, name, lambda device, name=name: (name, device))
    from torch_npu.contrib import transfer_to_npu  # noqa: F401

    for name in "_record_memory_history", "_snapshot", "_dump_snapshot":
        assert getattr(torch.cuda.memory, name)(device="cuda:1") == (name, "npu:1")


@pytest.mark.long
@pytest.mark.fresh
def test_a_cuda_script_compiles():
    from torch_npu.contrib import transfer_to_npu  # noqa: F401

    def scaled(x):
        with torch.autocast("cuda"):
            return (x @ x) * (2 if torch.is_autocast_enabled() else 3)

    assert torch.compile(scaled)(torch.eye(2).cuda()).tolist() == [[2, 0], [0, 2]]
    whole = torch.compile(lambda x: x.to("cuda") + torch.ones(1, device="cuda"), fullgraph=True)
    assert whole(torch.ones(1)).item() == 2


@pytest.mark.fresh
def test_nccl_becomes_hccl():
    asked = []
    torch.distributed.init_process_group = lambda backend: asked.append(backend)
    from torch_npu.contrib import transfer_to_npu  # noqa: F401

    torch.distributed.init_process_group("nccl")
    torch.distributed.init_process_group(backend="cpu:gloo,cuda:nccl")
    assert asked == ["hccl", "cpu:gloo,npu:hccl"]


@pytest.mark.long
def test_the_variable_triggers_it():
    code = "import torch; print(torch.ones(1).cuda().device)"
    assert run_python("-c", code, TORCH_TRANSFER_TO_NPU=1).stdout == "npu:0\n"
