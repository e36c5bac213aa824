"""Operators that only a C program calls, against their formulas in PyTorch on the CPU."""

import ctypes

import numpy as np
import pytest
import torch
from torch.nn import functional

from support import acl
from support.acl import DType

from .c_arguments import assert_refused, ints, number, real, whole
from .test_arithmetic_from_c import assert_holds, upload

pytestmark = pytest.mark.fresh


def check(operator, *arguments, gives, then=()):
    """Tensors are uploaded. The outputs follow the arguments, and `then` follows them."""
    expected = gives if isinstance(gives, tuple) else (gives,)
    outputs = [(real if each.is_floating_point() else whole)(*each.shape) for each in expected]
    given = [upload(each) if torch.is_tensor(each) else each for each in arguments]
    acl.run(operator, *given, *outputs, *then)
    for output, values in zip(outputs, expected, strict=True):
        assert_holds(output, values)


@pytest.mark.parametrize("rows", [5, 0])
def test_rearranging(rows):
    x, index = torch.randn(rows, 6, 7), torch.tensor([[4, 0], [4, 5]], dtype=torch.int32)
    check("aclnnPermute", x, ints(2, 0, 1), gives=x.permute(2, 0, 1))
    check("aclnnSlice", x, -1, -6, 100, 2, gives=x[..., -6::2])
    check("aclnnGatherV2", x, 1, index, gives=x[:, index])
    check("aclnnRepeatInterleaveIntWithDim", x, 3, 1, 18, gives=x.repeat_interleave(3, 1))
    check("aclnnIndexSelect", x, -1, index[0], gives=x[..., index[0]])
    target, source = upload(x), torch.randn(rows, 2, 7)
    acl.run("aclnnInplaceIndexCopy", target, 1, upload(index[0]), upload(source))
    assert_holds(target, x.index_copy(1, index[0].long(), source))
    filled = x.index_fill(2, torch.tensor([0, 5]), 9)
    check("aclnnIndexFillTensor", x, 2, ints(0, 5), number(9), gives=filled)


@pytest.mark.parametrize("descending", [False, True])
def test_argsort(descending):
    x = torch.randint(5, (4, 37)).float()
    x[1, 3] = torch.nan
    for axis in (0, 1):
        expected = x.argsort(dim=axis, descending=descending, stable=True)
        check("aclnnArgsort", x, axis, descending, gives=expected)


@pytest.mark.parametrize("order", [1, 2, 3.5, torch.inf])
def test_norm(order):
    x = torch.randn(4, 5, 37)
    expected = torch.linalg.vector_norm(x, order, [0, 2], keepdim=True)
    check("aclnnNorm", x, number(order), ints(0, 2), True, gives=expected)


def test_a_total_may_have_one_axis():
    x = torch.randn(37)
    check("aclnnReduceSum", x, ints(0), False, DType.FLOAT, gives=x.sum()[None])


def test_max_pool():
    x = torch.randn(2, 3, 9, 11)
    expected = functional.max_pool2d(x, (3, 2), (2, 1), (1, 0), ceil_mode=True)
    window = ints(3, 2), ints(2, 1), 0, ints(1, 0, 1, 0), ints(1, 1), 1
    check("aclnnMaxPool", x, *window, gives=expected)


def test_the_norm_of_a_sum_may_replace_that_sum():
    a, b, gamma, out = torch.randn(3, 37), torch.randn(3, 37), torch.randn(37), real(3, 37)
    acl.run("aclnnAddRmsNorm", upload(a), upload(b), upload(gamma), 1e-6, out, real(3, 1), out)
    assert_holds(out, functional.rms_norm(a + b, [37], gamma, 1e-6))


def test_cross_entropy_with_logits():
    x, labels = torch.randn(5, 37), torch.randn(5, 37).softmax(-1)
    loss = functional.cross_entropy(x, labels, reduction="none")
    check("aclnnSoftmaxCrossEntropyWithLogits", x, labels, gives=(loss, x.softmax(-1) - labels))


@pytest.mark.parametrize("upper", [False, True])
@pytest.mark.parametrize("transpose", [False, True])
@pytest.mark.parametrize("unit", [False, True])
def test_triangular_solve(upper, transpose, unit):
    a, b = torch.randn(3, 6, 6) / 4 + 2 * torch.eye(6), torch.randn(3, 6, 4)
    matrix, side = (a.mT, not upper) if transpose else (a, upper)
    expected = torch.linalg.solve_triangular(matrix, b, upper=side, unitriangular=unit)
    check("aclnnTriangularSolve", b, a, upper, transpose, unit, gives=(expected, a))


def test_tiled_weight_keeps_its_values_and_rounds_its_size_up():
    weight = torch.randn(20, 33)
    on_device, size = upload(weight), ctypes.c_uint64()
    acl.run("aclnnTransMatmulWeight", on_device)
    assert_holds(on_device, weight)
    acl.call("aclnnCalculateMatmulWeightSizeV2", ints(20, 33), DType.FLOAT16, ctypes.byref(size))
    assert size.value == 32 * 48


def test_refusals():
    x = real(2, 3)
    assert_refused("aclnnPermute", (x, ints(0, 0), real(2, 3), "dims"))
    assert_refused("aclnnSlice", (x, 1, 0, 3, 0, real(2, 3), "step"))
    assert_refused("aclnnIndexFillTensor", (x, 1, ints(3), number(1), real(2, 3), "index"))
    assert_refused("aclnnTriangularSolve", (x, x, False, False, False, real(2, 3), None, "A"))
    index = acl.Tensor.of(np.array([0], np.int32))
    assert_refused("aclnnGatherV2", (x, 0, index, real(2, 3), "must have shape [1, 3]"))
