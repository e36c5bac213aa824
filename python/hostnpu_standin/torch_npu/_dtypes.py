"""The vendor's dtypes are plain numbers, since PyTorch has no `torch.dtype` for some of them."""

from collections.abc import Sequence
from typing import NamedTuple

import torch

_ACL_NUMBERS = {
    "float32": 0,
    "float16": 1,
    "int8": 2,
    "int32": 3,
    "uint8": 4,
    "int16": 6,
    "uint16": 7,
    "uint32": 8,
    "int64": 9,
    "uint64": 10,
    "float64": 11,
    "bool": 12,
    "complex64": 16,
    "complex128": 17,
    "bfloat16": 27,
    "int4": 29,
    "complex32": 33,
    "hifloat8": 34,
    "float8_e5m2": 35,
    "float8_e4m3fn": 36,
    "float8_e8m0fnu": 37,
    "float4_e2m1fn_x2": 40,
    "float4_e1m2fn_x2": 41,
}

DTYPES = {name: 256 + number for name, number in _ACL_NUMBERS.items()}

# A schema's `int` gets a `torch.dtype` as its number in c10::ScalarType. Quantised ones count as
# their integers.
_TORCH_NUMBERS = {
    0: "uint8",
    1: "int8",
    3: "int32",
    5: "float16",
    6: "float32",
    15: "bfloat16",
    12: "int8",
    13: "uint8",
    14: "int32",
    16: "int4",
    23: "float8_e5m2",
    24: "float8_e4m3fn",
}
NAMES = _TORCH_NUMBERS | {number: name for name, number in DTYPES.items()}

# What holds the dtypes that PyTorch lacks, and how many of them go into one element.
_CARRIERS = {
    "int4": (torch.int32, 8),
    "hifloat8": (torch.uint8, 1),
    "float4_e2m1fn_x2": (torch.uint8, 2),
    "float4_e1m2fn_x2": (torch.uint8, 2),
}


class Dtype(NamedTuple):
    name: str

    @property
    def number(self) -> int:
        return DTYPES[self.name]

    def empty(self, like: torch.Tensor, shape: Sequence[int] | None = None) -> torch.Tensor:
        """A tensor that holds this shape, or that of `like`, on the device of `like`."""
        carrier, count = _CARRIERS.get(self.name) or (getattr(torch, self.name), 1)
        sizes = list(like.shape if shape is None else shape)
        return like.new_empty([*sizes[:-1], *(n // count for n in sizes[-1:])], dtype=carrier)
