"""Elementwise operators, products, convolution and attention, as a C program meets them."""

import numpy as np
import pytest
import torch
from torch.nn import functional

from support import acl
from support.acl import DType

from .c_arguments import assert_refused, flags, ints, number, octets, real, whole

pytestmark = pytest.mark.fresh


def upload(tensor):
    return acl.Tensor.of(tensor.detach().numpy())


def assert_holds(tensor, expected):
    torch.testing.assert_close(torch.from_numpy(tensor.read()), expected)


def test_elementwise_refusals():
    x, one = real(2, 3), acl.scalar(1, DType.INT64)
    assert_refused(
        "aclnnAdd",
        (x, real(2), one, real(2, 3), "other has shape [2], which does not broadcast"),
        (x, x, one, real(3), "must have shape [2, 3]"),
        (x, x, one, whole(2, 3), "out has dtype DT_INT64"),
        (whole(2), whole(2), number(0.5), whole(2), "alpha is the DT_DOUBLE value 0.5"),
    )
    assert_refused("aclnnDiv", (x, x, whole(2, 3), "cannot be stored in out"))
    assert_refused("aclnnGeluV2", (x, 2, real(2, 3), "approximate is 2"))
    assert_refused("aclnnGeluBackwardV2", (x, x, b"erf", real(2, 3), "approximate is 'erf'"))


def test_gelu_is_the_tanh_form():
    x, grad = torch.randn(37, requires_grad=True), torch.randn(37)
    y, out = functional.gelu(x, approximate="tanh"), real(37)
    acl.run("aclnnGelu", upload(x), out)
    assert_holds(out, y)
    acl.run("aclnnGeluBackward", upload(grad), upload(x), out)
    assert_holds(out, *torch.autograd.grad(y, x, grad))


def test_product_refusals():
    a, b, one = real(2, 3), real(3, 4), number(1)
    assert_refused("aclnnMm", (whole(2, 3), b, real(2, 4), 0, "self not implemented for DT_INT64"))
    assert_refused(
        "aclnnMm",
        (a, a, real(2, 3), 0, "columns of the first must match the rows of the second"),
        (a, b, real(4, 2), 0, "must have shape [2, 4]"),
        (real(3), b, real(4), 0, "self has 1 dimensions"),
        (a, b, real(2, 4), 5, "cubeMathType is 5"),
    )
    assert_refused(
        "aclnnBatchMatMul", (real(2, 2, 3), real(3, 3, 4), real(3, 2, 4), 0, "must broadcast")
    )
    assert_refused("aclnnAddmm", (real(3), a, b, one, one, real(2, 4), 0, "self has shape [3]"))


@pytest.mark.parametrize(
    "shapes", [((5,), (5,)), ((5,), (2, 5, 3)), ((2, 4, 5), (5,)), ((2, 1, 4, 5), (3, 5, 6))]
)
def test_matmul_takes_vectors_and_batches(shapes):
    a, b = map(torch.randn, shapes)
    out = real(*(a @ b).shape)
    acl.run("aclnnMatmul", upload(a), upload(b), out, 0)
    assert_holds(out, a @ b)


def test_convolution_refusals():
    def row(message, weight=(4, 2, 3, 3), bias=None, stride=(1,), groups=1, out=(1, 4, 3, 3)):
        window = ints(*stride), ints(0), ints(1), False, ints(0), groups
        return real(1, 2, 5, 5), real(*weight), bias, *window, real(*out), 0, message

    assert_refused(
        "aclnnConvolution",
        row("must have 3 channels", weight=(4, 3, 3, 3)),
        row("must have the rank of input", weight=(4, 2, 3)),
        row("leaves no output", weight=(4, 2, 6, 3)),
        row("bias has shape [3]", bias=real(3)),
        row("stride is [0]", stride=(0,)),
        row("must have 1 or 2 entries", stride=(1, 1, 1)),
        row("groups is 3", groups=3),
        row("must have shape [1, 4, 3, 3]", out=(1, 4, 5, 5)),
    )
    x, weight = real(1, 2, 5, 5), real(4, 2, 3, 3)
    given = real(1, 4, 3, 3), x, weight, None, ints(1), ints(0), ints(1), False, ints(0), 1
    assert_refused(
        "aclnnConvolutionBackward",
        (*given, flags(True), 0, x, None, None, "outputMask has 1 flags"),
        (*given, flags(False, True, False), 0, None, x, None, "gradWeight has shape"),
    )


B, N, KEY_HEADS, SQ, SK, D = 2, 4, 2, 5, 7, 8
UNBOUNDED = 2**31 - 1
FROM_BNSD = {
    "BNSD": lambda x: x,
    "BSND": lambda x: x.transpose(1, 2),
    "BSH": lambda x: x.transpose(1, 2).flatten(2),
    "SBH": lambda x: x.permute(2, 0, 1, 3).flatten(2),
}


@pytest.mark.parametrize("layout", FROM_BNSD)
def test_attention_layouts(layout):
    q = torch.randn(B, N, SQ, D, requires_grad=True)
    k, v = (torch.randn(B, KEY_HEADS, SK, D, requires_grad=True) for _ in "kv")
    attends = torch.ones(SQ, SK, dtype=torch.bool).tril(SK - SQ)
    y = functional.scaled_dot_product_attention(q, k, v, attends, scale=0.3, enable_gqa=True)
    dy = torch.randn_like(y)

    arrange = FROM_BNSD[layout]
    inputs = [upload(arrange(x)) for x in (q, k, v)]
    masks = None, None, None, acl.Tensor.of(np.triu(np.ones((2048, 2048), bool), 1))
    options = None, 0.3, 1.0, UNBOUNDED, UNBOUNDED, N, layout.encode(), 0, 3
    results = real(B, N, SQ, 8), real(B, N, SQ, 8), None, real(*inputs[0].shape)
    acl.run("aclnnFlashAttentionScore", *inputs, *masks, *options, *results)
    assert_holds(results[-1], arrange(y))

    grads = [real(*x.shape) for x in inputs]
    given = *inputs, upload(arrange(dy)), *masks, *results, *options
    acl.run("aclnnFlashAttentionScoreGrad", *given, *grads, None)
    for grad, expected in zip(grads, torch.autograd.grad(y, (q, k, v), dy), strict=True):
        assert_holds(grad, arrange(expected))


def test_attention_refusals():
    def row(message, key=(B, N, SK, D), pse=None, drop=None, mask=None, keep=1.0, **options):
        heads, layout, mode = ({"heads": N, "layout": b"BNSD", "mode": 0} | options).values()
        query, statistic = real(B, N, SQ, D), real(B, N, SQ, 8)
        inputs = query, real(*key), real(*key), pse, drop, None, mask, None, 1.0, keep
        return *inputs, 0, 0, heads, layout, 0, mode, statistic, statistic, None, query, message

    assert_refused(
        "aclnnFlashAttentionScore",
        row("inputLayout is 'BHSD'", layout=b"BHSD"),
        row("does not fit inputLayout BSH", layout=b"BSH"),
        row("headNum is 3", heads=3),
        row("key has 3 heads", key=(B, 3, SK, D)),
        row("key has the batch, heads, length and head size", key=(1, N, SK, D)),
        row("pse has shape [5, 5]", pse=real(SQ, SQ)),
        row("keepProb is 0", keep=0.0),
        row("dropMask has 4 bytes", drop=octets(4), keep=0.5),
        row("sparseMode is 9", mode=9),
        row("must have shape [2048, 2048]", mask=octets(SQ, SK), mode=2),
    )
