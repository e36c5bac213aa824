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

    torch_npu.profiler.profiler.analyse(str(tmp_path))
    [analysed] = tmp_path.glob("*_ascend_pt/ASCEND_PROFILER_OUTPUT/trace_view.json")
    assert analysed.read_text() == file.read_text()
    with pytest.warns(UserWarning, match="no profile to analyse"):
        torch_npu.profiler.profiler.analyse(str(tmp_path / "missing"))


def test_a_schedule_mends_a_bad_count():
    with pytest.warns(UserWarning, match="active is 0"):
        assert torch_npu.profiler.schedule(0, 0, 1)(1).name == "RECORD_AND_SAVE"


def test_ranges_nest_and_annotate():
    mstx = torch.npu.mstx
    assert mstx.range_push("outside a profile") == mstx.range_pop() == -1

    @mstx.annotate()
    def decorated():
        depths = mstx.range_push("outer"), mstx.range_push("inner"), mstx.range_push("x", None, "d")
        return *depths, mstx.range_pop(), mstx.range_pop(), mstx.range_pop(), mstx.range_pop("d")

    with torch_npu.profiler.profile() as session, mstx.annotate("block"):
        assert decorated() == (0, 1, 0, 1, 0, -1, 0)
    assert {"block", "decorated", "outer", "inner"} <= {event.name for event in session.events()}


def profiled_steps(folder):
    """Of each trace, the sizes of the tensors that it saw, which stand for the steps."""
    traces = (json.loads(file.read_text())["traceEvents"] for file in sorted(folder.iterdir()))
    products = ([each for each in events if each.get("name") == "aten::mul"] for events in traces)
    return [sorted(each["args"]["Input Dims"][0][0] for each in trace) for trace in products]


@pytest.mark.fresh
def test_a_settings_file_starts_a_dynamic_profile(tmp_path):
    from torch_npu.profiler import dynamic_profile

    def run(steps):
        for step in steps:
            torch.ones(step, device="npu") * 2
            dynamic_profile.step()

    dynamic_profile.init(str(tmp_path / "settings"))
    file, traces = tmp_path / "settings/profiler_config.json", tmp_path / "traces"
    settings = json.loads(file.read_text()) | {"prof_dir": str(traces), "record_shapes": True}
    run(range(2))
    assert not traces.exists()
    file.write_text(json.dumps(settings | {"start_step": 4, "warmup": 1, "active": 2}))
    run(range(2, 9))
    assert profiled_steps(traces) == [[5, 6]]

    for text, problem in [
        ("{", "is ignored"),
        ('{"active": "2"}', "active is '2'"),
        ('{"activities": ["GPU"]}', "accepts CPU and NPU"),
        ('{"start_step": 3}', "start_step is 3"),
    ]:
        file.write_text(text)
        with pytest.warns(UserWarning, match=problem):
            dynamic_profile.step()
    file.write_text(json.dumps(settings | {"start_step": -1, "is_rank": True, "rank_list": [3]}))
    run(range(2))
    dynamic_profile.set_state({"cur_step": 100})
    file.write_text(json.dumps(settings | {"start_step": 101, "metadata": {"run": [1]}}))
    run(range(100, 103))
    dynamic_profile.start()
    run(range(103, 105))
    assert profiled_steps(traces) == [[5, 6], [101], [103]]
