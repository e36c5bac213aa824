"""Reductions, softmax, the loss, normalisation and pooling, as a C program meets them."""

import numpy as np
import pytest
import torch

from support import acl
from support.acl import DType

from .c_arguments import assert_refused, flags, ints, real, whole

pytestmark = pytest.mark.fresh

FLOAT = DType.FLOAT


def test_reduction_refusals():
    x = real(2, 3)
    for operator in ("aclnnReduceSum", "aclnnMean"):
        assert_refused(
            operator,
            (x, ints(2), False, FLOAT, real(2), "dims is 2"),
            (x, ints(1, -1), False, FLOAT, real(2), "axis 1 twice"),
            (x, ints(1), True, FLOAT, real(2), "must have shape [2, 1]"),
            (x, ints(1), False, DType.FLOAT16, real(2), "must have dtype DT_FLOAT16"),
        )
    assert_refused("aclnnMax", (real(2, 0), real(), "axis 1"), (x, real(2), "must have shape []"))
    assert_refused(
        "aclnnArgMax",
        (x, -3, False, whole(2), "dim is -3"),
        (real(2, 0), 1, False, whole(2), "at least one element"),
    )
    assert_refused("aclnnCumsum", (x, 0, FLOAT, real(3, 2), "must have shape [2, 3]"))
    order, half = acl.scalar(-1, DType.DOUBLE), acl.Tensor.empty([], DType.FLOAT16)
    assert_refused(
        "aclnnLinalgVectorNorm",
        (real(0), order, ints(), False, FLOAT, real(), "at least one element"),
        (x, order, ints(), False, DType.FLOAT16, half, "dtype is DT_FLOAT16"),
    )


def test_argmax_may_give_int32():
    out = acl.Tensor.empty([2], DType.INT32)
    acl.run("aclnnArgMax", acl.Tensor.of(np.float32([[1, 3, 3], [2, 1, 0]])), 1, False, out)
    assert out.read().tolist() == [1, 0]


def test_softmax_and_loss_refusals():
    x, labels, weight = real(2, 3), whole(2), real(3)
    for name in ("aclnnSoftmax", "aclnnLogSoftmax"):
        assert_refused(name, (x, 2, x, "dim is 2"), (x, 1, real(6), "out has shape [6]"))
        assert_refused(f"{name}Backward", (real(2), x, 1, x, "gradOutput has shape [2]"))
    assert_refused(
        "aclnnNLLLoss",
        (real(2, 3, 1), labels, weight, 1, -1, real(), real(), "self has shape [2, 3, 1]"),
        (x, whole(3), weight, 1, -1, real(), real(), "target has shape [3]"),
        (x, labels, real(2), 1, -1, real(), real(), "weight has shape [2]"),
        (x, labels, weight, 3, -1, real(), real(), "reduction is 3"),
        (x, labels, weight, 0, -1, real(), real(), "out has shape []"),
        (x, labels, weight, 1, -1, real(), real(0), "totalWeight has shape [0]"),
    )
    assert_refused(
        "aclnnNLLLossBackward",
        (real(), x, labels, weight, 0, -1, real(), x, "gradOutput has shape []"),
        (real(), x, labels, weight, 1, -1, real(), real(2, 2), "gradInput has shape [2, 2]"),
    )


def test_a_bad_label_writes_nothing():
    labels, grad_input = acl.Tensor.of(np.int32([0, 3])), real(2, 3)
    with pytest.raises(acl.Failed, match="Target 3 is out of bounds"):
        acl.run(
            "aclnnNLLLossBackward", real(), real(2, 3), labels, real(3), 1, -1, real(), grad_input
        )
    assert grad_input.is_untouched()


def test_row_normalisation_refusals():
    x, row, statistic = real(2, 3), ints(3), real(2, 1)
    assert_refused(
        "aclnnLayerNorm",
        (x, ints(2), None, None, 0.1, x, None, None, "normalizedShape is [2]"),
        (x, ints(), None, None, 0.1, x, None, None, "normalizedShape is []"),
        (x, row, real(2), None, 0.1, x, None, None, "weight has shape [2]"),
        (x, row, None, None, 0.1, x, real(4), None, "mean has shape [4]"),
    )
    inputs = (x, x, row, statistic, statistic, None, None)
    assert_refused(
        "aclnnLayerNormBackward",
        (*inputs, flags(True), x, None, None, "outputMask has 1 flags"),
        (*inputs, flags(False, False, True), None, None, real(2), "gradBias has shape [2]"),
    )
    lacking = (*inputs, flags(True, True, False), x, None, None)
    assert "gradWeight" in acl.refusal("aclnnLayerNormBackward", *lacking, status=acl.NULL_ARGUMENT)
    assert_refused("aclnnRmsNorm", (x, real(2), 0.1, x, statistic, "gamma is [2]"))
    assert_refused("aclnnRmsNormGrad", (x, x, real(4), real(3), x, real(3), "rstd has shape [4]"))


def test_layer_norm_needs_no_parameters_or_statistics():
    x, out = acl.Tensor.of(np.float32([[1, 3], [8, 0]])), real(2, 2)
    acl.run("aclnnLayerNorm", x, ints(2), None, None, 0.0, out, None, None)
    assert out.read().tolist() == [[-1, 1], [1, -1]]


def test_batch_norm_refusals():
    x, three = real(2, 3), real(3)

    def arguments(x, running, training):
        return x, None, None, running, running, training, 0.1, 0.1, x, three, three

    assert_refused(
        "aclnnBatchNorm",
        (*arguments(three, None, True), "input has shape [3]"),
        (*arguments(real(0, 3), None, True), "at least one element"),
        (*arguments(x, real(2), True), "runningMean has shape [2]"),
    )
    null = acl.NULL_ARGUMENT
    assert "runningMean" in acl.refusal("aclnnBatchNorm", *arguments(x, None, False), status=null)
    unsaved = (x, x, None, three, three, None, None, True, 0.1, flags(1, 0, 0), x, None, None)
    assert "saveMean" in acl.refusal("aclnnBatchNormBackward", *unsaved, status=null)


def test_fused_refusals():
    x = real(2, 4)
    assert_refused(
        "aclnnSwiGlu", (real(2, 3), 1, real(2, 1), "even length"), (x, 1, x, "out has shape [2, 4]")
    )
    x = real(1, 2, 4)
    assert_refused(
        "aclnnRotaryPositionEmbedding",
        (x, real(1, 1, 2), x, 0, x, "cos has shape [1, 1, 2]"),
        (x, x, x, 2, x, "mode is 2"),
    )


def window(kernel=(2,), stride=(), padding=(0,), dilation=(1,), ceil_mode=False):
    return ints(*kernel), ints(*stride), ints(*padding), ints(*dilation), ceil_mode


def test_pooling_refusals():
    x, out, indices = (
        real(1, 1, 4, 4),
        real(1, 1, 2, 2),
        acl.Tensor.empty([1, 1, 2, 2], DType.INT32),
    )
    assert_refused(
        "aclnnMaxPool2dWithIndices",
        (real(4, 4), *window(), out, indices, "self has shape [4, 4]"),
        (x, *window(kernel=(2, 2, 2)), out, indices, "kernelSize has 3 values"),
        (x, *window(stride=(1, 0)), out, indices, "stride is [1, 0]"),
        (x, *window(padding=(2,)), out, indices, "padding is 2"),
        (x, *window(kernel=(5,)), out, indices, "span 5 elements"),
        (x, *window(dilation=(2,)), out, indices, "dilation must be 1"),
        (x, *window(), x, indices, "out has shape [1, 1, 4, 4]"),
    )
    mask = acl.Tensor.empty([1, 1, 4, 32], DType.INT8)
    assert_refused("aclnnMaxPool2dWithMask", (x, *window(), out, mask, "shape [1, 1, 4, 64]"))


@pytest.mark.fresh(chip="910")  # Later chips refuse dilation.
@pytest.mark.parametrize("settings", [((3, 2), (2, 1), (1, 1), (1, 2), True), ((1, 1), (1,))])
def test_pooling_with_a_mask(settings):
    x = torch.randn(2, 3, 8, 9, generator=torch.Generator().manual_seed(0), requires_grad=True)
    expected = torch.max_pool2d(x, *settings)
    grad = expected.detach() + 1
    expected.backward(grad)

    taps, outputs = np.prod(settings[0]).item(), expected[0, 0].numel()
    mask = acl.Tensor.empty([2, 3, taps, (-(-outputs // 16) + 1) * 32], DType.INT8)
    self, out, grad_input = acl.Tensor.of(x.detach().numpy()), real(*grad.shape), real(*x.shape)
    acl.run("aclnnMaxPool2dWithMask", self, *window(*settings), out, mask)
    grad_output = acl.Tensor.of(grad.numpy())
    acl.run(
        "aclnnMaxPool2dWithMaskBackward", grad_output, self, mask, *window(*settings), grad_input
    )
    np.testing.assert_array_equal(out.read(), expected.detach().numpy())
    np.testing.assert_allclose(grad_input.read(), x.grad.numpy(), rtol=1e-6)
