import warnings

import pytest
import torch

from support import run_python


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
