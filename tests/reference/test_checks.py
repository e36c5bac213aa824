"""A case on each side of every documented check of Cast, Copy, Fill and Mul."""

import math

import numpy as np
import pytest

from support import acl, rules
from support.acl import DType, Format, Tensor, refusal, run

pytestmark = pytest.mark.fresh
on_950 = pytest.mark.fresh(chip="950")


def new(*shape, dtype=DType.FLOAT, format=Format.ND):
    return Tensor.empty(shape, dtype, format)


def transposed(rows, columns, dtype):
    return new(columns, rows, dtype=dtype).view([rows, columns], [1, rows])


def calls(*shape, format=Format.ND):
    """Valid arguments for the operators that take tensors of any one shape."""
    a, b, out = (new(*shape, format=format) for _ in range(3))
    two = acl.scalar(2, DType.FLOAT)
    return {
        "aclnnCast": (a, DType.FLOAT, out),
        "aclnnInplaceCopy": (out, a),
        "aclnnInplaceFillScalar": (out, two),
        "aclnnMul": (a, b, out),
        "aclnnInplaceMul": (out, b),
        "aclnnMuls": (a, two, out),
        "aclnnInplaceMuls": (out, two),
    }


def test_each_null_operand():
    image = new(1, 4, 6, format=Format.NCHW)
    every = calls(2) | {
        "aclnnSignBitsUnpack": (new(1, dtype=DType.UINT8), 1, DType.FLOAT, new(1, 8)),
        "aclnnSignBitsPack": (new(8), 1, new(1, 1, dtype=DType.UINT8)),
        "acldvppToDtype": (image, DType.FLOAT, False, image),
    }
    for operator, arguments in every.items():
        run(operator, *arguments)
        for index in (i for i, argument in enumerate(arguments) if not isinstance(argument, int)):
            without = (*arguments[:index], None, *arguments[index + 1 :])
            assert "is null" in refusal(operator, *without, status=acl.NULL_ARGUMENT)
        for results in ((None, [0]), ([0], None)):
            failure = acl.failure(f"{operator}GetWorkspaceSize", *arguments, *results)
            assert failure.status == acl.NULL_ARGUMENT


def test_ranks_from_0_to_8():
    for shape in ((), (1,) * 7 + (2,), (3, 0, 2)):
        for operator, arguments in calls(*shape).items():
            run(operator, *arguments)
    for operator, arguments in calls(*(1,) * 9).items():
        assert "larger than 8" in refusal(operator, *arguments)


def test_plain_labels_count_as_nd_and_tiled_formats_do_not():
    for label in (Format.NCHW, Format.NHWC, Format.NCL, Format.NCDHW):
        for operator, arguments in calls(2, 2, format=label).items():
            run(operator, *arguments)
    for tiled in (Format.NC1HWC0, Format.FRACTAL_Z, Format.FRACTAL_NZ):
        for operator, arguments in calls(2, 2).items():
            for index in (
                i for i, argument in enumerate(arguments) if isinstance(argument, Tensor)
            ):
                odd = (*arguments[:index], new(2, 2, format=tiled), *arguments[index + 1 :])
                assert "format" in refusal(operator, *odd)


def test_the_order_is_nulls_dtypes_formats_shapes():
    wrong = new(3, dtype=DType.UINT16, format=Format.FRACTAL_NZ)
    refusal("aclnnMul", wrong, new(2), None, status=acl.NULL_ARGUMENT)
    assert "DT_UINT16" in refusal("aclnnMul", new(2, format=Format.FRACTAL_NZ), new(2), wrong)
    assert "format" in refusal("aclnnMul", new(3), new(2), new(2, format=Format.FRACTAL_NZ))


@pytest.mark.fresh(chip="310P")
def test_a_refused_dtype_reads_as_the_vendors():
    message = refusal("aclnnCast", new(2, dtype=DType.BF16), DType.FLOAT, new(2))
    assert all(part in message for part in ("EZ1001", "self", "DT_BFLOAT16", "[DT_FLOAT, "))
    assert "unknown dtype 99" in refusal("aclnnCast", new(2), 99, new(2))


@pytest.mark.fresh(chip="310B")
def test_an_absent_operator_names_the_chip():
    assert "Ascend310B4 does not have" in refusal("aclnnCast", new(2), DType.FLOAT, new(2))


def test_cast_output_has_the_dtype_and_the_shape():
    run("aclnnCast", new(2, 3), DType.INT8, new(2, 3, dtype=DType.INT8))
    assert "must have dtype DT_INT8" in refusal("aclnnCast", new(2, 3), DType.INT8, new(2, 3))
    for shape in ((3, 2), (6,), (1, 2, 3)):
        assert "must have shape [2, 3]" in refusal("aclnnCast", new(2, 3), DType.FLOAT, new(*shape))


@on_950
def test_cast_takes_some_inputs_only_when_contiguous():
    picky = rules.named("BOOL COMPLEX32 COMPLEX64 COMPLEX128 FLOAT4_E2M1 FLOAT4_E1M2")
    for dtype in rules.DTYPES["aclnnCast"]["950"] - {DType.INT4}:
        arguments = (transposed(2, 4, dtype), DType.FLOAT, new(2, 4))
        if dtype in picky:
            assert "must be contiguous" in refusal("aclnnCast", *arguments)
        else:
            run("aclnnCast", *arguments)
        if dtype not in acl.NIBBLES:
            run("aclnnCast", new(2, 4), dtype, transposed(2, 4, dtype))
            run("aclnnInplaceCopy", transposed(2, 4, dtype), transposed(2, 4, dtype))


@on_950
def test_cast_to_int4():
    def arguments(source):
        return source, DType.INT4, new(*source.shape, dtype=DType.INT4)

    run("aclnnCast", *arguments(new(3, 2, dtype=DType.INT32)))
    for shape in ((2, 3), ()):
        assert "even last axis" in refusal("aclnnCast", *arguments(new(*shape, dtype=DType.INT32)))
    assert "must be contiguous" in refusal("aclnnCast", *arguments(transposed(2, 4, DType.INT32)))
    assert "only be cast from [DT_INT32]" in refusal("aclnnCast", *arguments(new(2)))


@on_950
def test_cast_with_4_bit_floats():
    for dtype in rules.FLOAT4:
        for source, target in ((dtype, DType.FLOAT), (DType.FLOAT, dtype)):
            run("aclnnCast", new(3, 2, dtype=source), target, new(3, 2, dtype=target))
            for shape in ((2, 3), ()):
                odd = (new(*shape, dtype=source), target, new(*shape, dtype=target))
                assert "even last axis" in refusal("aclnnCast", *odd)
            strided = (new(2, 4, dtype=source), target, transposed(2, 4, target))
            assert "out has shape [2, 4] and strides" in refusal("aclnnCast", *strided)


def test_copy_broadcasts_only_its_source():
    run("aclnnInplaceCopy", new(2, 3), new(3))
    assert "does not broadcast" in refusal("aclnnInplaceCopy", new(3), new(2, 3))
    assert "does not broadcast" in refusal("aclnnInplaceCopy", new(2, 3), new(2))


def test_fill_converts_what_fits_and_refuses_the_rest():
    def filled(dtype, value):
        kind = {int: DType.INT64, float: DType.DOUBLE, complex: DType.COMPLEX128}[type(value)]
        out = new(3, dtype=dtype)
        try:
            run("aclnnInplaceFillScalar", out, acl.scalar(value, kind))
        except acl.Failed as failure:
            assert failure.status == acl.INVALID_ARGUMENT and out.is_untouched()
            return "refused"
        return out.read()[2].item()

    assert [filled(DType.INT32, v) for v in (2.7, math.nan, math.inf)] == [2, "refused", "refused"]
    assert [filled(DType.INT8, v) for v in (127, 128, -128, -129)] == [
        127,
        "refused",
        -128,
        "refused",
    ]
    assert [filled(DType.UINT8, v) for v in (255, 256, -1)] == [255, "refused", 255]
    assert [filled(DType.FLOAT16, v) for v in (65504, 1e6, math.inf)] == [
        65504,
        "refused",
        math.inf,
    ]
    assert [filled(DType.FLOAT, v) for v in (2 + 0j, 2 + 1j)] == [2, "refused"]
    assert filled(DType.BOOL, 0.5) is True


def test_fill_leaves_the_gaps_of_a_view():
    memory = Tensor.of(np.zeros((3, 6), np.int16))
    run("aclnnInplaceFillScalar", memory.view([2, 3], [6, 2], 7), acl.scalar(9, DType.INT8))
    assert memory.read().tolist() == [[0] * 6, [0, 9] * 3, [0, 9] * 3]


def test_mul_shapes():
    run("aclnnMul", new(2, 1), new(3), new(2, 3))
    assert "does not broadcast" in refusal("aclnnMul", new(2), new(3), new(2, 3))
    assert "must have shape [3]" in refusal("aclnnMul", new(3), new(3), new(2, 3))
    run("aclnnInplaceMul", new(2, 3), new(3))
    assert "selfRef has shape [3]" in refusal("aclnnInplaceMul", new(3), new(2, 3))
    two = acl.scalar(2, DType.FLOAT)
    assert "must have shape [3]" in refusal("aclnnMuls", new(3), two, new(1, 3))


def test_mul_computes_in_the_promoted_type():
    def product(a, b, dtype):
        out = new(1, dtype=dtype)
        operator = "aclnnMul" if isinstance(b, np.ndarray) else "aclnnMuls"
        run(operator, Tensor.of(a), Tensor.of(b) if operator == "aclnnMul" else b, out)
        return out.read().item()

    assert product(np.int8([100]), np.int8([3]), DType.INT32) == 44
    assert product(np.int8([-100]), np.uint8([200]), DType.INT32) == -20000
    assert product(np.float16([300]), np.float16([300]), DType.FLOAT) == math.inf
    assert product(np.float16([300]), np.array(300, np.float32), DType.FLOAT) == 90000
    assert product(np.float64([1 + 2**-40]), np.complex64([1j]), DType.COMPLEX128).imag > 1
    assert product(np.float16([2**-10]), acl.scalar(2**20, DType.DOUBLE), DType.FLOAT16) == 1024
