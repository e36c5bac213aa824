"""Models at their real sizes, against the bytes that PyTorch's own tracker counts for them."""

from pathlib import Path
from unittest import mock

import pytest
import torch

from support import run_fresh, run_python

# Layers, width, MLP width, heads, key heads, vocabulary.
LLAMAS = {
    "1B": (16, 2048, 8192, 32, 8, 128256),
    "7B": (32, 4096, 11008, 32, 32, 32000),
    "32B": (64, 5120, 27648, 40, 8, 152064),
}
TOKENS = 2048
EXAMPLE = Path(__file__).parents[2] / "examples/will_it_fit.py"


def llama(size, device):
    import transformers

    names = "num_hidden_layers hidden_size intermediate_size num_attention_heads"
    names += " num_key_value_heads vocab_size"
    config = transformers.LlamaConfig(**dict(zip(names.split(), LLAMAS[size], strict=True)))
    config.use_cache = False
    with torch.device(device):
        return transformers.AutoModelForCausalLM.from_config(config, dtype=torch.bfloat16)


def forward_and_backward(model, device):
    ids = torch.zeros(1, TOKENS, dtype=torch.long, device=device)
    # Otherwise transformers builds a mask for fake tensors, whose values it cannot look at.
    with mock.patch(
        "transformers.models.llama.modeling_llama.create_causal_mask", lambda **_: None
    ):
        model(input_ids=ids, labels=ids).loss.backward()


def peak_here(size):
    forward_and_backward(llama(size, "npu"), "npu")
    return torch.npu.max_memory_allocated()


def peak_of_tensors_alone(size):
    """The CPU has flash attention too, so this is a GPU's peak without its workspaces."""
    from torch._subclasses import FakeTensorMode
    from torch.distributed._tools.mem_tracker import MemTracker

    with FakeTensorMode():
        model = llama(size, "cpu")
        tracker = MemTracker()
        tracker.track_external(model)
        with tracker:
            forward_and_backward(model, "cpu")
    return tracker.get_tracker_snapshot("peak")[torch.device("cpu")]["Total"]


@pytest.mark.parametrize(
    "size", ["1B", *(pytest.param(size, marks=pytest.mark.long) for size in ("7B", "32B"))]
)
def test_our_workspaces_hardly_add_to_the_peak(size):
    ours, theirs = (
        run_fresh(peak_here, size, dry=1, memory="1TiB"),
        run_fresh(peak_of_tensors_alone, size),
    )
    assert ours == pytest.approx(theirs, rel=0.02)


@pytest.mark.long
@pytest.mark.parametrize(
    "job", ["8 llama-7b", "8 llama-70b --lora", "64 llama-70b", "16 qwen3-30b-a3b"]
)
def test_the_examples_jobs_fit(job):
    ranks, *arguments = job.split()
    done = run_python("-m", "hostnpu", "run", "--dry", "--ranks", ranks, EXAMPLE, *arguments)
    assert "It fits" in done.stderr and "race" not in done.stderr
