import torch
import torch.nn.functional as F

from . import Case


def sample(t, heads, key_heads, queries, keys, size, value_size=None, mask=None, **options):
    value_size = value_size or size
    if mask is not None:
        mask = t(*mask, dtype=torch.bool)
        mask[..., 0, :] = False  # A query with nothing to attend to.
    tensors = t(2, heads, queries, size), t(2, key_heads, keys, size)
    return (
        *tensors,
        t(2, key_heads, keys, value_size),
        mask,
        t(2, heads, queries, value_size),
        options,
    )


def samples(t):
    return [
        sample(t, 2, 2, 7, 9, 8, scale=0.5),
        sample(t, 4, 2, 200, 200, 20, is_causal=True),
        sample(t, 2, 1, 1, 150, 64),
        sample(t, 1, 1, 100, 30, 4, is_causal=True),
        sample(t, 1, 1, 30, 140, 4, is_causal=True),
        sample(t, 2, 2, 98, 131, 8, value_size=12, mask=(2, 1, 98, 131)),
        sample(t, 2, 2, 5, 6, 8, mask=(5, 6)),
    ]


def large(t):
    return sample(t, 8, 4, 256, 256, 64, is_causal=True)


def forward(query, key, value, mask, _grad, options):
    return F.scaled_dot_product_attention(query, key, value, mask, enable_gqa=True, **options)


def backward(query, key, value, mask, grad, options):
    inputs = [tensor.detach().requires_grad_() for tensor in (query, key, value)]
    return torch.autograd.grad(forward(*inputs, mask, grad, options), inputs, grad)


CASES = [
    Case("aclnnFlashAttentionScore", forward, samples, large=large),
    # The backward pass reads the forward one's result, which was rounded to the dtype.
    Case(
        "aclnnFlashAttentionScoreGrad", backward, samples, large=large, spread=4, rounds_inside=True
    ),
]
