"""What the first release stored still loads, and its generator state gives the same numbers.

Run as a script, this file writes the checkpoint. The one in `stored/` is from commit 8b9e624.
"""

from pathlib import Path

import torch

CHECKPOINT = Path(__file__).with_name("stored") / "checkpoint-1.pt"


def tensors():
    base = torch.arange(6.0).view(2, 3).npu()
    return [base, base.T[1:], base.bfloat16(), base.long().to("npu:1")]


def draws():
    ones = torch.ones(40, device="npu")
    results = [
        torch.rand(9, device="npu"),
        torch.randn(9, device="npu"),
        torch.nn.functional.dropout(ones, 0.5),
        torch.randint(100, (9,), device="npu"),
        torch.bernoulli(ones / 2),
        torch.randperm(9, device="npu"),
        torch.multinomial(ones, 5),
        torch.rand(9, device="npu"),
    ]
    return [each.cpu() for each in results]


def test_tensors_keep_their_device_values_and_sharing():
    loaded = torch.load(CHECKPOINT)["tensors"]
    for each, expected in zip(loaded, tensors(), strict=True):
        assert (each.device, each.dtype) == (expected.device, expected.dtype)
        assert each.tolist() == expected.tolist()
    assert loaded[1].data_ptr() == loaded[0][0, 1:].data_ptr()


def test_a_generator_goes_on_as_it_did():
    stored = torch.load(CHECKPOINT)
    torch.npu.set_rng_state(stored["generator"])
    torch.testing.assert_close(draws(), stored["draws"])


if __name__ == "__main__":
    torch.manual_seed(3)
    draws()
    generator = torch.npu.get_rng_state()
    torch.save({"tensors": tensors(), "generator": generator, "draws": draws()}, CHECKPOINT)
