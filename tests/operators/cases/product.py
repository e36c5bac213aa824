import torch
import torch.nn.functional as F

from . import Case

aten = torch.ops.aten

# Rows, depth and columns on both sides of the kernel's thin path, panels, blocks and bands.
SIZES = [
    (1, 1, 1),
    (1, 300, 77),
    (4, 2100, 5),
    (2, 9, 2100),
    (77, 33, 1),
    (5, 17, 65),
    (53, 257, 130),
    (390, 20, 270),
    (7, 518, 18),
    (0, 3, 4),
    (7, 0, 5),
    (3, 4, 0),
]


def matrices(t):
    plain = [(t(m, k), t(k, n)) for m, k, n in SIZES]
    return [*plain, (t.special()[:, None], t.special()[None, :])]


def linear_layers(t):
    return [(t(m, k), t(n, k), t(n)) for m, k, n in SIZES[:-1]]


def batches(t):
    return [(t(3, m, k), t(3, k, n)) for m, k, n in SIZES[4:7]] + [(t(0, 2, 3), t(0, 3, 4))]


def broadcast_batches(t):
    return [
        (t(2, 3, 7, 9), t(9, 5)),
        (t(3, 1, 9), t(9, 70)),
        (t(7, 9), t(2, 9, 5)),
        (t(2, 1, 7, 9), t(3, 9, 5)),
        (t(2, 0, 7, 9), t(9, 5)),
    ]


def scaled_sums(t):
    return [(t(*shape), t(9, 20), t(20, 70)) for shape in [(9, 70), (9, 1), ()]]


CASES = [
    Case("aclnnMm", torch.mm, matrices, large=lambda t: (t(256, 768), t(768, 1024)), spread=50),
    Case(
        "aclnnMm",
        lambda a, b: a.T @ b,
        lambda t: [(t(k, m), t(k, n)) for m, k, n in SIZES],
        large=lambda t: (t(256, 768), t(256, 768)),
        variant="transposed",
        spread=50,
    ),
    Case(
        "aclnnAddmm",
        F.linear,
        linear_layers,
        large=lambda t: (t(256, 768), t(1024, 768), t(1024)),
        spread=50,
    ),
    Case(
        "aclnnAddmm",
        F.linear,
        lambda t: [(t(1, 40), t(30, 40), t(30))],
        large=lambda t: (t(1, 768), t(3072, 768), t(3072)),
        variant="decode",
        spread=50,
    ),
    Case(
        "aclnnAddmm",
        lambda c, a, b: torch.addmm(c, a, b, beta=0.5, alpha=-2),
        scaled_sums,
        large=lambda t: (t(3072), t(1, 768), t(768, 3072)),
        variant="scaled",
        spread=100,
    ),
    Case(
        "aclnnAddmm",
        lambda c, a, b: c.fill_(float("nan")).addmm_(a, b, beta=0, alpha=3),
        lambda t: scaled_sums(t)[:1],
        variant="unread",
        spread=10,
    ),
    Case(
        "aclnnBatchMatMul",
        torch.bmm,
        batches,
        large=lambda t: (t(24, 128, 64), t(24, 64, 128)),
        spread=20,
    ),
    Case(
        "aclnnMatmul",
        torch.matmul,
        broadcast_batches,
        large=lambda t: (t(2, 128, 256), t(256, 4096)),
        spread=30,
    ),
]
