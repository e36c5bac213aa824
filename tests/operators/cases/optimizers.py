import torch

from . import Case


def adamw(weight, grad, mean, square, maxima, maximize):
    step = torch.full((), 3.0, device=weight.device)
    torch._fused_adamw_(
        *([weight], [grad], [mean], [square], maxima, [step]),
        lr=0.1,
        beta1=0.9,
        beta2=0.999,
        weight_decay=0.5,
        eps=1e-3,
        amsgrad=bool(maxima),
        maximize=maximize,
    )
    return ()


def state(t, *shape):
    return t(*shape), t(*shape), t(*shape), t.positive(*shape)


CASES = [
    Case(
        "aclnnApplyAdamW",
        adamw,
        lambda t: [
            (*state(t, 3, 37), [], False),
            (*state(t, 2, 1500), [t.positive(2, 1500)], True),
            (*state(t), [], True),
            (*state(t, 0), [], False),
        ],
        large=lambda t: (*state(t, 768, 768), [], False),
    ),
]
