"""The one list of operator cases, which drives the tests and the per-operator benchmark.

Each module here has a list `CASES`. For example:

    Case("aclnnSoftmax", lambda x: x.softmax(-1), lambda t: [(t(5, 37),), (t.special(),)],
         large=lambda t: (t(256, 4096),))

A case is run in each of its dtypes, in every layout and on every ISA, and must launch its
operator and nothing on the host route. `call` may write to its arguments, which are compared too.
"""

import importlib
import pkgutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import torch

FLOATS = (torch.float32, torch.float16, torch.bfloat16)
DOUBLE = (torch.float64,)
INTEGERS = (torch.int8, torch.uint8, torch.int16, torch.int32, torch.int64)
BOOL = (torch.bool,)
COMPLEX = (torch.complex64, torch.complex128)
REAL = FLOATS + DOUBLE + INTEGERS
EVERY = BOOL + REAL + COMPLEX


class Maker:
    """Makes CPU tensors in the dtype under test: `t(2, 3)`."""

    def __init__(self, dtype):
        self.dtype = dtype
        self.generator = torch.Generator().manual_seed(0)

    def __call__(self, *shape, dtype=None):
        """Standard normal values, or small integers."""
        dtype = dtype or self.dtype
        if dtype.is_floating_point or dtype.is_complex:
            return torch.randn(shape, dtype=dtype, generator=self.generator)
        if dtype == torch.bool:
            return self.index(2, *shape).bool()
        return (self.index(19, *shape) - (9 if dtype.is_signed else 0)).to(dtype)

    def positive(self, *shape):
        if self.dtype == torch.bool:
            return torch.ones(shape, dtype=torch.bool)
        return (self(*shape).abs() + (0.25 if self.dtype.is_floating_point else 1)).to(self.dtype)

    def index(self, bound, *shape):
        return torch.randint(bound, shape, generator=self.generator)

    def special(self):
        """One axis of the values that kernels get wrong: NaN, infinities, zeros and extremes."""
        if self.dtype.is_floating_point:
            inf = float("inf")
            values = [
                float("nan"),
                inf,
                -inf,
                0.0,
                -0.0,
                1.0,
                -1.0,
                1e-4,
                30.0,
                -30.0,
                200.0,
                -200.0,
            ]
            return torch.tensor(values, dtype=self.dtype)
        if self.dtype in INTEGERS:
            limits = torch.iinfo(self.dtype)
            return torch.tensor([limits.min, limits.max, 0, 1], dtype=self.dtype)
        return self(4)


@dataclass(frozen=True)
class Case:
    operator: str
    """The C name that the trace must show."""
    call: Callable
    """Takes one sample, on the CPU or the device, and returns a tensor or a sequence of them."""
    samples: Callable[[Maker], Sequence[tuple]]
    """Tuples of arguments. Their tensors, also in lists, are moved to the device."""
    dtypes: Sequence[torch.dtype] = FLOATS
    large: Callable[[Maker], tuple] | None = None
    """A sample of a model's size: timed by the benchmark, and run on several thread counts."""
    variant: str = ""
    """Tells apart the cases of one operator."""
    spread: float = 1.0
    """Scales the absolute tolerance, for results that are sums of many terms: about the root of
    their count."""
    rounds_inside: bool = False
    """The call is two operators with a rounded result between them, so a small element may be off
    by the rounding of a large one."""

    @property
    def name(self):
        return self.operator.removeprefix("aclnn") + (f"-{self.variant}" if self.variant else "")


def map_tensors(function, value):
    if isinstance(value, torch.Tensor):
        return function(value)
    if isinstance(value, (tuple, list)):
        return type(value)([map_tensors(function, item) for item in value])
    return value


def all_cases():
    names = [module.name for module in pkgutil.iter_modules(__path__)]
    return [case for name in names for case in importlib.import_module(f".{name}", __name__).CASES]
