import operator

import torch
import torch.nn.functional as F

from . import BOOL, COMPLEX, DOUBLE, EVERY, FLOATS, INTEGERS, REAL, Case

aten = torch.ops.aten
FLOATING = FLOATS + DOUBLE
LARGE = (256, 3072)


def one(t):
    return [(t(3, 5, 37),), (t(70, 67),), (t(),), (t(0, 3),), (t.special(),)]


def two(t):
    """The second broadcasts to the first, so these suit the in-place forms too."""
    grid = t.special()[:, None].repeat(1, len(t.special()))
    return [
        (t(70, 67), t(70, 67)),
        (t(3, 5, 37), t(5, 1)),
        (t(9, 3), t(3)),
        (t(4), t()),
        (t(0, 3), t(3)),
        (grid, t.special()),
    ]


def three(t):
    return [(t(3, 5, 37), t(5, 1), t.positive(37)), (t(0), t(0), t(0)), (t(), t(), t.positive())]


def unary(name, call, dtypes=FLOATS, **options):
    return Case(f"aclnn{name}", call, one, dtypes, lambda t: (t.positive(*LARGE),), **options)


def binary(name, call, dtypes=FLOATS, **options):
    large = lambda t: (t(*LARGE), t.positive(*LARGE))  # noqa: E731
    return Case(f"aclnn{name}", call, two, dtypes, large, **options)


def gradients(t):
    """An infinite gradient meets only ordinary inputs: where a slope underflows in one dtype and
    not in a wider one, their product would be NaN in just that one."""
    special = t.special()
    ordinary = t(len(special))
    return [(t(70, 67), t(70, 67)), (t(0), t(0)), (ordinary, special), (special, ordinary)]


def backward(name, call, **options):
    large = lambda t: (t(*LARGE), t(*LARGE))  # noqa: E731
    return Case(f"aclnn{name}", call, gradients, large=large, **options)


def ternary(name, call, dtypes):
    large = lambda t: (t(*LARGE), t(*LARGE), t.positive(*LARGE))  # noqa: E731
    return Case(f"aclnn{name}", call, three, dtypes, large)


def selections(t):
    return [(a, b, t(*a.shape, dtype=torch.bool)) for a, b in two(t)]


def large_selection(t):
    return t(*LARGE), t(*LARGE), t(*LARGE, dtype=torch.bool)


def gelu_backward(approximate):
    return lambda grad, x: aten.gelu_backward(grad, x, approximate=approximate)


CASES = [
    binary("Mul", operator.mul, EVERY),
    binary("InplaceMul", operator.imul, EVERY),
    unary("Muls", lambda x: x * 3, EVERY),
    unary("InplaceMuls", lambda x: x.mul_(0.3), FLOATING + COMPLEX),
    binary("Add", operator.add, EVERY),
    binary("Add", lambda a, b: torch.add(a, b, alpha=3), REAL + COMPLEX, variant="alpha"),
    binary("InplaceAdd", lambda a, b: a.add_(b, alpha=-0.5), FLOATING),
    unary("Adds", lambda x: x + 2.5, EVERY),
    unary("InplaceAdds", lambda x: x.add_(3, alpha=2), REAL + COMPLEX),
    binary("Sub", operator.sub, REAL + COMPLEX),
    binary("Sub", lambda a, b: a.sub_(b, alpha=3), REAL + COMPLEX, variant="alpha"),
    unary("Subs", lambda x: x - 3, REAL + COMPLEX),
    unary("Rsubs", lambda x: torch.rsub(x, 1, alpha=2), REAL + COMPLEX),
    binary("Div", operator.truediv, REAL + BOOL),
    unary("Divs", lambda x: x / 3, REAL + BOOL),
    unary("Neg", operator.neg, REAL + COMPLEX),
    unary("Abs", torch.abs, REAL),
    unary("Reciprocal", torch.reciprocal, REAL + BOOL),
    unary("Sqrt", torch.sqrt, REAL + BOOL),
    unary("Rsqrt", torch.rsqrt, REAL + BOOL),
    *[
        unary("PowTensorScalar", lambda x, y=y: x**y, FLOATING, variant=str(y))
        for y in (2, 3, 1, 0, -1, 0.5, -0.5, -2, 1.5)
    ],
    unary("PowScalarTensor", lambda x: 1.5**x, REAL),
    ternary("InplaceAddcmul", lambda a, b, c: a.addcmul_(b, c, value=2), REAL),
    ternary("InplaceAddcdiv", lambda a, b, c: a.addcdiv_(b, c, value=-0.1), FLOATING),
    binary("InplaceLerps", lambda a, b: a.lerp_(b, 0.1), FLOATING),
    binary("InplaceLerps", lambda a, b: a.lerp_(b, 0.9), FLOATING, variant="far"),
    binary("PowTensorTensor", operator.pow, FLOATING),
    unary("Sign", torch.sign, REAL),
    unary("Exp", torch.exp, FLOATS + INTEGERS),
    Case(
        "aclnnExp",
        torch.exp,
        lambda t: [(torch.tensor([87.5, 88.5, 88.7, 88.8, 1e4, -95], dtype=t.dtype),)],
        variant="extremes",
    ),
    unary("Sigmoid", torch.sigmoid, FLOATS + INTEGERS),
    unary("Hardsigmoid", F.hardsigmoid),
    unary("Hardswish", F.hardswish),
    # Timed on both signs: on positive numbers alone, the CPU skips the exponential.
    Case("aclnnElu", lambda x: aten.elu(x, 1.5, 0.5, 2), one, large=lambda t: (t(*LARGE),)),
    unary("LeakyRelu", lambda x: F.leaky_relu(x, 0.25)),
    unary("Softplus", lambda x: F.softplus(x, 2, 3)),
    unary("Threshold", lambda x: F.threshold(x, 0.5, -2)),
    unary("Sin", torch.sin, FLOATS + INTEGERS),
    unary("Cos", torch.cos, FLOATS + INTEGERS),
    unary("Tanh", torch.tanh, FLOATS + INTEGERS),
    unary("Log", torch.log, FLOATS + INTEGERS),
    binary("TanhBackward", aten.tanh_backward, FLOATING),
    unary("Relu", torch.relu, REAL),
    unary("Relu", torch.relu_, REAL, variant="inplace"),
    binary("ThresholdBackward", lambda g, x: aten.threshold_backward(g, x, 1), REAL),
    unary("Silu", F.silu),
    backward("SiluBackward", aten.silu_backward),
    unary("GeluV2", F.gelu),
    unary("GeluV2", lambda x: F.gelu(x, approximate="tanh"), variant="tanh"),
    backward("GeluBackwardV2", gelu_backward("none")),
    backward("GeluBackwardV2", gelu_backward("tanh"), variant="tanh"),
    *[
        case
        for name, dtypes in [("Eq", EVERY), ("Ne", EVERY)]
        + [(name, REAL + BOOL) for name in ("Lt", "Le", "Gt", "Ge")]
        for compare in [getattr(operator, name.lower())]
        for case in (
            binary(f"{name}Tensor", compare, dtypes),
            unary(f"{name}Scalar", lambda x, compare=compare: compare(x, 1), dtypes),
        )
    ],
    binary("BitwiseAndTensor", operator.and_, INTEGERS + BOOL),
    binary("BitwiseOrTensor", operator.or_, INTEGERS + BOOL),
    unary("BitwiseNot", operator.invert, INTEGERS + BOOL),
    unary("LogicalNot", torch.logical_not, EVERY),
    Case("aclnnSWhere", lambda a, b, m: torch.where(m, a, b), selections, EVERY, large_selection),
    Case(
        "aclnnInplaceMaskedFillScalar",
        lambda a, _, m: a.masked_fill_(m, 3),
        selections,
        EVERY,
        large_selection,
    ),
    unary("Clamp", lambda x: x.clamp(1, 5), REAL),
    unary("Clamp", lambda x: x.clamp(min=0.5), REAL, variant="min"),
    unary("Clamp", lambda x: x.clamp_(max=1), REAL, variant="max"),
    unary("ClampMin", lambda x: x.clamp_min(1), REAL),
    unary("ClampMax", lambda x: x.clamp_max_(1), REAL),
    unary("InplaceFillScalar", lambda x: x.fill_(3), EVERY),
    binary("InplaceCopy", lambda a, b: a.copy_(b), EVERY),
    unary("InplaceZero", torch.zero_, EVERY),
    Case(
        "aclnnInplaceOne",
        lambda x: torch.ones(x.shape, dtype=x.dtype, device=x.device),
        one,
        EVERY,
    ),
]
