"""The vendor's amp, optim and profiler."""

import json

import pytest
import torch
import torch_npu

from support.older_pytorch import needs_device_profiles


def test_autocast_defaults_to_float16():
    x = torch.ones(2, 2, device="npu")
    with torch.npu.amp.autocast():
        assert (x @ x).dtype == torch.float16
        with torch.npu.amp.autocast(False):
            assert (x @ x).dtype == torch.float32


def test_custom_fwd_casts_its_inputs():
    class Identity(torch.autograd.Function):
        @staticmethod
        @torch.npu.amp.custom_fwd(cast_inputs=torch.float32)
        def forward(ctx, x):
            return x.clone()

    with torch.npu.amp.autocast():
        assert Identity.apply(torch.ones(2, device="npu").half()).dtype == torch.float32


@pytest.mark.parametrize(
    ("dynamic", "scales", "last"), [(True, [16, 8], -1), (False, [8, 8], -torch.inf)]
)
def test_a_dynamic_scaler_skips_a_step_that_overflows(dynamic, scales, last):
    weight = torch.zeros(2, device="npu", requires_grad=True)
    optimizer = torch.optim.SGD([weight], lr=1)
    scaler = torch.npu.amp.GradScaler(8.0, 2.0, 0.5, 1, dynamic)
    for slope, scale, value in zip([1.0, torch.inf], scales, [-1, last], strict=True):
        optimizer.zero_grad()
        scaler.scale((weight * slope).sum()).backward()
        scaler.step(optimizer)
        scaler.update()
        assert (weight.tolist(), scaler.get_scale()) == ([value, value], scale)


def test_the_scaler_state_needs_its_extra_key():
    scaler = torch.npu.amp.GradScaler(4.0)
    with pytest.raises(KeyError, match="dynamic"):
        scaler.load_state_dict(torch.amp.GradScaler("cpu").state_dict())
    assert scaler.get_scale() == 4
    saved = torch.npu.amp.GradScaler(2.0, dynamic=False).state_dict()
    scaler.load_state_dict(saved)
    assert scaler.state_dict() == saved


def test_fused_adamw_follows_adamw():
    expected = torch.randn(5)
    actual = expected.npu()
    optimizers = torch.optim.AdamW([expected], 0.1), torch_npu.optim.NpuFusedAdamW([actual], 0.1)
    for _ in range(3):
        expected.grad = torch.randn(5)
        actual.grad = expected.grad.npu()
        for optimizer in optimizers:
            optimizer.step()
    torch.testing.assert_close(actual.cpu(), expected)


@needs_device_profiles
def test_the_profiler_writes_a_trace_of_the_scheduled_steps(tmp_path):
    profiler = torch_npu.profiler
    x = torch.ones(4, device="npu")
    with pytest.warns(UserWarning, match="no hardware counters"):
        session = profiler.profile(
            activities=[profiler.ProfilerActivity.CPU, profiler.ProfilerActivity.NPU],
            schedule=profiler.schedule(wait=0, warmup=1, active=2, repeat=1),
            on_trace_ready=profiler.tensorboard_trace_handler(str(tmp_path)),
            experimental_config=profiler._ExperimentalConfig(
                export_type=profiler.ExportType.Text, profiler_level=profiler.ProfilerLevel.Level1
            ),
        )
    with session:
        for _ in range(4):
            x * x
            session.step()
    [file] = tmp_path.iterdir()
    names = [event.get("name") for event in json.loads(file.read_text())["traceEvents"]]
    assert names.count("aten::mul") == names.count("aclnnMul") == 2
