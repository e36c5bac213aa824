import torch
import torch.nn.functional as F

from . import FLOATS, REAL, Case

aten = torch.ops.aten
IMAGES = (8, 64, 28, 28)


def averages(t):
    """Kernel size, stride, padding, ceil_mode, count_include_pad and the divisor."""
    return [
        (t(2, 3, 9, 41), [3, 3], [2, 2], [1, 1], False, True, None),
        (t(3, 8, 7), [2], [], [0], True, True, None),
        (t(1, 2, 11, 23), [3, 2], [2, 3], [1, 1], True, False, None),
        (t(1, 2, 11, 23), [3, 2], [2, 3], [1, 1], True, True, 5),
    ]


def groups(t):
    return [(t(2, 6, 5, 7), 3, t(6), t(6)), (t(3, 4, 37), 4, None, None), (t(2, 8), 1, t(8), None)]


CASES = [
    Case(
        "aclnnRepeat",
        torch.Tensor.repeat,
        lambda t: [(t(3, 37), (2, 3)), (t(5), (2, 1, 3)), (t(), (4,)), (t(2, 3), (0, 2))],
        REAL,
        large=lambda t: (t(256, 768), (2, 2)),
    ),
    Case(
        "aclnnRoll",
        torch.roll,
        lambda t: [(t(5, 37), [2, -40], [0, 1]), (t(3, 4), [5], []), (t(0, 3), [1], [0])],
        REAL,
        large=lambda t: (t(256, 3072), [100], [1]),
    ),
    Case(
        "aclnnReflectionPad1d",
        aten.reflection_pad1d,
        lambda t: [(t(2, 3, 37), [4, 9]), (t(3, 5), [0, 4]), (t(3, 9), [-2, 3])],
    ),
    Case(
        "aclnnUpsampleNearest2d",
        aten.upsample_nearest2d,
        lambda t: [(t(2, 3, 5, 7), [10, 21]), (t(1, 2, 9, 11), [4, 13])],
        large=lambda t: (t(*IMAGES), [56, 56]),
    ),
    Case(
        "aclnnIm2col",
        aten.im2col,
        lambda t: [
            (t(2, 3, 9, 11), [3, 2], [1, 2], [1, 0], [2, 1]),
            (t(1, 1, 1, 37), [1, 5], [1, 1], [0, 2], [1, 3]),
        ],
    ),
    Case("aclnnAvgPool2d", aten.avg_pool2d, averages, large=lambda t: (t(*IMAGES), [2])),
    Case(
        "aclnnGroupNorm",
        F.group_norm,
        groups,
        FLOATS,
        large=lambda t: (t(*IMAGES), 8, t(64), t(64)),
    ),
]
