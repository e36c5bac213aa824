"""An output that shares memory with an input gives the right result, or a refusal."""

import numpy as np
import pytest
import torch

from support import acl
from support.memory import release_leftovers

from .cases import Maker, map_tensors
from .compare import CASES


class _OntoAnInput(torch.utils._python_dispatch.TorchDispatchMode):
    """Repeats each call through its out= form, with the output on each of its inputs in turn."""

    tried = 0

    def __torch_dispatch__(self, operator, types, arguments=(), options=None):
        options = options or {}
        expected = operator(*arguments, **options)
        seeded = torch.Tag.nondeterministic_seeded in operator.tags
        if not torch.is_tensor(expected) or operator._schema.is_mutable or seeded:
            return expected
        for position, given in enumerate(arguments):
            if torch.is_tensor(given) and given.is_npu and given.dtype == expected.dtype:
                for shift in (0, 1):
                    self.repeat(operator, list(arguments), options, position, shift, expected)
        return expected

    def repeat(self, operator, arguments, options, position, shift, expected):
        given = arguments[position]
        room = given.new_zeros(max(given.numel(), expected.numel()) + shift)
        arguments[position] = room[: given.numel()].view(given.shape).copy_(given)
        out = room[shift : shift + expected.numel()].view(expected.shape)
        try:
            operator.overloadpacket(*arguments, **options, out=out)
        except RuntimeError:
            return
        self.tried += 1
        torch.testing.assert_close(
            out.cpu(), expected.cpu(), equal_nan=True, rtol=1e-4, atol=1e-4, msg=str(operator)
        )


def test_every_case_with_its_output_on_an_input():

    mode = _OntoAnInput()
    for case in CASES.values():
        dtype = torch.float32 if torch.float32 in case.dtypes else case.dtypes[0]
        for sample in case.samples(Maker(dtype))[:2]:
            arguments = map_tensors(torch.Tensor.npu, sample)
            with mode:
                case.call(*arguments)
    assert mode.tried > 100


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_matmul_onto_its_operand(dtype):
    x, y = torch.randn(2, 70, 70, dtype=dtype)
    for call in (lambda a, b: torch.mm(a, b, out=a), lambda a, b: a.addmm_(a, b, beta=0)):
        torch.testing.assert_close(call(x.npu(), y.npu()).cpu(), x @ y, rtol=1e-4, atol=1e-4)
    with pytest.raises(RuntimeError, match="own place|single memory location"):
        torch.mm(x.npu(), y.npu(), out=x.npu()[:1].expand(70, 70))


def test_an_elementwise_operator_in_place_needs_no_copy():
    release_leftovers()
    x = torch.ones(1 << 20, device="npu")
    torch.npu.reset_peak_memory_stats()
    x.neg_().mul_(x).div_(3)
    assert torch.npu.max_memory_allocated() == torch.npu.memory_allocated()


def rotate(x, out):
    cos, sin = (acl.Tensor.of(np.full((1, 1, 4), value, np.float32)) for value in (0, 1))
    return "aclnnRotaryPositionEmbedding", x, cos, sin, 0, out


@pytest.mark.fresh
def test_a_rotation_in_place_from_c():
    acl.use_device()
    x = acl.Tensor.of(np.array([[[1, 2, 3, 4]]], np.float32))
    acl.run(*rotate(x, x))
    assert x.read().flatten().tolist() == [-3, -4, 1, 2]


@pytest.mark.fresh
def test_a_new_address_cannot_make_an_overlap():
    acl.use_device()
    x, out = (acl.Tensor.empty([1, 1, 4], acl.DType.FLOAT) for _ in range(2))
    size, executor = acl.plan(*rotate(x, out))
    acl.call("aclSetOutputTensorAddr", executor, 0, out, x.data)
    failure = acl.failure("aclnnRotaryPositionEmbedding", None, size, executor, None)
    assert "x overlaps an output" in failure.message
