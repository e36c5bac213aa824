"""Ways to lay the same values out in memory. Each is applied on the device it is compared on."""

import torch


def _into(view, values):
    return view.copy_(values)


def contiguous(values, device):
    return _into(torch.empty(values.shape, dtype=values.dtype, device=device), values)


def permuted(values, device):
    reverse = list(reversed(range(values.dim())))
    base = torch.empty(values.shape[::-1], dtype=values.dtype, device=device)
    return _into(base.permute(reverse), values)


def strided(values, device):
    """Every other element of rows that have a gap between them, starting past the first."""
    if values.dim() == 0:
        return offset(values, device)
    shape = (*values.shape[:-1], 2 * values.shape[-1] + 3)
    base = torch.empty(shape, dtype=values.dtype, device=device)
    return _into(base[..., 1:-2:2], values)


def offset(values, device):
    base = torch.empty(values.numel() + 3, dtype=values.dtype, device=device)
    return _into(base[3:].view(values.shape), values)


LAYOUTS = [contiguous, permuted, strided, offset]
