"""A conversion outside its documented exact range is a finding, and no other is."""

import math

import numpy as np
import pytest

from support import acl, rules
from support.acl import DType, Tensor

OLDER = ("910", "310P", "A2", "A3")

# The chips, the conversion, the values just inside, and those just outside.
RANGES = [
    (OLDER, np.int32, DType.INT8, [-2047, 1919], [-2048, 1920]),
    (OLDER, np.float64, DType.UINT8, [-0.0, 1e30, math.nan], [-1e-9, -math.inf]),
    (OLDER, np.complex64, DType.UINT8, [0, 3 - 5j], [-1 + 1j]),
    (OLDER, np.complex128, DType.UINT8, [0, 3 - 5j], [-1 + 1j]),
    (["310P"], np.float32, DType.INT64, [128 - 2**31, 2**31 - 128, math.nan], [-(2**31), 2**31]),
    (["310P"], np.float32, DType.UINT8, [128 - 2**31, 2**31 - 128], [-(2**31), math.inf]),
    (["310P"], np.int64, DType.FLOAT, [1 - 2**31, 2**31 - 2], [-(2**31), 2**31 - 1]),
    ([], np.int32, DType.UINT8, [], [-5000, 5000]),
    ([], np.int64, DType.INT8, [], [-5000, 5000]),
]


def on(chips):
    return pytest.mark.parametrize(
        "chip", [pytest.param(chip, marks=pytest.mark.fresh(chip=chip)) for chip in chips]
    )


def kinds():
    return [kind for kind, _ in acl.take_findings()]


@on([*OLDER, "950"])
def test_cast(chip):
    for chips, source, target, inside, outside in RANGES:
        acl.cast(np.array(inside * 100, source), target)
        assert kinds() == [], (source, target)
        for value in outside:
            for count, place in ((1, 0), (100_001, 77_777), (100_001, -1)):
                values = np.zeros(count, source)
                values[place] = value
                acl.cast(values, target)
                assert kinds() == ["precision"] * (chip in chips), (source, target, value)


@pytest.mark.fresh
def test_only_the_elements_of_the_view_count():
    memory = Tensor.of(np.int32([1, 5000] * 50))
    acl.cast(memory.view([50], [2]), DType.INT8)
    assert kinds() == []
    assert acl.cast(memory.view([50], [2], 1), DType.INT8).tolist() == [5000 % 256 - 256] * 50
    [(_, message)] = acl.take_findings()
    assert all(part in message for part in ("DT_INT32 to DT_INT8", "-2047 to 1919", "Ascend910B3"))


@on(rules.CHIPS)
def test_inplace_mul_of_int8_by_int32(chip):
    for factor, is_outside in ((19, False), (-20, False), (20, True), (-21, True)):
        values = np.int8([[0, 1], [100, 3]])
        tensor = Tensor.of(values)
        acl.run("aclnnInplaceMul", tensor, Tensor.of(np.int32([factor, 600])))
        assert (tensor.read() == (values * np.int32([factor, 600])).astype(np.int8)).all()
        assert kinds() == ["precision"] * (is_outside and chip in OLDER), factor
    acl.run("aclnnInplaceMul", Tensor.of(np.int32([5000])), Tensor.of(np.int8([100])))
    assert kinds() == []


@pytest.mark.fresh(check=0)
def test_nothing_is_recorded_when_checks_are_off():
    assert acl.cast(np.int32([5000]), DType.INT8) == -120
    assert kinds() == []
