"""A diffusers pipeline and Faster R-CNN, against the same code on the CPU."""

import jobs
import pytest
import torch
import vision_job


@pytest.fixture(scope="module", params=jobs.MODES)
def job(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp(request.param)
    processes = jobs.run(folder, request.param, vision_job.__file__, *vision_job.CASES)
    return processes, {case: torch.load(folder / f"{case}.pt") for case in vision_job.CASES}


def test_only_torchvisions_operators_fall_back(job):
    processes, _ = job
    assert not jobs.messages(processes, "race", "chip")
    assert {message.split()[0] for message in jobs.messages(processes, "fallback")} == {
        f"torchvision::{name}" for name in ("nms", "roi_align", "_roi_align_backward")
    }


def test_stable_diffusion(job):
    _, outcomes = job
    expected = vision_job.stable_diffusion("cpu")
    assert expected.std() > 0.05
    torch.testing.assert_close(outcomes["diffusion"], expected, atol=1e-3, rtol=0)
    torch.testing.assert_close(outcomes["diffusion-offload"], outcomes["diffusion"], atol=0, rtol=0)
    rounding = vision_job.stable_diffusion("cpu", torch.float16).float().dist(expected)
    assert outcomes["diffusion-fp16"].float().dist(expected) < 2 * rounding


def test_faster_rcnn(job):
    outcome, expected = job[1]["detection"], vision_job.faster_rcnn("cpu")
    torch.testing.assert_close(outcome["losses"], expected["losses"], atol=1e-5, rtol=1e-4)
    start = vision_job.detector().state_dict()
    jobs.assert_learnt(outcome["weights"], expected["weights"], start)
    assert all(len(image["boxes"]) > 0 for image in expected["detections"])
    torch.testing.assert_close(outcome["detections"], expected["detections"], atol=1e-3, rtol=0)
