import torch

from . import Case


def unscale(grads, found, factor):
    found, factor = (torch.full((1,), value, device=grads[0].device) for value in (found, factor))
    torch._amp_foreach_non_finite_check_and_unscale_(grads, found, factor)
    return found


def update(steps, scale, found):
    scale, found = (torch.full((1,), value, device=steps.device) for value in (scale, found))
    return torch._amp_update_scale_(scale, steps, found, 2.0, 0.25, 3)


def ending_in(tensor, value):
    tensor.view(-1)[-1] = value
    return tensor


CASES = [
    Case(
        "aclnnForeachNonFiniteCheckAndUnscale",
        unscale,
        lambda t: [
            ([t(3, 37), t(), t(0), t(2, 1500)], 0.0, 0.25),
            ([t(5)], 1.0, 0.25),
            ([t(5), t.special()], 0.0, 1.0),
            ([ending_in(t(2, 1500), -torch.inf), t(5)], 0.0, 0.5),
            ([ending_in(t(2, 1024), torch.nan)], 0.0, 0.5),
        ],
        large=lambda t: ([t(768, 768), t(768), t(256, 768)], 0.0, 1.0),
    ),
    Case(
        "aclnnAmpUpdateScale",
        update,
        lambda t: [
            (torch.tensor([steps], dtype=torch.int32), scale, found)
            for steps in (0, 2)
            for scale in (1024.0, 3e38)
            for found in (0.0, 1.0)
        ],
        (torch.float32,),
    ),
]
