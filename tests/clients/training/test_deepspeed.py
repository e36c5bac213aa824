"""ZeRO on two ranks, with a resume halfway, against plain PyTorch in one process on the CPU."""

import functools
import socket

import jobs
import pytest
import safetensors.torch
import tiny_llama
import torch
import trainer_job
import zero_job

ON_DEVICE = ["2-overlap", "3-overlap"]
# The first of these builds DeepSpeed's CPU Adam.
OFFLOADING = ["2-offload", "3-offload", "2-overlap-offload", "3-overlap-offload"]
HALF = ["2-overlap-bf16", "3-overlap-offload-bf16", "2-overlap-offload-fp16", "3-overlap-fp16"]
DTYPES = {"bf16": torch.bfloat16, "fp16": torch.float16}


@functools.cache
def plain_pytorch(dtype):
    """The losses by rank, and the last weights. The optimiser keeps those in float32."""
    model = tiny_llama.model()
    for weight in model.parameters():
        weight.data = weight.data.to(dtype)
    master = {name: weight.detach().float().clone() for name, weight in model.named_parameters()}
    optimizer = torch.optim.AdamW(master.values(), **zero_job.ADAM)
    losses = []
    for step in zero_job.batches():
        model.zero_grad()
        batches = step.flatten(0, 1)
        for tokens in batches:
            losses.append(model(input_ids=tokens, labels=tokens).loss)
            losses[-1].backward()
        for name, weight in model.named_parameters():
            master[name].grad = weight.grad.float() / len(batches)
        torch.nn.utils.clip_grad_norm_(master.values(), zero_job.LARGEST_NORM)
        optimizer.step()
        model.load_state_dict(master)
    return torch.stack(losses).detach().view(-1, zero_job.RANKS).t(), master


def assert_only_float64_is_found(processes, mode):
    """DeepSpeed takes the gradient's norm in float64, which is float32 on a card."""
    assert not jobs.messages(processes, "race", "fallback")
    differences = jobs.messages(processes, "chip")
    assert all("float64" in message for message in differences)
    assert mode == "default" or not differences


def check(folder, case):
    dtype = DTYPES.get(case.split("-")[-1])
    losses, weights = plain_pytorch(torch.float32)
    rounded_losses, rounded = plain_pytorch(dtype) if dtype else (losses, None)
    allowed = 1e-4 + 4 * (rounded_losses - losses).abs().max().item()
    for rank in range(zero_job.RANKS):
        outcome = torch.load(folder / f"{case}.rank{rank}.pt")
        assert outcome["optimizer"] == ("DeepSpeedCPUAdam" if "offload" in case else "FusedAdam")
        torch.testing.assert_close(outcome["losses"], losses[rank], atol=allowed, rtol=0)
        start = tiny_llama.model().state_dict()
        jobs.assert_learnt(outcome["weights"], weights, start, rounded=rounded)


@jobs.each_mode
@pytest.mark.parametrize(
    "cases",
    [
        pytest.param(ON_DEVICE, id="on_device"),
        pytest.param(OFFLOADING, id="offloading", marks=pytest.mark.long),
        pytest.param(HALF, id="half", marks=pytest.mark.long),
    ],
)
def test_zero(tmp_path, mode, cases):
    processes = jobs.run(tmp_path, mode, *jobs.TWO_RANKS, zero_job.__file__, *cases, ranks=2)
    assert_only_float64_is_found(processes, mode)
    for case in cases:
        check(tmp_path, case)


@pytest.mark.long
@jobs.each_mode
def test_trainer_under_deepspeeds_launcher(tmp_path, mode):
    """transformers shards the model while it loads, and resumes in new processes."""
    tiny_llama.model().save_pretrained(tmp_path / "model")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    launcher = ["-m", "deepspeed.launcher.runner", "--num_gpus=2", f"--master_port={port}"]
    gate = ["--fail-on=race,chip,fallback", "--excuse=chip:float64"]
    for part in ("begin", "resume"):
        jobs.run(tmp_path, mode, *gate, *launcher, trainer_job.__file__, part, ranks=2)
    assert (tmp_path / "resume.steps").read_text() == "2"
    weights = safetensors.torch.load_file(tmp_path / "trained/model.safetensors")
    jobs.assert_learnt(weights, plain_pytorch(torch.float32)[1], tiny_llama.model().state_dict())


@pytest.mark.long
@pytest.mark.parametrize("case", ON_DEVICE)
def test_a_missing_wait_would_be_found(tmp_path, case):
    processes = jobs.run_without_waits(
        tmp_path, zero_job.__file__, case, launcher=jobs.TWO_RANKS, ranks=2
    )
    assert jobs.messages(processes, "race")
