import torch
from torch.nn.functional import pad

from . import EVERY, REAL, Case


def arange(like, *bounds):
    return torch.arange(*bounds, dtype=like.dtype, device=like.device)


def ranges(t):
    bounds = [(7,), (0,), (3, 120, 5), (100, 2, -3), (4, 4)]
    if t.dtype.is_floating_point:
        bounds += [(-1.0, 2.0, 0.125), (0.1, 0.95, 0.1), (2500,)]
    return [(t(1), *each) for each in bounds]


def triangles(t):
    shifted = [(t(2, 5, 7), diagonal) for diagonal in (-9, -2, 0, 3, 9)]
    return [*shifted, (t(37, 3), 0), (t(1, 1), 1), (t(0, 4), 0), (t(3, 0), 0)]


CASES = [
    Case(
        "aclnnCat",
        torch.cat,
        lambda t: [
            ([t(2, 3, 5), t(2, 1, 5), t(2, 40, 5)], 1),
            ([t(3, 33), t(3, 0), t(3, 2)], -1),
            ([t(0), t(2, 3), t(4, 3)], 0),
            ([t(0), t(0)], 0),
            ([t(4), t(3, dtype=torch.bool)], 0),
        ],
        [dtype for dtype in EVERY if dtype != torch.complex128],  # Which a card refuses.
        large=lambda t: ([t(2, 12, 512, 32), t(2, 12, 512, 32)], -1),
    ),
    Case(
        "aclnnCat",
        lambda parts, out: torch.cat(parts, out=out),
        lambda t: [([t(2, 3), t(4, 3)], t(6, 3))],
        variant="out",
    ),
    Case(
        "aclnnStack",
        torch.stack,
        lambda t: [
            ([t(2, 35), t(2, 35), t(2, 35)], 0),
            ([t(2, 35), t(2, 35)], -1),
            ([t(), t(), t(dtype=torch.bool)], 0),
            ([t(0, 2)], 1),
        ],
        EVERY,
        large=lambda t: ([t(256, 768) for _ in range(4)], 1),
    ),
    Case(
        "aclnnStack",
        lambda parts, out: torch.stack(parts, 1, out=out),
        lambda t: [([t(2, 3), t(2, 3)], t(2, 2, 3))],
        variant="out",
    ),
    Case(
        "aclnnConstantPadNd",
        lambda x, margins, value: pad(x, margins, value=value),
        lambda t: [
            (t(2, 3, 37), (1, 2), 1),
            (t(2, 3, 5), (2, 0, 0, 1, 3, 3), 0),
            (t(4, 6), (-1, 2, 1, -3), 1),
            (t(4, 6), (-2, -4), 1),
            (t(4, 6), (-6, 2), 1),
            (t(0, 2), (1, 1, 2, 0), 1),
        ],
        EVERY,
        large=lambda t: (t(8, 64, 56, 56), (1, 1, 1, 1), 0),
    ),
    Case("aclnnTriu", torch.triu, triangles, EVERY, large=lambda t: (t(1024, 1024), 1)),
    Case("aclnnTril", torch.tril, triangles, EVERY),
    Case("aclnnTriu", torch.Tensor.triu_, triangles, variant="in-place"),
    Case("aclnnArange", arange, ranges, REAL, large=lambda t: (t(1), 0, 4096, 1 / 64)),
    Case("aclnnInplaceOne", torch.ones_like, lambda t: [(t(3, 5),), (t(),)], EVERY, variant="like"),
]
