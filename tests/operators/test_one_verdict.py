"""C, `aten` and `torch_npu` give one verdict for one operator on one chip."""

import pytest
import torch
import torch_npu
from torch.nn import functional

import hostnpu
from support import acl, run_fresh
from support.acl import DType

from .c_arguments import listed, real, whole

CHIPS = ["910", "310P", "310B", "A2", "A3", "950"]


def is_refused(call):
    try:
        call()
    except (acl.Failed, RuntimeError) as error:
        return "161002" in str(error)
    return False


@pytest.mark.parametrize("chip", CHIPS)
def test_attention(chip):
    def verdicts():
        q = torch.randn(1, 2, 4, 8)
        with hostnpu.trace() as trace:
            result = functional.scaled_dot_product_attention(*[q.npu()] * 3, is_causal=True)
        expected = functional.scaled_dot_product_attention(q, q, q, is_causal=True)
        torch.testing.assert_close(result.cpu(), expected)
        tensors = [real(1, 2, 4, 8) for _ in range(6)]
        options = 1.0, 1.0, 99, 99, 2, b"BNSD", 0, 0
        arguments = *tensors[:3], *[None] * 5, *options, *tensors[3:5], None, tensors[5]
        return {
            "aclnnFlashAttentionScore" not in [launch.name for launch in trace.launches],
            is_refused(lambda: torch_npu.npu_fusion_attention(*[q.npu()] * 3, 2, "BNSD")),
            is_refused(lambda: acl.plan("aclnnFlashAttentionScore", *arguments)),
        }

    assert run_fresh(verdicts, chip=chip) == {chip in ("910", "310P", "310B")}


@pytest.mark.parametrize("chip", CHIPS)
def test_rms_norm_with_a_wider_gamma(chip):
    def verdicts():
        x, half = torch.ones(4, dtype=torch.half).npu(), acl.Tensor.empty([4], DType.FLOAT16)
        return {
            is_refused(lambda: torch_npu.npu_rms_norm(x, torch.ones(4).npu())),
            is_refused(lambda: acl.plan("aclnnRmsNorm", half, real(4), 1e-6, half, real(1))),
        }

    assert run_fresh(verdicts, chip=chip) == {chip in ("910", "310P", "310B")}


@pytest.mark.parametrize("chip", ["310P", "A2", "950"])
def test_dtypes_that_a_row_refuses(chip):
    def verdicts():
        z, at = torch.ones(2, dtype=torch.complex64).npu(), torch.tensor([0, 1]).npu()
        d = torch.ones(2, dtype=torch.float64).npu()
        c_z, c_d = acl.Tensor.empty([2], DType.COMPLEX64), acl.Tensor.empty([2], DType.DOUBLE)
        pairs = [
            (lambda: z[at], ("aclnnIndex", c_z, listed(whole(2)), c_z)),
            (lambda: z.gather(0, at), ("aclnnGather", c_z, 0, whole(2), c_z)),
            (d.tanh, ("aclnnTanh", c_d, c_d)),
            (lambda: d.logaddexp(d), ("aclnnLogAddExp", c_d, c_d, c_d)),
        ]
        return [{is_refused(aten), is_refused(lambda c=c: acl.plan(*c))} for aten, c in pairs]

    expected = [chip == "A2", True, chip == "950", chip != "310P"]
    assert run_fresh(verdicts, chip=chip, strict=1) == [{each} for each in expected]


@pytest.mark.fresh(chip="A3")
def test_a_rule_of_one_family_leaves_the_others_their_kernel():
    x, index = torch.randn(5, 3, dtype=torch.complex64), torch.tensor([4, 0])
    with hostnpu.trace() as trace:
        picked = x.npu()[index.npu()]
    assert torch.equal(picked.cpu(), x[index])
    assert [launch.name for launch in trace.launches] == ["aclnnIndex"]
