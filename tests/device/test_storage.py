"""Factories, views and storage operations, against the CPU."""

import pytest
import torch

import hostnpu


def describe(tensor):
    return tensor.shape, tensor.stride(), tensor.storage_offset(), tensor.untyped_storage().nbytes()


CASES = {
    "view": lambda x: x.view(4, -1),
    "reshape": lambda x: x.view(2, 12)[:, :6].reshape(2, 2, 3),
    "as_strided": lambda x: x.as_strided((3, 3), (2, 5), 1),
    "unfold": lambda x: x.unfold(0, 5, 3),
    "complex": lambda x: torch.view_as_real(torch.view_as_complex(x.view(12, 2))[3:]),
    "dtype": lambda x: x.view(torch.int16),
    "rank 9": lambda x: x.view(1, 2, 1, 2, 1, 2, 1, 3, 1).transpose(1, 7),
    "shrink": lambda x: x.resize_(2, 3),
    "grow": lambda x: x[4:].resize_(100)[:20],
    "same sizes": lambda x: x.view(4, 6).t().resize_(6, 4),
    "format": lambda x: x.resize_(1, 2, 3, 4, memory_format=torch.contiguous_format),
    "set nothing": lambda x: x.set_(),
    "set tensor": lambda x: x.new_empty(0).set_(x[2::3]),
    "set storage": lambda x: x.new_empty(0).set_(x.untyped_storage()),
    "set strides": lambda x: x.new_empty(0).set_(x.untyped_storage(), 2, (2, 3), (1, 4)),
    "set and grow": lambda x: x.new_empty(0).set_(x.untyped_storage(), 2, (5, 6))[:3],
    "set scalar": lambda x: x.new_empty(0).set_(x.untyped_storage(), 5, (), ()),
    "empty": lambda x: x.new_empty(3, 0, 2),
    "empty_strided": lambda x: x.new_empty_strided((2, 3), (10, 2))[:0],
}


@pytest.mark.parametrize("case", CASES)
def test_matches_the_cpu_without_a_launch(case):
    expected = CASES[case](torch.arange(24.0))
    with hostnpu.trace() as trace:
        result = CASES[case](torch.arange(24.0).to("npu:1"))
    assert result.device == torch.device("npu:1")
    assert describe(result) == describe(expected)
    assert torch.equal(result.cpu(), expected)
    assert trace.launches == []


def test_views_follow_a_resized_storage():
    base = torch.arange(4.0).npu()
    view = base[1:3]
    base.untyped_storage().resize_(1 << 21)
    base.mul_(2)
    assert view.tolist() == [2, 4]
    assert view.is_set_to(base[1:3])
    assert not view.is_set_to(base)


def test_storages_move():
    storage = torch.tensor([1, 2, 3], dtype=torch.uint8).untyped_storage().npu(1)
    assert storage.is_npu
    assert storage.clone().device == torch.device("npu:1")
    assert storage.cpu().tolist() == [1, 2, 3]


@pytest.mark.parametrize(
    ("misuse", "message"),
    [
        (lambda x: x.resize_(-1), "negative dimension"),
        (lambda x: x.resize_(1 << 50), "NPU out of memory"),
        (lambda x: x.resize_(1 << 40, 1 << 40), "overflow"),
        (lambda x: x.as_strided_((5,), (1,)), "out of bounds"),
        (lambda x: x.set_(x.to("npu:1").untyped_storage(), 0, (4,)), "devices must match"),
        (lambda x: x.set_(x.untyped_storage(), 0, (2, 2), (1,)), "mismatch|unequal"),
        (lambda x: x.set_(x.untyped_storage(), 1, (1 << 50,)), "NPU out of memory"),
        (lambda x: x.new_empty(1, pin_memory=True), "Only dense CPU tensors can be pinned"),
    ],
)
def test_a_failure_leaves_the_tensor_intact(misuse, message):
    tensor = torch.arange(4.0).npu()
    with pytest.raises(RuntimeError, match=message):
        misuse(tensor)
    assert describe(tensor) == ((4,), (1,), 0, 16)
    assert tensor.tolist() == [0, 1, 2, 3]
