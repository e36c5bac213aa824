import math

import torch
from torch.nn import functional

from . import BOOL, DOUBLE, FLOATS, REAL, Case

# Shapes and axes for each way through the kernel: short and long runs, strips with a tail, axes
# that do not merge, and reductions that are cut into parts.
AXES = [
    ((), None),
    ((1,), 0),
    ((5, 37), -1),
    ((5, 37), 0),
    ((40, 3), 1),
    ((40, 3), 0),
    ((3, 4, 5, 9), (0, 2, 3)),
    ((3, 4, 5, 9), (1, 2)),
    ((3, 4, 5, 9), None),
    ((2, 4200), 1),
    ((70, 1030), 0),
    ((0, 3), 1),
]
NO_ELEMENTS = [((0, 3), 0), ((2, 0, 3), None)]
ONE_AXIS = [(shape, dim) for shape, dim in AXES if not isinstance(dim, tuple)]


def pairs(t):
    """Every pair of special values, along the last axis."""
    return torch.cartesian_prod(t.special(), t.special())


def samples(axes):
    def make(t):
        special = [(pairs(t), 1), (pairs(t).repeat(1, 9), 1), (pairs(t).t(), 0)]
        return [(t(*shape), dim) for shape, dim in axes] + special

    return make


def with_and_without_keepdim(function):
    return lambda x, dim: [function(x, dim=dim, keepdim=keep) for keep in (False, True)]


def truth_samples(rare):
    def make(t):
        sparse = [((t.index(40, *shape) == 0) == rare, dim) for shape, dim in AXES + NO_ELEMENTS]
        return [(x.to(t.dtype), dim) for x, dim in sparse] + [(pairs(t), 1), (t(3, 4), ())]

    return make


def norm(order, axes):
    return Case(
        "aclnnLinalgVectorNorm",
        lambda x, dim: torch.linalg.vector_norm(x, order, dim),
        samples(axes),
        FLOATS + DOUBLE,
        large=(lambda t: (t(4096, 256), None)) if order == 2 else None,
        variant=str(order),
    )


def timed_sum(variant, shape, dim):
    return Case(
        "aclnnReduceSum",
        torch.sum,
        lambda t: [(t(6, 7, 8), dim)],
        large=lambda t: (t(*shape), dim),
        variant=variant,
        spread=100,
    )


CASES = [
    Case(
        "aclnnReduceSum",
        with_and_without_keepdim(torch.sum),
        samples(AXES + NO_ELEMENTS),
        REAL + BOOL,
        spread=30,
    ),
    timed_sum("inner", (1024, 768), -1),
    timed_sum("outer", (1024, 768), 0),
    timed_sum("whole", (1024, 768), None),
    timed_sum("channels", (16, 64, 784), (0, 2)),
    Case(
        "aclnnReduceSum",
        lambda x: [x.expand(5, 3, 20).sum(dim) for dim in (0, 1, 2, None)],
        lambda t: [(t(3, 1),), (t(20),)],
        variant="broadcast",
        spread=10,
    ),
    Case(
        "aclnnMean",
        with_and_without_keepdim(torch.mean),
        samples(AXES + NO_ELEMENTS),
        FLOATS + DOUBLE,
    ),
    Case(
        "aclnnMean",
        lambda x: x.mean(-1, keepdim=True),
        lambda t: [(t(2, 3, 8),)],
        large=lambda t: (t(2, 128, 256),),
        variant="inner",
    ),
    Case(
        "aclnnMean",
        lambda x: functional.adaptive_avg_pool2d(x, 1),
        lambda t: [(t(2, 3, 7, 7),), (t(3, 5, 4),)],
        large=lambda t: (t(16, 512, 7, 7),),
        variant="pool",
    ),
    Case(
        "aclnnMax",
        torch.max,
        lambda t: [(t(),), (-t.positive(3, 23),), (t(5000),), (t.special(),), (t.special()[1:],)],
        REAL,
        large=lambda t: (t(1024, 768),),
    ),
    Case("aclnnMax", torch.max, lambda t: [(t(9),), (t(9) & False,)], BOOL, variant="bool"),
    Case(
        "aclnnAll",
        lambda x, dim: x.all(dim),
        truth_samples(rare=False),
        BOOL + REAL,
        large=lambda t: (t.index(4000, 1024, 1024).bool().to(t.dtype), -1),
    ),
    Case(
        "aclnnAny",
        lambda x, dim: [x.any(dim, keepdim=True), x.any()],
        truth_samples(rare=True),
        BOOL + REAL,
        large=lambda t: ((t.index(4000, 1024, 1024) == 0).to(t.dtype), 0),
    ),
    Case("aclnnArgMax", with_and_without_keepdim(torch.argmax), samples(ONE_AXIS), REAL),
    Case(
        "aclnnArgMax",
        lambda x: x.argmax(-1),
        lambda t: [(t.index(3, 2, 9000).to(t.dtype),), (t(2, 5000) - math.inf,)],
        large=lambda t: (t(2, 151936),),
        variant="vocabulary",
    ),
    Case(
        "aclnnCumsum",
        lambda x, dim: x.cumsum(dim or 0),
        samples(ONE_AXIS + NO_ELEMENTS),
        REAL + BOOL,
        large=lambda t: (t(64, 4096), -1),
        spread=10,
    ),
    Case(
        "aclnnCumsum",
        lambda x, dim: x.cumsum_(dim),
        lambda t: [(t(9, 37), 0), (t(9, 37), 1)],
        REAL,
        variant="in-place",
    ),
    *[norm(order, AXES + NO_ELEMENTS) for order in (0, 1, 2, 2.5)],
    *[norm(order, AXES) for order in (-1, math.inf, -math.inf)],
]
