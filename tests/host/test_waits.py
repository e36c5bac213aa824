"""A call waits only for a mask, a size that depends on values, a read or a fallback."""

import pytest
import torch

from support.waits import waiting

WAITS = [
    "x[x > 0]",
    "x[x > 0, ...][None]",
    "torch.nonzero(i, out=i.new_empty(0))",
    "torch.masked_select(x, x > 0, out=x.new_empty(0))",
    "i.repeat_interleave(i)",
    "x.index_put_((x > 0,), two)",
    "x.lgamma()",
    "torch.linalg.inv(m)",
    "x.sum().item()",
]
GOES_ON = [
    "i & 15",
    "i ^ 1",
    "two * i",
    "x * 2",
    "2 ** x",
    "torch.where(i > 0, i, two)",
    "x.masked_fill(x > 0, two)",
    "i.repeat_interleave(i, output_size=6)",
    "x[i]",
    "x.index_put_((i,), two)",
    "torch.linalg.cholesky(m)",
    "torch.inverse(m)",
]


@pytest.mark.parametrize(
    "chip",
    [pytest.param(chip, marks=pytest.mark.fresh(chip=chip)) for chip in ("310P", "A2", "950")],
)
def test_which_calls_wait(chip):
    names = {"torch": torch, "two": torch.tensor(2.0), "m": torch.eye(2).npu()}
    names |= {"x": torch.ones(4).npu(), "i": torch.arange(4).npu()}
    waited = []
    for call in WAITS + GOES_ON:
        with waiting() as outcome:
            eval(call, names)
        waited += [call] * outcome.waited
    assert waited == WAITS
