import torch
from torch.nn.functional import embedding

from . import BOOL, DOUBLE, EVERY, FLOATS, REAL, Case

ALL = slice(None)


def lookups(t):
    def pick(size, *shape):
        return t.index(2 * size, *shape) - size

    return [
        (t(5, 37), (pick(5, 2, 3),)),
        (t(5, 37), (ALL, pick(37, 50).int())),
        (t(4, 5, 6), (pick(4, 3, 1), pick(5, 2))),
        (t(3, 4, 5, 2), (ALL, pick(4, 7), pick(5, 1))),
        (t(3, 4, 5, 9), (ALL, pick(4, 2, 1), ALL, pick(9, 3))),
        (t(4, 5, 6), (pick(4, 3), pick(5, 3), pick(6, 3))),
        (t(4, 5), (ALL, pick(5, 0))),
        (t(4, 0), (pick(4, 2),)),
    ]


def gradients(t):
    return [
        (t(3, 9, 37), t.index(6, 3, 9), 8, -1, False),
        (t(20, 5), t.index(4, 20).int(), 4, 2, False),
        (t(20, 1030), t.index(4, 20), 6, 0, True),
        (t(4), t.index(3), 3, -1, False),
        (t(0, 4), t.index(3, 0), 3, -1, False),
    ]


CASES = [
    Case(
        "aclnnEmbedding",
        embedding,
        lambda t: [
            (t.index(11, 2, 7), t(11, 37)),
            (t.index(11, 40).int(), t(11, 3)),
            (t.index(11), t(11, 1)),
            (t.index(11, 0, 2), t(11, 4)),
        ],
        EVERY,
        large=lambda t: (t.index(4096, 8, 128), t(4096, 768)),
    ),
    Case(
        "aclnnEmbeddingDenseBackward",
        torch.ops.aten.embedding_dense_backward,
        gradients,
        FLOATS + DOUBLE,
        large=lambda t: (t(8, 128, 256), t.index(4096, 8, 128), 4096, -1, False),
        spread=3,
    ),
    Case(
        "aclnnGather",
        torch.gather,
        lambda t: [
            (t(4, 37), 1, t.index(37, 4, 50)),
            (t(4, 5, 6), 0, t.index(4, 7, 3, 6)),
            (t(4, 5, 6), -2, t.index(5, 2, 1, 4).int()),
            (t(), 0, t.index(1)),
            (t(5), 0, t.index(5)),
            (t(3, 4), 1, t.index(4, 3, 0)),
        ],
        BOOL + REAL,
        large=lambda t: (t(256, 4096), 1, t.index(4096, 256, 1024)),
    ),
    Case(
        "aclnnGather",
        lambda x, index: x.gather(1, index.expand(-1, -1, x.size(2))),
        lambda t: [(t(2, 5, 37), t.index(5, 2, 3, 1))],
        large=lambda t: (t(8, 128, 768), t.index(128, 8, 128, 1)),
        variant="rows",
    ),
    Case(
        "aclnnIndex",
        lambda x, key: x[key],
        lookups,
        BOOL + REAL,
        large=lambda t: (t(8, 128, 768), (t.index(8, 8, 1), t.index(128, 8, 128))),
    ),
    Case(
        "aclnnIndex",
        lambda x: x[torch.tensor([2, -1]), :, [0, 3]],
        lambda t: [(t(3, 5, 4),)],
        variant="cpu-indices",
    ),
]
