"""The shape, indexing, random and training operators, as a C program meets them."""

import ctypes

import numpy as np
import pytest

from support import acl
from support.acl import DType

from .c_arguments import assert_lacked, assert_refused, ints, listed, number, octets, real, whole

pytestmark = pytest.mark.fresh


def test_joining_refusals():
    assert_refused(
        "aclnnCat",
        (listed(), 0, real(0), "tensors is empty"),
        (listed(real()), 0, real(1), "no axes"),
        (listed(real(2, 3)), 2, real(2, 3), "dim is 2"),
        (listed(real(2, 3), real(2, 4)), 0, real(4, 3), "tensors[1] has shape [2, 4]"),
        (listed(real(2, 3), real(3)), 0, real(3, 3), "tensors[1] has shape [3]"),
        (listed(real(2), real(3)), 0, real(4), "must have shape [5]"),
        (listed(real(2)), 0, whole(2), "out has dtype DT_INT64"),
    )
    assert_refused(
        "aclnnStack",
        (listed(), 0, real(0), "tensors is empty"),
        (listed(real(2)), -3, real(1, 2), "dim is -3"),
        (listed(real(2), real(3)), 0, real(2, 2), "tensors[1] has shape [3]"),
        (listed(real(3), real(3)), 1, real(2, 3), "must have shape [3, 2]"),
    )


def test_padding_triangle_and_range_refusals():
    zero, one = number(0), number(1)
    assert_refused(
        "aclnnConstantPadNd",
        (real(2), ints(1), zero, real(3), "pad has 1 numbers"),
        (real(2), ints(0, 0, 0, 0), zero, real(2), "pad has 4 numbers"),
        (real(2), ints(-3, 4), zero, real(3), "pad is (-3, 4)"),
        (real(2), ints(-1, -(2**63)), zero, real(3), "must crop at most"),
        (real(2), ints(2**63 - 1, 2**63 - 1), zero, real(0), "too long"),
        (real(2), ints(1, 1), zero, real(3), "must have shape [4]"),
        (octets(2), ints(1, 1), number(300), octets(4), "value is 300"),
    )
    assert_refused(
        "aclnnTriu",
        (real(3), 0, real(3), "self has 1 dimensions"),
        (real(2, 3), 0, real(3, 2), "must have shape [2, 3]"),
        (real(2, 3), 0, octets(2, 3), "out has dtype DT_UINT8"),
    )
    assert_refused(
        "aclnnArange",
        (zero, one, zero, real(1), "step is 0"),
        (one, zero, one, real(1), "step is 1"),
        (zero, number(np.inf), one, real(1), "must be finite"),
        (number(-1e30), zero, one, whole(1), "start is -1e+30"),
    )


def test_lookup_refusals():
    assert_lacked("aclnnEmbedding", (real(4, 3), real(2), real(2, 3), "indices not implemented"))
    assert_refused(
        "aclnnEmbedding",
        (real(4), whole(2), real(2), "weight has 1 dimensions"),
        (real(4, 3), whole(2), real(2, 4), "must have shape [2, 3]"),
        (real(4, 3), whole(2), octets(2, 3), "out has dtype DT_UINT8"),
    )
    assert_refused(
        "aclnnEmbeddingDenseBackward",
        (real(2, 3), whole(3), 4, -1, False, real(4, 3), "gradOutput has shape [2, 3]"),
        (real(2, 3), whole(2), 5, -1, False, real(4, 3), "must have shape [5, 3]"),
    )
    assert_refused(
        "aclnnGather",
        (real(2, 3), 2, whole(2, 3), real(2, 3), "dim is 2"),
        (real(2, 3), 1, whole(3, 3), real(3, 3), "index has shape [3, 3]"),
        (real(2, 3), 1, whole(2), real(2), "index has shape [2]"),
        (real(2, 3), 1, whole(2, 5), real(2, 3), "must have shape [2, 5]"),
    )
    assert_refused(
        "aclnnIndex",
        (real(2), listed(whole(1), whole(1)), real(1), "indices has 2 tensors"),
        (real(2), listed(whole(0)), real(2), "at least one tensor"),
        (real(4, 4), listed(whole(2), whole(3)), real(3), "do not broadcast"),
        (real(4, 5), listed(whole(0), whole(3)), real(3, 4), "must have shape [4, 3]"),
    )


def test_random_and_scaling_refusals():
    normal = (real(2), ctypes.c_float(0), ctypes.c_float(-1), 0, 0)
    assert_refused("aclnnInplaceNormal", (*normal, "std is -1"))
    assert_refused("aclnnInplaceUniform", (real(2), 1.0, 0.0, 0, 0, "from and to are 1 and 0"))
    assert_refused(
        "aclnnDropoutGenMaskV2",
        (ints(129), 0.5, 0, 0, DType.FLOAT, octets(16), "must have 32 bytes"),
        (ints(-1, -1), 0.5, 0, 0, DType.FLOAT, octets(16), "shape is [-1, -1]"),
        (ints(2**32, 2**32), 0.5, 0, 0, DType.FLOAT, octets(0), "must be the shape of a tensor"),
        (ints(1), np.nan, 0, 0, DType.FLOAT, octets(16), "p is nan"),
    )
    assert_refused(
        "aclnnDropoutDoMask",
        (real(129), octets(16), 0.5, real(129), "must have 32 bytes"),
        (real(3), octets(16), -0.5, real(3), "p is -0.5"),
        (real(3), octets(16), 0.5, real(4), "must have shape [3]"),
    )
    assert_refused(
        "aclnnForeachNonFiniteCheckAndUnscale",
        (listed(real(2)), real(0), real(1), "foundInf has shape [0]"),
    )
    steps = acl.Tensor.empty([1], DType.INT32)
    assert_refused(
        "aclnnAmpUpdateScale",
        (real(1), steps, real(1), 2.0, 0.5, 1, real(0), steps, "scaleOut has shape [0]"),
    )


def test_optimizer_refusals():
    def row(mean, grad, step, message):
        return real(2), mean, real(2), None, grad, step, 0.1, 0.9, 0.99, 0.0, 1e-8, False, message

    assert_refused(
        "aclnnApplyAdamW",
        row(real(1), real(2), real(), "mean has shape [1]"),
        row(real(2), acl.Tensor.empty([2], DType.FLOAT16), real(), "grad has dtype DT_FLOAT16"),
        row(real(2), real(2), real(0), "step has shape [0]"),
    )


def test_mask_bits_are_least_significant_first():
    bits = np.random.default_rng(0).integers(256, size=144, dtype=np.uint8)
    out = real(3, 350)
    ones = acl.Tensor.of(np.ones((3, 350), np.float32))
    acl.run("aclnnDropoutDoMask", ones, acl.Tensor.of(bits), 0.5, out)
    assert (out.read().ravel() == 2 * np.unpackbits(bits, bitorder="little")[:1050]).all()


def test_extreme_diagonals_keep_all_or_nothing():
    ones, out = acl.Tensor.of(np.ones((2, 3), np.float32)), real(2, 3)
    for diagonal, upper in ((2**63 - 1, 0), (-(2**63), 1)):
        for operator, expected in (("aclnnTriu", upper), ("aclnnTril", 1 - upper)):
            acl.run(operator, ones, diagonal, out)
            assert (out.read() == expected).all()


def test_output_that_overwrites_its_own_indices_stays_in_bounds():
    table = acl.Tensor.of(np.full(4, 2**50))
    memory = acl.Tensor.of(np.zeros(100, np.int64))
    acl.run("aclnnGather", table, 0, memory.view([99]), memory.view([99], offset=1))
    assert (memory.read()[1:] == 2**50).all()
