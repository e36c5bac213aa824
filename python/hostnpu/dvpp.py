"""The image operators, for which the vendor has no Python names."""

from __future__ import annotations

from typing import TYPE_CHECKING

from hostnpu._autoload import load

if TYPE_CHECKING:
    import torch


def to_dtype(
    image: torch.Tensor,
    dtype: torch.dtype,
    normalize: bool = False,
    *,
    format: str = "NCHW",
    out_format: str | None = None,
) -> torch.Tensor:
    """Converts one image on the device between uint8 and float32, with acldvppToDtype.

    `format` says whether the axes of `image` are "NCHW" or "NHWC"; N is 1 or left out. The result
    has `out_format`, by default the same. With `normalize`, float pixels run from 0 to 1. It is
    not differentiable.
    """
    import torch

    load()
    return torch.ops.hostnpu.dvpp_to_dtype(
        image.detach(), dtype, normalize, format, format if out_format is None else out_format
    )
