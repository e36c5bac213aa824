"""SignBitsPack and SignBitsUnpack through the C API, against NumPy's packbits."""

import itertools

import numpy as np
import pytest

from support import acl
from support.acl import DType, Format, Tensor, refusal
from support.isas import ISAS

pytestmark = pytest.mark.fresh
on_every_isa = pytest.mark.parametrize(
    "_isa", [pytest.param(isa, marks=pytest.mark.fresh(isa=isa)) for isa in ISAS]
)

FLOATS = (DType.FLOAT, DType.FLOAT16)


def pack(tensor, size):
    out = Tensor.empty([size, -(-tensor.shape[0] // 8) // size], DType.UINT8)
    acl.run("aclnnSignBitsPack", tensor, size, out)
    return out.read()


def unpack(tensor, size, dtype):
    out = Tensor.empty([size, 8 * tensor.shape[0] // size], dtype)
    acl.run("aclnnSignBitsUnpack", tensor, size, dtype, out)
    return out.read()


def signs_of(data):
    return np.unpackbits(data, bitorder="little") * 2.0 - 1


@on_every_isa
def test_stated_examples(_isa):
    for dtype in FLOATS:
        values = np.array([5, 4, 3, 2, 0, -1, -2, 4, 3, 2, 1, 0, -1, -2], acl.NUMPY[dtype])
        assert pack(Tensor.of(values), 2).tolist() == [[159], [15]]
        assert unpack(Tensor.of(np.uint8([159, 15])), 2, dtype).tolist() == [
            [1, 1, 1, 1, 1, -1, -1, 1],
            [1, 1, 1, 1, -1, -1, -1, -1],
        ]


@on_every_isa
def test_round_trips(_isa):
    for dtype, count in itertools.product(FLOATS, (0, 1, 3, 257, 40_001)):
        data = np.random.default_rng(count).integers(256, size=count, dtype=np.uint8)
        signs = unpack(Tensor.of(data), 4, dtype)
        np.testing.assert_array_equal(signs, signs_of(data).reshape(4, 2 * count))
        np.testing.assert_array_equal(pack(Tensor.of(signs.ravel()), 1)[0], data)


@on_every_isa
def test_a_result_too_large_for_the_cache(_isa):
    data = np.random.default_rng(0).integers(256, size=(1 << 20) + 37, dtype=np.uint8)
    for dtype in FLOATS:
        assert np.array_equal(unpack(Tensor.of(data), 1, dtype).ravel(), signs_of(data))


@on_every_isa
def test_only_values_below_zero_pack_as_0(_isa):
    every_half = np.arange(2**16).astype(np.uint16).view(np.float16)
    edges = np.uint32([0, 1, 0x7F800000, 0x7F800001, 0x7FFFFFFF])
    floats = np.tile(np.concatenate([edges, edges | 2**31]), 300).view(np.float32)
    for values in (every_half, floats, *(np.ones(count, np.float32) for count in range(1, 18))):
        with np.errstate(invalid="ignore"):
            expected = np.packbits(~(values < 0), bitorder="little")
        np.testing.assert_array_equal(pack(Tensor.of(values), 1)[0], expected)


def test_strided_tensors():
    data = np.arange(40, 52, dtype=np.uint8)
    memory = Tensor.of(np.zeros((16, 4), np.float32))
    source, out = Tensor.of(data).view([4], [3], 1), memory.view([2, 16], [2, 4])
    acl.run("aclnnSignBitsUnpack", source, 2, DType.FLOAT, out)
    assert (signs_of(data[1::3]).reshape(2, 16) == memory.read()[:, ::2].T).all()
    assert not memory.read()[:, 1::2].any()

    packed = Tensor.of(np.zeros(4, np.uint8))
    acl.run("aclnnSignBitsPack", memory.view([16], [4]), 2, packed.view([2, 1], [2, 1]))
    assert packed.read().tolist() == [41, 0, 44, 0]


def test_unpack_refusals():
    def refused(shape=(3,), size=2, out=(2, 12), dtype=DType.FLOAT, format=Format.ND):
        source = Tensor.empty(shape, DType.UINT8, format)
        return refusal("aclnnSignBitsUnpack", source, size, dtype, Tensor.empty(out, DType.FLOAT))

    for size in (0, -2, 5, 48, -(2**63)):
        assert f"size is {size}, but must be positive and divide 24" in refused(size=size)
    for shape in ((), (1, 3)):
        assert "must have 1" in refused(shape=shape)
    assert "must have 2" in refused(out=(24,))
    assert "must have shape [2, 12]" in refused(out=(12, 2))
    assert "must have dtype DT_FLOAT16" in refused(dtype=DType.FLOAT16)
    assert "format" in refused(format=Format.FRACTAL_NZ)
    assert unpack(Tensor.empty([3], DType.UINT8), 24, DType.FLOAT).shape == (24, 1)


def test_pack_refusals():
    def refused(shape=(25,), size=2, out=(2, 2)):
        source = Tensor.empty(shape, DType.FLOAT)
        return refusal("aclnnSignBitsPack", source, size, Tensor.empty(out, DType.UINT8))

    for size in (0, -2, 3):
        assert f"size is {size}, but must be positive and divide 4" in refused(size=size)
    assert "must have 1" in refused(shape=(5, 5))
    assert "must have 2" in refused(out=(4,))
    assert "must have shape [2, 2]" in refused(out=(1, 4))
    assert pack(Tensor.empty([25], DType.FLOAT), 2).shape == (2, 2)
