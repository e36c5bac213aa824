"""The checks and the pieces of arithmetic that several optimisers share."""

import math
from collections.abc import Iterable, Sequence
from typing import Any

import torch
from torch.optim.optimizer import required

from hostnpu import _C

Params = Iterable[Any]
Group = dict[str, Any]
State = dict[str, Any]


def check(is_valid: bool, name: str, value: object, accepted: str) -> None:
    if not is_valid:
        raise ValueError(f"Invalid {name}: {value!r}; it must be {accepted}{_C.error_line(3)}")


def check_not_negative(**values: Any) -> None:
    for name, value in values.items():
        check(value is required or value >= 0, name, value, "0 or more")


def check_betas(betas: Sequence[float]) -> None:
    for beta in betas:
        check(0 <= beta < 1, "beta", beta, "0 or more, and under 1")


def card_refuses(reason: str, error: type[Exception] = RuntimeError) -> None:
    """Returns, with a finding, unless the mode is strict."""
    if not _C.tolerate(reason):
        raise error(reason)


def slot(state: State, name: str, param: torch.Tensor, start: float = 0) -> torch.Tensor:
    if name not in state:
        state[name] = torch.full_like(param, start)
    return state[name]


def count_step(state: State) -> int:
    state["step"] = int(state.get("step", 0)) + 1
    return state["step"]


def decayed(grad: torch.Tensor, param: torch.Tensor, group: Group) -> torch.Tensor:
    return grad.add(param, alpha=group["weight_decay"]) if group["weight_decay"] else grad


def average(mean: torch.Tensor, value: torch.Tensor, kept: float) -> torch.Tensor:
    return mean.mul_(kept).add_(value, alpha=1 - kept)


def average_square(mean: torch.Tensor, value: torch.Tensor, kept: float) -> torch.Tensor:
    return mean.mul_(kept).addcmul_(value, value, value=1 - kept)


def moments(
    state: State, grad: torch.Tensor, betas: Sequence[float]
) -> tuple[torch.Tensor, torch.Tensor]:
    """Adam's two running means, after this gradient."""
    return (
        average(slot(state, "exp_avg", grad), grad, betas[0]),
        average_square(slot(state, "exp_avg_sq", grad), grad, betas[1]),
    )


def adam_terms(
    state: State, grad: torch.Tensor, group: Group
) -> tuple[torch.Tensor, torch.Tensor, float]:
    """Advances the state. Gives the numerator, the denominator and the size of the step."""
    step, (beta1, beta2) = count_step(state), group["betas"]
    mean, square = moments(state, grad, group["betas"])
    if group.get("amsgrad"):
        highest = slot(state, "max_exp_avg_sq", grad)
        square = torch.maximum(highest, square, out=highest)
    denominator = (square.sqrt() / math.sqrt(1 - beta2**step)).add_(group["eps"])
    return mean, denominator, float(group["lr"]) / (1 - beta1**step)


def variance(state: State, grad: torch.Tensor, group: Group, start: float) -> torch.Tensor:
    """Advances RMSprop's state, whose mean square begins at `start`."""
    count_step(state)
    square = average_square(slot(state, "square_avg", grad, start), grad, group["alpha"])
    if not group["centered"]:
        return square
    mean = average(slot(state, "grad_avg", grad), grad, group["alpha"])
    return square.addcmul(mean, mean, value=-1)


def descend(
    param: torch.Tensor, direction: torch.Tensor, state: State, momentum: float, lr: float
) -> None:
    if momentum > 0:
        direction = slot(state, "momentum_buffer", param).mul_(momentum).add_(direction)
    param.add_(direction, alpha=-lr)


def clip(grads: Sequence[torch.Tensor], max_norm: float, norm_type: float = 2) -> torch.Tensor:
    """Scales the gradients down to that norm, and gives the norm that they had."""
    if not grads:
        return torch.tensor(0.0)
    norms = [torch.linalg.vector_norm(grad.float(), norm_type) for grad in grads]
    total = torch.linalg.vector_norm(torch.stack([x.to(norms[0].device) for x in norms]), norm_type)
    if (factor := max_norm / (total + 1e-6)) < 1:
        for grad in grads:
            grad.mul_(factor.to(grad.device))
    return total
