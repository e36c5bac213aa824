"""hostnpu.trace and torch.profiler."""

import json
import time
from concurrent.futures import ThreadPoolExecutor

import torch
from torch.profiler import ProfilerActivity, profile

import hostnpu
from support.older_pytorch import needs_device_profiles


def names(trace):
    return [launch.name for launch in trace.launches]


def test_a_launch_describes_itself():
    left, right = torch.ones(2, 3).to("npu:1"), torch.ones(3, dtype=torch.int32).to("npu:1")
    before = time.monotonic_ns()
    with hostnpu.trace() as trace:
        (left * right).lgamma()
    product, host = trace.launches
    assert product[:6] == (
        "aclnnMul",
        "aclnn",
        (torch.float32, torch.int32, torch.float32),
        ((2, 3), (3,), (2, 3)),
        1,
        0,
    )
    assert (host.name, host.route, host.shapes[0]) == ("aten::lgamma", "host", (2, 3))
    assert before < product.start_ns <= host.start_ns - product.duration_ns < time.monotonic_ns()


def test_traces_nest_see_every_thread_and_end():
    tensor = torch.ones(2).npu()
    with hostnpu.trace() as outer:
        tensor.fill_(1)
        assert names(outer) == ["aclnnInplaceFillScalar"]
        with hostnpu.trace() as inner, ThreadPoolExecutor(1) as pool:
            pool.submit(tensor.mul, tensor).result()
    tensor.fill_(2)
    assert names(inner) == ["aclnnMul"]
    assert names(outer) == ["aclnnInplaceFillScalar", "aclnnMul"]


@needs_device_profiles
def test_the_profiler_has_device_events(tmp_path):
    tensor = torch.ones(1 << 16).to("npu:1")
    side = torch.npu.Stream(1)
    activities = [ProfilerActivity.CPU, ProfilerActivity.PrivateUse1]
    with profile(activities=activities, profile_memory=True) as profiler, torch.npu.stream(side):
        torch.npu.mstx.mark("begin")
        (tensor * tensor).lgamma()
    side.synchronize()
    profiler.export_chrome_trace(str(tmp_path / "trace.json"))
    events = json.loads((tmp_path / "trace.json").read_text())["traceEvents"]

    kernels = [event for event in events if event.get("cat") == "kernel"]
    assert [(k["name"], k["pid"], k["tid"], k["args"]["route"]) for k in kernels] == [
        ("aclnnMul", 1, side.stream_id, "aclnn"),
        ("aten::lgamma", 1, side.stream_id, "host"),
    ]
    (operator,) = (event for event in events if event.get("name") == "aten::mul")
    assert kernels[0]["args"]["External id"] == operator["args"]["External id"]
    assert abs(kernels[0]["ts"] - operator["ts"]) < operator["dur"] + 1000
    assert all(kernel["dur"] > 0 for kernel in kernels)
    assert any(event.get("name") == "begin" for event in events)

    (row,) = (row for row in profiler.key_averages() if row.key == "aten::mul")
    assert row.device_time_total > 0
    assert row.device_memory_usage == (1 << 18) + 512


def test_a_cpu_profile_has_no_device_events():
    tensor = torch.ones(2).npu()
    with profile(activities=[ProfilerActivity.CPU]) as profiler:
        tensor * tensor
    assert [event.name for event in profiler.events()] == ["aten::mul"]
