"""Every reference operator, on every chip, with every dtype in every place, through the C API."""

import itertools

import numpy as np
import pytest
import torch

from support import acl, rules
from support.acl import DType, Format, Tensor

pytestmark = pytest.mark.parametrize(
    "chip", [pytest.param(chip, marks=pytest.mark.fresh(chip=chip)) for chip in rules.CHIPS]
)

PAIRS = list(itertools.product(DType, DType))


def tensors(*shape, format=Format.ND):
    return {dtype: Tensor.empty(shape, dtype, format) for dtype in DType}


def accepts(operator, *arguments):
    """Runs it too, so that an accepted dtype is known to have a kernel."""
    try:
        acl.run(operator, *arguments)
    except acl.Failed as failure:
        assert failure.status == acl.INVALID_ARGUMENT, failure.message
        assert f"EZ1001: {operator}GetWorkspaceSize" in failure.message
        return False
    return True


def as_torch(dtype):
    return getattr(torch, np.dtype(acl.NUMPY[dtype]).name)


def test_cast(chip):
    allowed = rules.DTYPES["aclnnCast"][chip]
    inputs, outputs = tensors(2, 4), tensors(2, 4)
    accepted = {(a, b) for a, b in PAIRS if accepts("aclnnCast", inputs[a], b, outputs[b])}
    assert accepted == {pair for pair in PAIRS if {*pair} <= allowed and rules.has_cast_path(*pair)}


def test_copy(chip):
    allowed = rules.DTYPES["aclnnInplaceCopy"][chip]
    inputs, outputs = tensors(4), tensors(2, 4)
    accepted = {(a, b) for a, b in PAIRS if accepts("aclnnInplaceCopy", outputs[b], inputs[a])}
    assert accepted == set(itertools.product(allowed, allowed))


def test_fill(chip):
    allowed = rules.DTYPES["aclnnInplaceFillScalar"][chip]
    outputs = tensors(4)
    accepted = {
        (a, b) for a, b in PAIRS if accepts("aclnnInplaceFillScalar", outputs[a], acl.scalar(1, b))
    }
    assert accepted == set(itertools.product(allowed, allowed))


def test_mul(chip):
    allowed = rules.DTYPES["aclnnMul"][chip]
    inputs, outputs = tensors(4), tensors(4)

    def fits(a, b, out):
        return {a, b, out} <= allowed and torch.can_cast(
            torch.promote_types(as_torch(a), as_torch(b)), as_torch(out)
        )

    for a, b in PAIRS:
        assert accepts("aclnnInplaceMul", outputs[a], inputs[b]) == fits(a, b, a), (a, b)
        for out in DType if {a, b} <= allowed else [DType.COMPLEX128]:
            accepted = accepts("aclnnMul", inputs[a], inputs[b], outputs[out])
            assert accepted == fits(a, b, out), (a, b, out)


def test_muls(chip):
    allowed = rules.DTYPES["aclnnMuls"][chip]
    inputs, outputs = tensors(4), tensors(4)

    def fits(a, b, out):
        return {a, b, out} <= allowed and all(
            torch.can_cast(as_torch(operand), as_torch(out)) for operand in (a, b)
        )

    for a, b in PAIRS:
        one = acl.scalar(1, b)
        assert accepts("aclnnInplaceMuls", outputs[a], one) == fits(a, b, a), (a, b)
        for out in DType if {a, b} <= allowed else [DType.COMPLEX128]:
            accepted = accepts("aclnnMuls", inputs[a], one, outputs[out])
            assert accepted == fits(a, b, out), (a, b, out)


def test_sign_bits(chip):
    flat, rows, long, packed = tensors(2), tensors(2, 8), tensors(16), tensors(2, 1)
    unpacks = {(a, b) for a, b in PAIRS if accepts("aclnnSignBitsUnpack", flat[a], 2, b, rows[b])}
    packs = {(a, b) for a, b in PAIRS if accepts("aclnnSignBitsPack", long[a], 2, packed[b])}
    assert unpacks == {(DType.UINT8, b) for b in rules.DTYPES["aclnnSignBitsUnpack"][chip]}
    assert packs == {(a, DType.UINT8) for a in rules.DTYPES["aclnnSignBitsPack"][chip]}


def test_to_dtype(chip):
    allowed = rules.DTYPES["acldvppToDtype"][chip]
    inputs, outputs = (tensors(1, 1, 4, 6, format=Format.NCHW) for _ in range(2))
    accepted = {(a, b) for a, b in PAIRS if accepts("acldvppToDtype", inputs[a], b, 1, outputs[b])}
    assert accepted == set(itertools.product(allowed, allowed))
