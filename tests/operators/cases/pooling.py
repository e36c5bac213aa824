import math

import torch

from . import Case

aten = torch.ops.aten

# A shape, then kernel size, stride, padding, dilation and ceil_mode.
WINDOWS = [
    ((2, 3, 9, 41), [3, 3], [2, 2], [1, 1], [1, 1], False),
    ((3, 8, 7), [2], [], [0], [1], True),
    ((1, 2, 11, 23), [2, 3], [1, 1], [1, 0], [3, 2], False),
    ((1, 2, 11, 23), [3, 2], [2, 3], [1, 1], [1, 1], True),
    ((1, 1, 2, 9000), [2, 5], [1, 2], [0, 2], [1, 1], False),
    ((1, 2, 4, 4), [1], [1], [0], [1], False),
    ((0, 2, 4, 4), [2], [2], [0], [1], False),
]
RESNET = ((8, 64, 56, 56), *WINDOWS[0][1:])


def samples(t):
    ties = t.index(2, 1, 2, 6, 20).to(t.dtype)
    special = t.special()[t.index(12, 1, 2, 8, 20)]
    awkward = [(x, *WINDOWS[0][1:]) for x in (ties, special, ties - math.inf)]
    # A card refuses dilation, so such a call takes the host route.
    return [(t(*shape), *window) for shape, *window in WINDOWS if max(window[3]) == 1] + awkward


def gradient_sample(t, shape, *window):
    x = t(*shape)
    out, indices = aten.max_pool2d_with_indices(x, *window)
    return t(*out.shape), x, *window, indices


CASES = [
    Case(
        "aclnnMaxPool2dWithIndices",
        aten.max_pool2d_with_indices,
        samples,
        large=lambda t: (t(*RESNET[0]), *RESNET[1:]),
    ),
    Case(
        "aclnnMaxPool2dWithIndicesBackward",
        aten.max_pool2d_with_indices_backward,
        lambda t: [gradient_sample(t, *window) for window in WINDOWS],
        large=lambda t: gradient_sample(t, *RESNET),
    ),
]
