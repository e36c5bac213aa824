"""TRL with activation offloading, against the CPU without it."""

import functools

import jobs
import pytest
import tiny_llama
import torch
import trl_job


@functools.cache
def sft_on_cpu(half):
    return trl_job.sft(half, on_cpu=True)


def check_sft(folder, case):
    outcome, expected = torch.load(folder / f"{case}.pt"), sft_on_cpu(half=False)
    assert (outcome["device"], expected["device"]) == ("npu", "cpu")
    rounded = sft_on_cpu(half=True)["weights"] if case == "sft-bf16" else None
    start = tiny_llama.model().state_dict()
    jobs.assert_learnt(outcome["weights"], expected["weights"], start, rounded=rounded)
    # A loss near 4, from logits that are rounded to 8 bits.
    allowed = 1e-4 if rounded is None else 2**-6
    torch.testing.assert_close(outcome["losses"], expected["losses"], atol=allowed, rtol=0)


def check_grpo(folder):
    """The device's samples are its own. Plain PyTorch learns from the same ones."""
    outcome = torch.load(folder / "grpo.pt")
    assert (outcome["device"], len(outcome["samples"])) == ("npu", trl_job.STEPS)
    model, tokenizer = tiny_llama.model(), tiny_llama.tokenizer()
    optimizer = torch.optim.SGD(model.parameters(), trl_job.RATE)
    for samples in outcome["samples"]:
        rewards = torch.tensor([trl_job.reward(tokens) for _, tokens in samples])
        groups = rewards.view(-1, trl_job.GROUP)
        advantages = (groups - groups.mean(1, True)) / (groups.std(1, keepdim=True) + 1e-4)
        count = sum(len(tokens) for _, tokens in samples)
        optimizer.zero_grad()
        for (prompt, tokens), advantage in zip(samples, advantages.flatten(), strict=True):
            given = torch.tensor([tokenizer.encode(prompt) + tokens[:-1]])
            scores = model(given).logits[0, -len(tokens) :].log_softmax(-1)
            chosen = scores[range(len(tokens)), tokens]
            assert (chosen > scores.topk(trl_job.TOP_K).values[:, -1] - 1e-4).all()
            (-advantage * chosen.sum() / count).backward()
        optimizer.step()
    jobs.assert_learnt(outcome["weights"], model.state_dict(), tiny_llama.model().state_dict())


@jobs.each_mode
def test_sft_and_grpo(tmp_path, monkeypatch, mode):
    monkeypatch.chdir(tmp_path)
    processes = jobs.run(tmp_path, mode, trl_job.__file__, *trl_job.CASES)
    assert not jobs.messages(processes, "race", "chip", "fallback")
    check_sft(tmp_path, "sft")
    check_sft(tmp_path, "sft-bf16")
    check_grpo(tmp_path)


@pytest.mark.long
@pytest.mark.parametrize("case", trl_job.CASES)
def test_a_missing_wait_of_the_offloading_would_be_found(tmp_path, case):
    assert jobs.messages(jobs.run_without_waits(tmp_path, trl_job.__file__, case), "race")
