"""Operators whose bits are fixed give the CPU's, over every pair of dtypes and every layout."""

import itertools
import math
import warnings

import pytest
import torch
import torch.nn.functional as F

from support import ISAS, run_fresh
from support.inference import codes, packed_int4
from support.older_pytorch import ROUNDS_DOUBLES_TWICE

from .cases import EVERY, INTEGERS
from .layouts import LAYOUTS, contiguous, offset, permuted, strided

PAIRS = list(itertools.product(EVERY, EVERY))
DOUBLES = (torch.float64, torch.complex128)
BITS = {1: torch.uint8, 2: torch.int16, 4: torch.int32, 8: torch.int64}

on_every_isa = pytest.mark.parametrize("isa", ISAS)


def values(dtype, *shape):
    """Within the range of int32, where a cast to an integer is defined alike on both devices."""
    if dtype == torch.bool:
        return torch.rand(shape) < 0.5
    if dtype in INTEGERS:
        return torch.randint(-(2**40), 2**40, shape).to(dtype)
    return torch.randn(shape, dtype=dtype) * (10 ** torch.randint(-7, 4, shape).double()).to(dtype)


def assert_same_bits(actual, expected, *context):
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape), context
    actual = actual.cpu()
    if expected.is_complex():
        actual, expected = torch.view_as_real(actual), torch.view_as_real(expected)
    bits = BITS[expected.element_size()]
    # The payload of a NaN is not specified.
    same = (actual.view(bits) == expected.view(bits)) | (actual.isnan() & expected.isnan())
    assert same.all(), (context, actual[~same][:4], expected[~same][:4])


def expanded(values, device):
    return contiguous(values[:1], device).expand(values.shape)


def check_casts():
    warnings.filterwarnings("ignore", "Casting complex values to real")
    shapes = [(layout, (3, 70, 37)) for layout in [*LAYOUTS, expanded]]
    shapes += [(offset, ()), (contiguous, (0, 3))]
    for (source, target), (layout, shape) in itertools.product(PAIRS, shapes):
        x = values(source, *shape)
        if ROUNDS_DOUBLES_TWICE and source in DOUBLES and target in (torch.half, torch.bfloat16):
            x = x.to(torch.complex64).to(source)
        # Naming the device keeps float64, on a card too.
        actual = layout(x, "npu").to("npu", target)
        expected = layout(x, "cpu").to(target)
        assert_same_bits(actual, expected, source, target, layout.__name__)
        assert actual.stride() == expected.stride()
        if layout is not expanded:
            into = strided(torch.zeros(shape, dtype=target), "npu").copy_(layout(x, "npu"))
            assert_same_bits(into, expected, source, target, layout.__name__, "copy_")
    # Just past a midpoint, where a rounding to float32 on the way would make a tie.
    x = torch.tensor([1 + 2**-11 + 2**-40, -1 - 2**-8 - 2**-40, 1e300, 1e-300], dtype=torch.float64)
    assert x.to("npu").half().tolist() == [1 + 2**-10, -1 - 2**-8, math.inf, 0]
    assert x.to("npu").bfloat16().tolist() == [1, -1 - 2**-7, math.inf, 0]


def plain_product(a, b):
    """The CPU's, except for complex numbers, where its scalar loop may fuse two roundings into one.

    The chip's formula is the plain one with four products, as in the CPU's vector loop.
    """
    dtype = torch.result_type(a, b)
    if not dtype.is_complex:
        return a * b
    a, b = (
        torch.as_tensor(a).to(dtype),
        torch.tensor(b, dtype=dtype) if not torch.is_tensor(b) else b.to(dtype),
    )
    return torch.complex(a.real * b.real - a.imag * b.imag, a.real * b.imag + a.imag * b.real)


def check_products():
    operands = [
        (contiguous, (40, 67), contiguous, (40, 67)),
        (permuted, (3, 33, 35), offset, (3, 33, 35)),
        (strided, (9, 41), permuted, (9, 41)),
        (contiguous, (5, 3, 37), strided, (3, 1)),
        (offset, (50, 3), contiguous, (3,)),
        (contiguous, (0, 3), contiguous, (3,)),
        (contiguous, (35,), offset, ()),
        (contiguous, (35,), offset, (1,)),
        (offset, (), contiguous, (35,)),
        (offset, (), offset, ()),
    ]
    for (left, right), (lay_a, shape_a, lay_b, shape_b) in itertools.product(PAIRS, operands):
        a, b = values(left, *shape_a), values(right, *shape_b)
        if ROUNDS_DOUBLES_TWICE and right in DOUBLES and left in (torch.half, torch.bfloat16):
            b = b.real.to(left).to(right)  # So that the product is exact in float32.
        context = left, right, shape_a, shape_b
        x, y = lay_a(a, "npu"), lay_b(b, "npu")
        if torch.result_type(a, b) not in EVERY:
            with pytest.raises(RuntimeError, match="EZ1001"):
                x * y
            continue
        expected = plain_product(a, b)
        assert_same_bits(x * y, expected, *context)
        if b.dim() == 0:
            assert_same_bits(x * b, expected, *context, "from the host")
        if expected.shape == a.shape and torch.can_cast(expected.dtype, left):
            assert_same_bits(x.mul_(y), expected.to(left), *context, "in place")
        else:
            with pytest.raises(RuntimeError):
                x.mul_(y)
            assert_same_bits(x, a, *context, "refused")


def check_products_with_numbers():
    for dtype, number, layout in itertools.product(
        EVERY, [True, -3, 300, 0.1, 1e5, 2 - 1j], LAYOUTS
    ):
        a = values(dtype, 5, 37)
        if torch.result_type(a, number) not in EVERY:
            continue
        expected = plain_product(a, number)
        assert_same_bits(layout(a, "npu") * number, expected, dtype, number)
        if torch.can_cast(expected.dtype, dtype):
            assert_same_bits(layout(a, "npu").mul_(number), expected, dtype, number)


def check_fills():
    numbers = [True, 0, -1, 2.7, 0.5, -0.0, 127, 128, 255, 300, -300, 65504, 1e6, 2**31, 2**62 + 1]
    numbers += [1e39, math.inf, math.nan, 2 + 0j, 1 - 2j]
    for dtype, number in itertools.product(EVERY, numbers):
        base = values(dtype, 6, 75)
        device = base.to("npu")
        for view in (
            lambda x: x[1::2, 3::2],
            lambda x: x.T[5:],
            lambda x: x[0].expand(2, 75),
            lambda x: x,
        ):
            try:
                view(base).fill_(number)
            except RuntimeError:
                with pytest.raises(RuntimeError, match="aclnnInplaceFillScalar.*161002"):
                    view(device).fill_(number)
            else:
                view(device).fill_(number)
            assert_same_bits(device, base, dtype, number)
    warnings.filterwarnings("ignore", "Casting complex values to real")
    for (source, target), shape in itertools.product(PAIRS, [(3, 37), (), (0,)]):
        value = values(source)
        actual = permuted(torch.zeros(shape, dtype=target), "npu").fill_(value.to("npu"))
        assert_same_bits(actual, value.to(target).expand(shape), source, target)


def check_halves_round_once():
    """Every code, beside a tensor, a column and a number, in rows that end within a packet."""
    formulas = [
        lambda a, b: -a,
        lambda a, b: a + b,
        lambda a, b: b[:, 1:2] / a,
        lambda a, b: a * b[3],
        lambda a, b: a[:, 2:] * 0.1,
        lambda a, b: torch.addcmul(a, b[:, :1], b, value=0.5),
    ]
    for dtype, width in itertools.product((torch.float16, torch.bfloat16), (3, 33, 94, 16411)):
        rows = 2**16 // width + 1
        a = torch.arange(rows * width).to(torch.int16).view(dtype).view(rows, width)
        b = values(dtype, rows, width)
        for index, formula in enumerate(formulas):
            expected = formula(a.float(), b.float()).to(dtype)
            assert_same_bits(formula(a.npu(), b.npu()), expected, dtype, width, index)


@on_every_isa
@pytest.mark.parametrize(
    "check",
    [
        check_casts,
        check_products,
        check_products_with_numbers,
        check_fills,
        check_halves_round_once,
    ],
)
def test_bits_equal_the_cpus(check, isa):
    run_fresh(check, isa=isa)


def check_powers():
    sizes = [0, 1e-45, 1e-39, 0.25, 0.5, 1, 1 + 2**-23, 2, 2.5, 3, 127, 128, 149, 2**23 - 0.5]
    sizes += [2**23 + 1, 2**24 - 1, 2**24, 3e38, math.inf, math.nan]
    edges = torch.tensor(sizes + [-size for size in sizes])
    x, y = edges[:, None], edges
    assert_same_bits(x.npu() ** y.npu(), (x.double() ** y.double()).float())

    x = torch.randint(0x7F800000, (100_000,), dtype=torch.int32).view(torch.float32)
    x[::2] = torch.rand(50_000) + 0.5
    y = (torch.rand(100_000) * 290 - 155) / x.log2()
    actual, nearest = (x.npu() ** y.npu()).cpu(), (x.double() ** y.double()).float()
    steps = (actual.view(torch.int32) - nearest.view(torch.int32)).abs()
    assert steps.max() <= 1
    assert steps.sum() < 500


@on_every_isa
def test_a_power_is_the_nearest_float_or_rarely_its_neighbour(isa):
    run_fresh(check_powers, isa=isa)


def check_functions_over_all_floats():
    # No absolute tolerance: it would take a tiny number for 0, though their logarithms differ.
    x = torch.arange(-(2**31), 2**31, 4099).int().view(torch.float32)
    x = torch.cat([x, torch.tensor([0.0, -0.0, math.inf, -math.inf, math.nan])])
    functions = [torch.exp, torch.log, torch.sin, torch.cos, torch.tanh, torch.sqrt, torch.rsqrt]
    for function in [*functions, torch.reciprocal, F.elu, F.softplus]:
        name = function.__name__
        actual, nearest = function(x.npu()).cpu(), function(x.double()).float()
        assert torch.equal(actual.isnan(), nearest.isnan()), name
        assert torch.equal(actual.isinf(), nearest.isinf()), name
        assert torch.equal(actual == 0, nearest == 0), name
        steps = (actual.view(torch.int32).long() - nearest.view(torch.int32)).abs()
        assert steps[nearest.isfinite() & (nearest != 0)].max() <= 8, name


@on_every_isa
def test_functions_are_within_a_few_steps_over_all_floats(isa):
    run_fresh(check_functions_over_all_floats, isa=isa)


def check_integer_products():
    import torch_npu

    sizes = [(1, 2104, 72), (4, 1088, 320), (5, 16, 16), (8, 1032, 264), (15, 128, 136)]
    sizes += [(400, 72, 24), (2, 67, 5), (11, 1027, 83)]
    for (m, k, n), bits, transposes in itertools.product(sizes, (8, 4), (False, True)):
        if bits == 4 and k % 8:
            continue
        x, weight = codes(m, k, bits=bits), codes(k, n, bits=bits)
        x[0], weight[:, 0], weight[:, 1] = (
            -(2 ** (bits - 1)),
            -(2 ** (bits - 1)),
            2 ** (bits - 1) - 1,
        )
        pack = packed_int4 if bits == 4 else torch.clone
        given = pack(weight.T).contiguous().npu().T if transposes else pack(weight).npu()
        scale = torch.ones(1, device="npu")
        out = torch_npu.npu_quant_matmul(pack(x).npu(), given, scale, output_dtype=torch.int32)
        assert_same_bits(out, x.int() @ weight.int(), m, k, n, bits, transposes)


@on_every_isa
def test_products_of_codes_are_exact(isa):
    run_fresh(check_integer_products, isa=isa)


def check_saturation():
    reals = [math.nan, math.inf, -math.inf, 3e9, -3e9, 1e19, -1e19, 300.7, -1.5, 2.0**31, 0.5] * 7

    def converted(value, bits, signed):
        wide = max(bits, 32)
        limit = 2 ** (wide - 1)
        whole = 0 if math.isnan(value) else int(max(-limit, min(value, limit - 1)))
        low = whole % 2**bits
        return low - 2**bits if signed and low >= 2 ** (bits - 1) else low

    for source, target in itertools.product(
        [torch.float32, torch.float64, torch.bfloat16], INTEGERS
    ):
        x = torch.tensor(reals, dtype=source)
        expected = [
            converted(value, torch.iinfo(target).bits, target.is_signed) for value in x.tolist()
        ]
        assert x.to("npu").to(target).tolist() == expected, (source, target)


@on_every_isa
def test_floats_saturate_to_integers_and_nan_gives_zero(isa):
    run_fresh(check_saturation, isa=isa)


def test_more_than_2_to_the_31_elements():
    count = 2**31 + 9
    x = torch.empty(count, dtype=torch.int8, device="npu").fill_(3)
    x[-5:].fill_(4)
    x.mul_(x)
    assert x[:: 2**29].tolist() == [9] * 5
    assert x[-7:].tolist() == [9, 9, 16, 16, 16, 16, 16]
    assert x[4 :: 2**31].to(torch.float32).tolist() == [9, 16]
    assert x.to(torch.uint8)[-6:].tolist() == [9, 16, 16, 16, 16, 16]
    del x
    torch.npu.empty_cache()
