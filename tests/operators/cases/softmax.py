import math

import torch
from torch.nn import functional

from . import DOUBLE, FLOATS, Case

aten = torch.ops.aten

AXES = [((), 0), ((5, 37), -1), ((5, 37), 0), ((2, 3, 16), 1), ((2, 4200), 1), ((0, 3), 1)]
NONE, MEAN, SUM = range(3)


def scores(t):
    masked = t(4, 20).masked_fill(t.index(2, 4, 20).bool(), -math.inf)
    special = torch.cartesian_prod(t.special(), t.special())
    return [(t(*shape), dim) for shape, dim in AXES] + [(masked, 1), (special, 1), (t(3, 0), 1)]


def gradients(forward):
    return lambda t: [(t(*shape), forward(t(*shape), dim), dim) for shape, dim in AXES]


def labelled(t):
    """Scores, labels, weights, a reduction and the label to ignore."""
    batches = [
        (t(9, 5), t.index(5, 9), None, -100),
        (t(9, 5), t.index(5, 9), t.positive(5), 2),
        (t(9, 5), t.index(2, 9) * -100, None, -100),
        (t(9, 5), t.index(5, 9).to(torch.uint8), None, -100),
        (t(2, 5), torch.full((2,), 7), None, 7),
        (t(5), t.index(5), t.positive(5), -100),
        (t(0, 5), t.index(5, 0), None, -100),
    ]
    return [(*batch[:3], kind, batch[3]) for batch in batches for kind in (NONE, MEAN, SUM)]


def loss_gradients(t):
    def with_gradient(sample):
        loss, total_weight = aten.nll_loss_forward(*sample)
        return t(*loss.shape), *sample, total_weight

    return [with_gradient(sample) for sample in labelled(t)]


CASES = [
    Case("aclnnSoftmax", torch.softmax, scores, large=lambda t: (t(2, 12, 128, 128), -1)),
    Case("aclnnLogSoftmax", torch.log_softmax, scores, large=lambda t: (t(256, 4096), -1)),
    Case(
        "aclnnSoftmaxBackward",
        lambda grad, out, dim: aten._softmax_backward_data(grad, out, dim, out.dtype),
        gradients(torch.softmax),
        large=lambda t: (t(2, 12, 128, 128), t(2, 12, 128, 128).softmax(-1), -1),
    ),
    Case(
        "aclnnLogSoftmaxBackward",
        lambda grad, out, dim: aten._log_softmax_backward_data(grad, out, dim, out.dtype),
        gradients(torch.log_softmax),
        large=lambda t: (t(256, 4096), t(256, 4096).log_softmax(-1), -1),
    ),
    Case("aclnnNLLLoss", aten.nll_loss_forward, labelled, FLOATS + DOUBLE),
    Case(
        "aclnnNLLLoss",
        functional.nll_loss,
        lambda t: [(t(3, 4), t.index(4, 3))],
        large=lambda t: (t(256, 4096), t.index(4096, 256)),
        variant="mean",
    ),
    Case(
        "aclnnNLLLossBackward",
        aten.nll_loss_backward,
        loss_gradients,
        FLOATS + DOUBLE,
        large=lambda t: (t(), t(256, 4096), t.index(4096, 256), None, MEAN, -100, t.positive()),
    ),
]
