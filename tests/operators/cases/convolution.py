import torch

from . import Case

aten = torch.ops.aten

# Input and weight shapes, then stride, padding, dilation, transposed, output padding and groups.
GEOMETRIES = [
    ((2, 3, 9, 8), (5, 3, 3, 3), ([1, 1], [1, 1], [1, 1], False, [0, 0], 1)),
    ((3, 4, 11, 13), (6, 2, 3, 2), ([2, 3], [2, 0], [2, 1], False, [0, 0], 2)),
    ((2, 4, 30, 31), (4, 1, 3, 3), ([1, 1], [0, 1], [1, 1], False, [0, 0], 4)),
    ((1, 2, 3, 3), (2, 2, 1, 7), ([1, 2], [2, 5], [1, 1], False, [0, 0], 1)),
    ((2, 3, 20), (7, 3, 4), ([2], [1], [3], False, [0], 1)),
    ((2, 2, 5, 6, 7), (3, 2, 2, 3, 2), ([1, 2, 1], [1, 0, 1], [2, 1, 1], False, [0, 0, 0], 1)),
    ((2, 4, 5, 6), (4, 3, 3, 2), ([2, 3], [1, 0], [1, 2], True, [1, 2], 2)),
    ((1, 3, 4), (3, 2, 3), ([1], [0], [3], True, [2], 1)),
    # Each of these has more than one block of channels, features, images or kernel positions.
    ((30, 31, 3, 4), (6, 31, 3, 3), ([1, 1], [1, 1], [1, 1], False, [0, 0], 1)),
    ((3, 2, 3, 3), (390, 2, 1, 1), ([1, 1], [0, 0], [1, 1], False, [0, 0], 1)),
    ((1, 2, 18, 19), (5, 2, 17, 17), ([1, 1], [1, 0], [1, 1], False, [0, 0], 1)),
    ((2, 1, 3, 170), (5, 1, 1, 3), ([1, 2], [1, 1], [1, 1], False, [0, 0], 1)),
    ((0, 3, 5, 5), (2, 3, 3, 3), ([1, 1], [0, 0], [1, 1], False, [0, 0], 1)),
]
RESNET = ((4, 64, 56, 56), (64, 64, 3, 3), ([1, 1], [1, 1], [1, 1], False, [0, 0], 1))


def forward_sample(t, shape, weight, options):
    transposed, groups = options[3], options[5]
    return t(*shape), t(*weight), t(weight[1] * groups if transposed else weight[0]), *options


def backward_sample(t, *geometry):
    x, weight, bias, *options = forward_sample(t, *geometry)
    result = torch.convolution(x.float(), weight.float(), None, *options)
    return t(*result.shape), x, weight, [len(bias)], *options, [True, True, True]


CASES = [
    Case(
        "aclnnConvolution",
        torch.convolution,
        lambda t: [forward_sample(t, *geometry) for geometry in GEOMETRIES],
        large=lambda t: forward_sample(t, *RESNET),
        spread=40,
    ),
    Case(
        "aclnnConvolutionBackward",
        aten.convolution_backward,
        lambda t: [backward_sample(t, *geometry) for geometry in GEOMETRIES],
        large=lambda t: backward_sample(t, *RESNET),
        spread=150,
    ),
]
