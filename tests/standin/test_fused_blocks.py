"""Fused operators on more rows than one block holds, with a last block that is not full."""

import torch
import torch_npu
from torch.nn import functional

from support.fused import assert_matches

ROWS, WIDTH = 701, 250


def test_dynamic_quant():
    x, smooth = torch.randn(ROWS, WIDTH).half(), torch.rand(WIDTH).half()
    codes, scale = torch_npu.npu_dynamic_quant(x.npu(), smooth_scales=smooth.npu())
    exact = x.double() * smooth.double()
    expected = exact.abs().amax(1) / 127
    torch.testing.assert_close(scale.cpu(), expected.float())
    assert (codes.cpu() - exact / expected[:, None]).abs().max() < 0.501


def test_rotary_with_tables_that_broadcast():
    def rotate(x, cos, sin):
        first, second = x.chunk(2, -1)
        return x * cos + torch.cat([-second, first], -1) * sin

    tables = torch.randn(2, 1, ROWS, WIDTH)
    assert_matches(torch_npu.npu_rotary_mul, rotate, torch.randn(3, ROWS, WIDTH), *tables)


def test_geglu():
    assert_matches(
        lambda x: torch_npu.npu_geglu(x, approximate=0, activate_left=True)[0],
        lambda x: functional.gelu(x[:, :WIDTH]) * x[:, WIDTH:],
        torch.randn(ROWS, 2 * WIDTH),
    )


def test_cross_entropy_with_a_gradient_through_both_results():
    def ours(x, target):
        loss, log_prob, *_ = torch_npu.npu_cross_entropy_loss(x, target, label_smoothing=0.1)
        return loss + log_prob

    assert_matches(
        ours,
        lambda x, target: (
            functional.cross_entropy(x, target, label_smoothing=0.1) + x.log_softmax(1)
        ),
        torch.randn(ROWS, WIDTH),
        torch.randint(WIDTH, (ROWS,)),
    )


def test_tokens_come_back_from_their_experts():
    def there_and_back(x, experts, shares):
        return torch_npu.npu_moe_token_unpermute(
            *torch_npu.npu_moe_token_permute(x, experts), shares
        )

    assert_matches(
        there_and_back,
        lambda x, experts, shares: x * shares.sum(1, keepdim=True),
        torch.randn(ROWS, WIDTH),
        torch.randint(8, (ROWS, 2)),
        torch.rand(ROWS, 2),
    )
