"""Real models stay on the aclnn route, so that their traces look like a card's."""

import collections
import functools

import pytest
import torch

import hostnpu
from support import models
from support.memory import release_leftovers

DTYPES = [torch.float32, torch.bfloat16]
OPTIMIZERS = {
    "adamw": torch.optim.AdamW,
    "fused-adamw": functools.partial(torch.optim.AdamW, fused=True),  # The Trainer's default.
    "sgd": functools.partial(torch.optim.SGD, lr=0.01, momentum=0.9, weight_decay=0.01),
}
WITH_DROPOUT = {
    "gpt2": {"attn_pdrop": 0.1, "embd_pdrop": 0.1, "resid_pdrop": 0.1},
    "bert": {"hidden_dropout_prob": 0.1, "attention_probs_dropout_prob": 0.1},
}


def on_device(name, dtype):
    model, batch = models.to_device(*models.build(name, **WITH_DROPOUT.get(name, {})))
    batch = {key: x.to(dtype) if x.is_floating_point() else x for key, x in batch.items()}
    return model.to(dtype), batch


def assert_mostly_aclnn(trace):
    host = collections.Counter(launch.name for launch in trace.launches if launch.route == "host")
    assert len(trace.launches) > 100
    assert host.total() <= 0.02 * len(trace.launches), f"{host} of {len(trace.launches)}"


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
@pytest.mark.parametrize("make_optimizer", OPTIMIZERS.values(), ids=OPTIMIZERS)
@pytest.mark.parametrize("name", models.CORE_MODELS)
def test_training_steps(name, make_optimizer, dtype):
    model, batch = on_device(name, dtype)
    optimizer = make_optimizer(model.parameters())
    with hostnpu.trace() as trace:
        for _ in range(2):
            model(**batch).loss.backward()
            torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
            optimizer.step()
            optimizer.zero_grad()
    assert_mostly_aclnn(trace)


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
@pytest.mark.parametrize("name", models.LANGUAGE_MODELS)
def test_greedy_generation(name, dtype):
    model, batch = on_device(name, dtype)
    model.generation_config.eos_token_id = [2, 3]
    model.generation_config.min_new_tokens = 4
    with hostnpu.trace() as trace:
        models.greedy_tokens(model, batch)
    assert_mostly_aclnn(trace)


@pytest.mark.parametrize("larger", [(20, 128), (2, 1280)], ids=["batch", "length"])
def test_memory_of_a_step_grows_no_faster_than_its_tokens(larger):
    release_leftovers()
    model, _ = on_device("qwen2", torch.float32)

    def peak(shape):
        tokens = torch.randint(models.VOCABULARY, shape, device="npu")
        model.zero_grad()
        torch.npu.reset_peak_memory_stats()
        before = torch.npu.memory_allocated()
        model(input_ids=tokens, labels=tokens).loss.backward()
        return torch.npu.max_memory_allocated() - before

    assert peak(larger) <= 10 * peak((2, 128))


@pytest.mark.parametrize("make_optimizer", OPTIMIZERS.values(), ids=OPTIMIZERS)
def test_clipping_and_optimizers_match_the_cpu_with_no_host_launch(make_optimizer):
    def train(device):
        torch.manual_seed(0)
        weights = [torch.randn(shape).to(device) for shape in ((3, 37), (5,), ())]
        optimizer = make_optimizer(weights)
        for _ in range(3):
            for weight in weights:
                weight.grad = torch.randn(weight.shape).to(device)
            torch.nn.utils.clip_grad_norm_(weights, 1.0)
            optimizer.step()
        return [weight.cpu() for weight in weights]

    with hostnpu.trace() as trace:
        actual = train("npu")
    torch.testing.assert_close(actual, train("cpu"))
    assert {launch.name for launch in trace.launches if launch.route == "host"} == set()
