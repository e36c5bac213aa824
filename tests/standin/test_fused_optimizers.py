"""What a card's fused optimisers refuse, or get wrong in silence."""

import copy

import pytest
import torch
from torch_npu import optim

import hostnpu

pytestmark = [pytest.mark.usefixtures("no_earlier_work"), pytest.mark.filterwarnings("ignore")]


def backward(*params):
    sum(param.float().square().sum() for param in params).backward()


def trained(kind, device, between=lambda optimizer, weight: optimizer.zero_grad(), make=torch.ones):
    weight = make(2, 2).to(device).requires_grad_()
    optimizer = kind([weight], 0.25)
    for _ in range(3):
        backward(weight)
        optimizer.step()
        between(optimizer, weight)
    return weight.cpu()


def with_a_late_weight(kind, device):
    first, late = (torch.ones(2, device=device, requires_grad=True) for _ in range(2))
    optimizer = kind([first, late], 0.25)
    for params in [first], [first, late]:
        backward(*params)
        optimizer.step()
    return torch.cat([first, late]).cpu()


def with_a_closure(kind, device):
    weight = torch.ones(2, device=device, requires_grad=True)
    optimizer = kind([weight], 0.25)
    for _ in range(2):
        optimizer.step(lambda: backward(weight))
    return weight.cpu()


def reload(optimizer, _weight):
    state = copy.deepcopy(optimizer.state_dict())
    state["state"][0]["exp_avg"].zero_()
    optimizer.load_state_dict(state)


PROGRAMS = {
    "not with model.zero_grad": lambda *a: trained(*a, lambda _, x: setattr(x, "grad", None)),
    "set_to_none": lambda *a: trained(*a, lambda optimizer, _: optimizer.zero_grad(True)),
    "replaced or added": with_a_late_weight,
    "calls its closure under no_grad": with_a_closure,
    "ignores a state": lambda *a: trained(*a, reload),
    "float32 or float16": lambda *a: trained(*a, make=lambda *s: torch.ones(s).bfloat16()),
    "contiguous": lambda *a: trained(*a, make=lambda *s: torch.ones(s).t()),
    "on one NPU": lambda kind, _: trained(kind, "cpu"),
}


@pytest.mark.parametrize("message", PROGRAMS)
def test_by_default_it_gives_the_answer_of_pytorch_and_a_finding(message):
    program = PROGRAMS[message]
    actual = program(optim.NpuFusedAdamW, "npu")
    torch.testing.assert_close(actual, program(torch.optim.AdamW, "cpu"))
    assert any(each.kind == "chip" and message in each.message for each in hostnpu.findings())


@pytest.mark.fresh(strict=1)
def test_strict_mode_refuses():
    trained(optim.NpuFusedAdamW, "npu")
    for message, program in PROGRAMS.items():
        with pytest.raises((RuntimeError, TypeError, ValueError), match=message):
            program(optim.NpuFusedAdamW, "npu")


def test_ordinary_use_gives_no_finding():
    for name in set(optim.__all__) - {"NpuFusedOptimizerBase"}:
        assert not trained(getattr(optim, name), "npu").equal(torch.ones(2, 2))
    assert hostnpu.findings() == []


def first_step(kind, gradient, **options):
    weight = torch.zeros(2, device="npu", requires_grad=True)
    weight.grad = torch.tensor(gradient).npu()
    kind([weight], 1, **options).step()
    return weight.cpu()


def test_the_options_that_fail_on_a_card():
    torch.testing.assert_close(
        first_step(optim.NpuFusedLamb, [3.0, 4.0], eps=1, use_global_grad_norm=True),
        first_step(optim.NpuFusedLamb, [0.6, 0.8], eps=1),
    )
    torch.testing.assert_close(
        first_step(optim.NpuFusedBertAdam, [3.0, 4.0], t_total=2, schedule="warmup_cosine"),
        first_step(optim.NpuFusedBertAdam, [3.0, 4.0]),
    )
    messages = " ".join(each.message for each in hostnpu.findings())
    assert "use_global_grad_norm" in messages
    assert "warmup_cosine" in messages


def test_a_state_of_the_fused_adamw_of_pytorch_loads():
    """Which is what the first release saved."""
    weights = [torch.ones(2, device="npu", requires_grad=True) for _ in range(2)]
    old, new = torch.optim.AdamW(weights[:1], fused=True), optim.NpuFusedAdamW(weights[1:])
    weights[0].grad = torch.ones(2).npu()
    old.step()
    new.load_state_dict(copy.deepcopy(old.state_dict()))
    weights[1].data.copy_(weights[0].data)
    for weight, optimizer in zip(weights, (old, new), strict=True):
        weight.grad = torch.full_like(weight, -3)
        optimizer.step()
    torch.testing.assert_close(*weights)


def test_a_combined_weight_is_saved_alone(tmp_path):
    small, large = (torch.ones(size, device="npu", requires_grad=True) for size in (2, 10_000))
    backward(small, large)
    optim.NpuFusedSGD([small, large], 0.25).step()
    torch.save(small, tmp_path / "small")
    assert torch.load(tmp_path / "small").tolist() == [0.5, 0.5]
    assert (tmp_path / "small").stat().st_size < large.nbytes
