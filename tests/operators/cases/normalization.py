import torch

from . import Case

aten = torch.ops.aten

EPS = 1e-5
EVERY_GRADIENT = [True, True, True]
# Each with the number of last axes that are normalised.
ROWS = [((5, 37), 1), ((2, 3, 4, 8), 2), ((40, 16), 1), ((9,), 1), ((2, 4200), 1), ((0, 6), 1)]
CHANNELS = [(3, 4, 5, 7), (9, 5), (4, 3, 2), (2, 2, 3, 3, 3), (2, 2, 4200)]


def defined(results):
    return [result for result in results if result is not None]


def layer_norm_sample(t, shape, axes):
    normalized = list(shape[-axes:])
    return t(*shape), normalized, t(*normalized), t(*normalized)


def layer_norm_samples(t):
    return [layer_norm_sample(t, *row) for row in ROWS] + [
        (t(3, 20), [20], None, None),
        (t(3, 20), [20], None, t(20)),
        (torch.stack([t.special(), t(12), torch.ones_like(t(12))]), [12], t(12), None),
    ]


def layer_norm_gradient_sample(t, shape, axes, mask=EVERY_GRADIENT):
    x, normalized, weight, bias = layer_norm_sample(t, shape, axes)
    _, mean, rstd = aten.native_layer_norm(x, normalized, weight, bias, EPS)
    return t(*shape), x, normalized, mean, rstd, weight, bias, mask


def layer_norm_gradient_samples(t):
    masks = [[True, False, False], [False, True, False], [False, False, True]]
    masked = [layer_norm_gradient_sample(t, (5, 37), 1, mask) for mask in masks]
    without_parameters = (*masked[0][:5], None, None, masks[0])
    return [layer_norm_gradient_sample(t, *row) for row in ROWS] + masked + [without_parameters]


def batch_norm_sample(t, shape, training):
    channels = shape[1]
    return t(*shape), t(channels), t(channels), t(channels), t.positive(channels), training


def batch_norm_gradient_sample(t, shape, training, mask=EVERY_GRADIENT):
    x, weight, _, mean, variance, _ = batch_norm_sample(t, shape, training)
    _, *saved = aten.native_batch_norm(
        x, None, None, mean.clone(), variance.clone(), training, 0, EPS
    )
    return t(*shape), x, weight, mean, variance, *saved, training, EPS, mask


def batch_norm_cases(variant, training):
    bare = [(True, None, None, None, None)] if training else []
    return [
        Case(
            "aclnnBatchNorm",
            lambda *sample: aten.native_batch_norm(*sample, 0.25, EPS),
            lambda t: (
                [batch_norm_sample(t, shape, training) for shape in CHANNELS]
                + [(t(4, 3, 9), *absent, mode) for mode, *absent in bare]
            ),
            large=lambda t: batch_norm_sample(t, (8, 128, 28, 28), training),
            variant=variant,
        ),
        Case(
            "aclnnBatchNormBackward",
            lambda *sample: defined(aten.native_batch_norm_backward(*sample)),
            lambda t: (
                [batch_norm_gradient_sample(t, shape, training) for shape in CHANNELS]
                + [batch_norm_gradient_sample(t, CHANNELS[0], training, [False, True, False])]
            ),
            large=lambda t: batch_norm_gradient_sample(t, (8, 128, 28, 28), training),
            variant=variant,
            spread=50,
        ),
    ]


CASES = [
    Case(
        "aclnnLayerNorm",
        lambda *sample: aten.native_layer_norm(*sample, EPS),
        layer_norm_samples,
        large=lambda t: layer_norm_sample(t, (4, 128, 768), 1),
    ),
    Case(
        "aclnnLayerNormBackward",
        lambda *sample: defined(aten.native_layer_norm_backward(*sample)),
        layer_norm_gradient_samples,
        large=lambda t: layer_norm_gradient_sample(t, (4, 128, 768), 1),
        spread=20,
    ),
    *batch_norm_cases("training", training=True),
    *batch_norm_cases("inference", training=False),
]
