"""Parameters that leave nothing to chance. test_random.py tests the distributions."""

import torch

from . import DOUBLE, FLOATS, Case


def shapes(t):
    return [(t(3, 37),), (t(2, 1500),), (t(),), (t(0, 2),)]


def activations(t):
    return (t(8, 128, 768),)


CASES = [
    Case("aclnnInplaceNormal", lambda x: x.normal_(1.5, 0), shapes, large=activations),
    Case("aclnnInplaceUniform", lambda x: x.uniform_(-2, -2), shapes, large=activations),
    Case(
        "aclnnDropoutGenMaskV2",
        lambda x, p: torch.native_dropout(x, p, True),
        lambda t: [(x, p) for x in (t(3, 37), t(2, 1500), t(), t.special()) for p in (0.0, 1.0)],
        FLOATS + DOUBLE,
        large=lambda t: (*activations(t), 0.0),
    ),
    Case(
        "aclnnDropoutDoMask",
        lambda grad, kept: torch.ops.aten.native_dropout_backward(grad, kept, 1.25),
        lambda t: [(x, t(*x.shape, dtype=torch.bool)) for (x,) in [*shapes(t), (t.special(),)]],
        FLOATS + DOUBLE,
        large=lambda t: (*activations(t), t(8, 128, 768, dtype=torch.bool)),
    ),
]
