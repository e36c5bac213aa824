"""Cast's values on every ISA, against ml_dtypes, en_dtypes, NumPy and CPU PyTorch."""

import itertools
import math

import en_dtypes
import ml_dtypes
import numpy as np
import pytest
import torch

from support import acl, rules, run_fresh
from support.acl import DType, Tensor
from support.isas import ISAS
from support.older_pytorch import to_8_bits


def on_every_isa(check):
    @pytest.mark.parametrize("isa", ISAS)
    def test(isa):
        def quietly():
            with np.errstate(all="ignore"):
                check()

        run_fresh(quietly, chip="950", isa=isa)

    return test


def references():
    return {
        DType.FLOAT16: np.float16,
        DType.BF16: ml_dtypes.bfloat16,
        DType.HIFLOAT8: en_dtypes.hifloat8,
        DType.FLOAT8_E5M2: ml_dtypes.float8_e5m2,
        DType.FLOAT8_E4M3FN: ml_dtypes.float8_e4m3fn,
        DType.FLOAT4_E2M1: en_dtypes.float4_e2m1,
        DType.FLOAT4_E1M2: en_dtypes.float4_e1m2,
    }


def all_codes(dtype):
    if dtype in (DType.FLOAT16, DType.BF16):
        return np.arange(2**16).astype(np.uint16)
    return np.arange(16 if dtype in acl.NIBBLES else 256).astype(np.uint8)


def upload(codes, dtype):
    return Tensor.of(codes[::2] | codes[1::2] << 4 if dtype in acl.NIBBLES else codes, dtype)


def decode(codes, dtype):
    return codes.view(references()[dtype]).astype(np.float32)


def encode(values, dtype):
    """PyTorch decides for its two 8-bit types: ml_dtypes makes NaN of E4M3FN's overflow."""
    if dtype in (DType.FLOAT8_E5M2, DType.FLOAT8_E4M3FN):
        own = to_8_bits(torch.from_numpy(values), getattr(torch, dtype.name.lower()))
        return own.view(torch.uint8).numpy()
    if dtype in rules.FLOAT4:  # NaN is to give code 0, where en_dtypes keeps its sign.
        values = np.where(np.isnan(values), np.abs(values), values)
    return values.astype(references()[dtype]).view(all_codes(dtype).dtype)


def assert_same(actual, expected, label=""):
    """Tells the zeros apart, but not one NaN from another."""
    assert actual.dtype == expected.dtype, label
    if actual.dtype.kind not in "iub":
        actual, expected = (each.astype(np.complex128).view(float) for each in (actual, expected))
        signs = [np.signbit(each) & ~np.isnan(each) for each in (actual, expected)]
        np.testing.assert_array_equal(*signs, err_msg=str(label))
    np.testing.assert_array_equal(actual, expected, err_msg=str(label))


def hard_inputs(dtype):
    """Each value, each midpoint with its two neighbours, and what lies past both ends."""
    values = np.unique(np.abs(decode(all_codes(dtype), dtype)).astype(float))
    values = values[np.isfinite(values)]
    top, gap = values[-1], values[-1] - values[-2]
    values = np.concatenate([values, [top + gap, top + 2 * gap, top + 4 * gap]])
    middles = np.float32((values[1:] + values[:-1]) / 2)
    around = [np.nextafter(middles, np.float32(side)) for side in (0, np.inf)]
    ends = np.uint32([1, 0x7FFFFF, 0x7F7FFFFF, 0x7F800000, 0x7F800001, 0x7FC00000, 0x7FFFFFFF])
    noise = np.random.default_rng(0).integers(2**31, size=100_000, dtype=np.uint32)
    positive = [np.float32(values), middles, *around, ends.view(np.float32), noise.view(np.float32)]
    bits = np.concatenate(positive).view(np.uint32)
    return np.concatenate([bits, bits | 2**31]).view(np.float32)


@on_every_isa
def test_every_code_decodes():
    for dtype in references():
        codes = np.tile(all_codes(dtype), 8)
        values = decode(codes, dtype)
        for target in (DType.FLOAT, DType.FLOAT16, DType.BF16):
            expected = values.astype(acl.NUMPY[target])
            assert_same(acl.cast(upload(codes, dtype), target), expected, (dtype, target))


@on_every_isa
def test_encoding_at_every_value_and_midpoint():
    for dtype in references():
        values = hard_inputs(dtype)
        expected = encode(values, dtype)
        codes = acl.cast(values, dtype).view(expected.dtype)
        assert_same(decode(codes, dtype), decode(expected, dtype), dtype)
        if dtype in rules.LOW:
            assert_same(codes, expected, dtype)


@on_every_isa
def test_the_second_reference_agrees_where_it_should():
    others = {
        DType.FLOAT8_E5M2: (ml_dtypes.float8_e5m2, np.inf),
        DType.FLOAT8_E4M3FN: (ml_dtypes.float8_e4m3fn, 464),
        DType.FLOAT4_E2M1: (ml_dtypes.float4_e2m1fn, np.inf),
    }
    for dtype, (reference, limit) in others.items():
        values = hard_inputs(dtype)
        values = values[np.abs(values) <= limit]
        assert_same(acl.cast(values, dtype), values.astype(reference).view(np.uint8), dtype)


@on_every_isa
def test_every_16_bit_value_encodes():
    for source in (DType.FLOAT16, DType.BF16):
        values = decode(all_codes(source), source)
        for dtype in rules.FLOAT8 | rules.FLOAT4:
            codes = acl.cast(upload(all_codes(source), source), dtype)
            assert_same(decode(codes, dtype), decode(encode(values, dtype), dtype), (source, dtype))


@on_every_isa
def test_stated_examples():
    def codes(dtype, *values):
        return acl.cast(np.float32(values), dtype).tolist()

    inf, nan = math.inf, math.nan
    assert codes(DType.HIFLOAT8, 1, 1.0625, 0.5, 2) == [0x08, 0x09, 0x18, 0x10]
    assert codes(DType.HIFLOAT8, 17, 18, 40959, -1) == [0x40, 0x41, 0x6E, 0x88]
    assert codes(DType.HIFLOAT8, 40960, -inf, nan, -0.0, 2**-23) == [0x6F, 0xEF, 0x80, 0, 1]
    assert codes(DType.FLOAT8_E5M2, 61439, 61440, nan) == [0x7B, 0x7C, 0x7F]
    assert codes(DType.FLOAT8_E4M3FN, 465, inf, -1e9, nan) == [0x7E, 0x7E, 0xFE, 0x7F]
    assert codes(DType.FLOAT4_E2M1, inf, -9, nan, -0.0) == [7, 15, 0, 8]
    packed = Tensor.empty([4], DType.INT4)
    acl.run("aclnnCast", Tensor.of(np.int32([1, 2, 3, 4])), DType.INT4, packed)
    assert packed.bytes().tolist() == [0x21, 0x43]


@on_every_isa
def test_int4_keeps_the_low_bits():
    values = np.arange(-70_000, 70_000, dtype=np.int32)
    assert_same(acl.cast(values, DType.INT4), (values & 0xF).astype(np.uint8))


@on_every_isa
def test_nibble_views_leave_their_neighbours():
    for dtype, count, offset in itertools.product(acl.NIBBLES, (0, 2, 130, 140_000), range(4)):
        codes = np.random.default_rng(0).integers(16, size=count, dtype=np.uint8)
        values = np.int32(codes) if dtype == DType.INT4 else decode(codes, dtype)
        memory = Tensor.empty([count + 6], dtype)
        expected = memory.read()
        expected[offset : offset + count] = codes
        view = memory.view([count], offset=offset)
        acl.run("aclnnCast", Tensor.of(values), dtype, view)
        assert_same(memory.read(), expected, (dtype, count, offset))
        if dtype != DType.INT4:
            assert_same(acl.cast(view, DType.FLOAT), values, (dtype, count, offset))


@on_every_isa
def test_strided_operands_beside_nibbles():
    memory = Tensor.empty([4, 7], DType.INT4)
    expected = memory.read()
    expected[:, 1:6:2] = (values := np.arange(12, dtype=np.int32).reshape(3, 4)).T
    acl.run("aclnnCast", Tensor.of(values), DType.INT4, memory.view([3, 4], [2, 7], offset=1))
    assert_same(memory.read(), expected)

    values = np.linspace(-6, 6, 24, dtype=np.float32).reshape(4, 6)
    codes = acl.cast(Tensor.of(values).view([6, 4], [1, 6]), DType.FLOAT4_E2M1)
    assert_same(codes, encode(values.T.copy(), DType.FLOAT4_E2M1))


@on_every_isa
def test_complex32_is_two_halves():
    parts = hard_inputs(DType.FLOAT16)
    halves = parts.astype(np.float16)
    assert_same(acl.cast(parts.view(np.complex64), DType.COMPLEX32).view(np.float16), halves)
    for real in (parts, halves):
        pairs = acl.cast(real, DType.COMPLEX32)
        assert_same(pairs["real"].copy(), halves)
        assert not pairs["imag"].view(np.uint16).any()
    tensor = Tensor.of(halves.view(acl.NUMPY[DType.COMPLEX32]))
    assert_same(acl.cast(tensor, DType.COMPLEX64).view(np.float32), np.float32(halves))
    assert_same(acl.cast(tensor, DType.FLOAT), np.float32(halves[::2]))
    assert_same(acl.cast(tensor, DType.FLOAT16), halves[::2])


@on_every_isa
def test_copy_converts_between_any_two_low_types():
    for source, target in itertools.product(rules.FLOAT8, rules.FLOAT8):
        codes = np.tile(all_codes(source), 5)
        out = Tensor.empty([3, len(codes)], target)
        acl.run("aclnnInplaceCopy", out, upload(codes, source))
        expected = np.tile(encode(decode(codes, source), target), (3, 1))
        assert_same(decode(out.read(), target), decode(expected, target), (source, target))
    pairs = Tensor.empty([len(codes)], DType.COMPLEX32)
    acl.run("aclnnInplaceCopy", pairs, upload(codes, DType.FLOAT8_E4M3FN))
    assert_same(pairs.read()["real"].copy(), np.float16(decode(codes, DType.FLOAT8_E4M3FN)))


def to_integer(number, dtype):
    """The rules for integer results, in Python's unbounded integers."""
    if isinstance(number, float):
        bits = 64 if dtype in (np.int64, np.uint32, np.uint64) else 32
        highest = 2**64 - 1 if dtype == np.uint64 else 2 ** (bits - 1) - 1
        number = 0 if math.isnan(number) else int(min(max(number, -(2 ** (bits - 1))), highest))
    limits = np.iinfo(dtype)
    return (number - limits.min) % 2**limits.bits + limits.min


def samples(dtype):
    dtype = np.dtype(acl.NUMPY[dtype])
    edges = [sign * 2**bits + step for bits in range(65) for sign in (1, -1) for step in (-1, 0, 1)]
    if dtype.kind in "iu":
        return np.array([to_integer(edge, dtype) for edge in edges], dtype)
    rest = [math.nan, math.inf, -math.inf, -0.0, 0.5, -1.5, 3.5, 300.7, 1e-40, 1e300, 2147483647.5]
    values = np.array([*rest, 1 + 2**-11 + 2**-30, *map(float, edges)]).astype(dtype)
    if dtype.kind == "c":
        values.imag = np.roll(values.real, 1)
    return values


@on_every_isa
def test_ordinary_types():
    ordinary = rules.BASE | rules.WIDE | rules.BF16
    for source, target in itertools.product(ordinary, ordinary):
        values, kind = samples(source), np.dtype(acl.NUMPY[target]).kind
        if kind in "iu":
            exact = values if values.dtype.kind in "iub" else values.real.astype(float)
            numbers = [to_integer(number, acl.NUMPY[target]) for number in exact.tolist()]
            expected = np.array(numbers, acl.NUMPY[target])
        else:
            expected = values if kind in "cb" else values.real
            # An integer goes through float32. A double is rounded once, as NumPy does it.
            if target in (DType.FLOAT16, DType.BF16) and values.dtype.kind in "iu":
                expected = expected.astype(np.float32)
            expected = expected.astype(acl.NUMPY[target])
        assert_same(acl.cast(values, target), expected, (source, target))
    any_bytes = Tensor.of(np.uint8([0, 1, 2, 255] * 40), DType.BOOL)
    assert acl.cast(any_bytes, DType.INT32).tolist() == [0, 1, 1, 1] * 40
