import re

import pytest
import torch

import hostnpu

DTYPES = [torch.bfloat16, torch.float16, torch.float64, torch.complex64, torch.int8, torch.bool]


def without_device(text):
    return re.sub(r"\s|device='npu:0'|,", "", text)


@pytest.mark.fresh(strict=1)
@pytest.mark.parametrize("chip", ["910", "310P", "310B", "A2", "A3", "950"])
def test_prints_as_on_the_cpu_with_no_launch_or_finding(chip, monkeypatch):
    monkeypatch.setenv("HOSTNPU_CHIP", chip)
    views = [
        lambda x: x[3],
        lambda x: x[:0],
        lambda x: x.conj().imag[:4] if x.is_complex() else x[:4],
        lambda x: x.view(40, 40).t().conj(),
        lambda x: x[:32].view(2, 1, 2, 1, 2, 1, 2, 1, 2).transpose(0, 8),
    ]
    with hostnpu.trace() as trace:
        for dtype in [*DTYPES, torch.float8_e4m3fn, torch.uint32]:
            values = (torch.rand(1600) * 100).to(dtype)
            for view in views:
                text = repr(view(values.npu()))
                assert "device='npu:0'" in text
                assert without_device(text) == without_device(repr(view(values)))
    assert trace.launches == []
    assert hostnpu.findings() == []


def test_suffixes_and_formats():
    weight = torch.nn.Parameter(torch.tensor([1.5], device="npu"))
    assert repr(weight).endswith("tensor([1.5000], device='npu:0', requires_grad=True)")
    assert repr(weight * 2) == "tensor([3.], device='npu:0', grad_fn=<MulBackward0>)"
    assert f"{weight[0]:.2f}" == "1.50"


def test_an_expanded_tensor_larger_than_memory():
    def huge(device):
        return repr(torch.tensor(2.0, device=device).expand(10**7, 10**7))

    assert without_device(huge("npu")) == without_device(huge("cpu"))
