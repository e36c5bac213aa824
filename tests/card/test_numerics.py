"""The card's arithmetic: narrowed products, saturation, and the run that compares it with ours."""

import json
import warnings

import numpy as np
import pytest
import torch
import torch.nn.functional as F

import hostnpu
from support import run_fresh, run_python

LARGEST_HALF = 65504


def as_float16(x):
    return x.half().float()


def as_hf32(x):
    """Ten stored bits, as float16 has, under float32's exponent."""
    fraction, exponent = np.frexp(x.numpy())
    return torch.from_numpy(np.ldexp(np.round(fraction * 2048) / 2048, exponent))


def unchanged(x):
    return x


PRODUCTS = {
    "mm": torch.mm,
    "bmm": lambda a, b: torch.bmm(a[None], b[None])[0],
    "linear": lambda a, b: F.linear(a, b.T, torch.zeros_like(b[0])),
    "convolution": lambda a, b: F.conv2d(a[:, :, None, None], b.T[:, :, None, None])[:, :, 0, 0],
}


def allow(**switches):
    for name, value in switches.items():
        getattr(torch.npu, name).allow_hf32 = value


def ask_for_float16():
    torch.npu.set_option({"ACL_PRECISION_MODE": "allow_fp32_to_fp16"})


def force_float16():
    torch.npu.matmul.cube_math_type = torch.npu.CubeMathType.USE_FP16


@pytest.mark.parametrize(
    ("chip", "numerics", "prepare", "matmuls", "convolutions"),
    [
        ("A2", "exact", allow, unchanged, unchanged),
        ("310P", "exact", allow, unchanged, unchanged),
        ("A2", "card", allow, unchanged, as_hf32),
        ("A2", "card", lambda: allow(matmul=True, conv=False), as_hf32, unchanged),
        ("A2", "card", ask_for_float16, as_float16, as_hf32),
        ("A2", "card", force_float16, as_float16, as_hf32),
        ("310P", "card", allow, as_float16, as_float16),
        ("910", "card", allow, as_float16, as_float16),
    ],
)
def test_how_products_narrow(chip, numerics, prepare, matmuls, convolutions):
    # Values so small that float16 has fewer bits for them than HF32 has.
    a, b = torch.randn(8, 16) * 1e-5, torch.randn(16, 8)

    def compute():
        prepare()
        return {name: call(a.npu(), b.npu()).cpu() for name, call in PRODUCTS.items()}

    for name, actual in run_fresh(compute, chip=chip, numerics=numerics).items():
        narrow = convolutions if name == "convolution" else matmuls
        expected = narrow(a).double() @ narrow(b).double()
        torch.testing.assert_close(actual, expected.float(), rtol=0, atol=1e-10, msg=name)


@pytest.mark.fresh(chip="310P", strict=1)
def test_an_older_chip_cannot_keep_float32():
    torch.npu.set_option({"ACL_PRECISION_MODE": "must_keep_origin_dtype"})
    with pytest.raises(RuntimeError, match="cubeMathType"):
        torch.ones(2, 2).npu().mm(torch.ones(2, 2).npu())


def with_kinds(call):
    warnings.simplefilter("ignore")
    return call().tolist(), [each.kind for each in hostnpu.findings() if each.kind != "untested"]


OVERFLOWS = {
    "kernel": lambda: (
        torch.tensor([1, -1, 0, 2]).half().npu() / torch.tensor([0, 0, 0, 1]).half().npu()
    ),
    "host route": lambda: torch.tensor([1, -1, 2, 0.96403]).half().npu().atanh(),
}
SATURATING = [{"chip": "310P"}, {"chip": "910"}, {"INF_NAN_MODE_FORCE_DISABLE": 1}]


@pytest.mark.parametrize("settings", SATURATING, ids=str)
@pytest.mark.parametrize("route", OVERFLOWS)
def test_an_overflow_saturates_or_is_a_finding(route, settings):
    values, kinds = run_fresh(with_kinds, OVERFLOWS[route], numerics="card", **settings)
    assert (values, kinds) == ([LARGEST_HALF, -LARGEST_HALF, 0, pytest.approx(2, abs=0.01)], [])
    values, kinds = run_fresh(with_kinds, OVERFLOWS[route], **settings)
    assert (values[:2], kinds) == ([torch.inf, -torch.inf], ["precision"])


@pytest.mark.parametrize(
    "settings", [{}, {"chip": "950", "INF_NAN_MODE_FORCE_DISABLE": 1}], ids=str
)
def test_newer_chips_give_infinity(settings):
    values, kinds = run_fresh(with_kinds, OVERFLOWS["kernel"], numerics="card", **settings)
    assert (values[:2], kinds) == ([torch.inf, -torch.inf], [])


def test_an_operand_beyond_float16_is_a_finding_where_products_narrow():
    def product():
        return torch.full((1, 1), 1e5).npu().mm(torch.ones(1, 1).npu())

    assert run_fresh(with_kinds, product, chip="310P") == ([[1e5]], ["precision"])
    assert run_fresh(with_kinds, product, chip="310P", numerics="card") == ([[LARGEST_HALF]], [])
    assert run_fresh(with_kinds, product) == ([[1e5]], [])


@pytest.mark.fresh(chip="910", numerics="card")
def test_the_overflow_flag():
    assert not torch.npu.utils.is_support_inf_nan()
    x = torch.ones(1).half().npu() * 2
    assert not torch.npu.get_npu_overflow_flag()
    x * 6e4
    assert torch.npu.get_npu_overflow_flag()
    assert torch.npu.utils.npu_check_overflow(x)
    assert not torch.npu.get_npu_overflow_flag()


@pytest.mark.fresh(chip="910", numerics="card")
def test_only_the_npu_scaler_sees_a_saturated_gradient():
    def skips(scaler):
        weight = torch.ones(1).npu().requires_grad_()
        scaler.scale((weight.half() * 100).float().sum()).backward()
        scaler.step(torch.optim.SGD([weight], lr=1))
        scaler.update()
        return weight.item() == 1

    assert skips(torch.npu.amp.GradScaler(2.0**12))
    assert not skips(torch.npu.amp.GradScaler(2.0))
    assert not skips(torch.amp.GradScaler("npu", 2.0**12))


def test_there_is_no_flag_outside_saturation_mode():
    with pytest.raises(RuntimeError, match="npu_check_overflow"):
        torch.npu.get_npu_overflow_flag()


def test_other_numerics_are_refused():
    with pytest.raises(RuntimeError, match="HOSTNPU_NUMERICS.*exact.*card"):
        run_fresh(lambda: torch.ones(1).npu(), numerics="fast")


PROGRAM = """\
import torch
x = torch.randn(16, 16).npu()
y = (x @ x).relu()
z = (y + 1e5) @ x
print(z.sum().item())
"""


def compare(folder, *options):
    (folder / "program.py").write_text(PROGRAM)
    report = folder / "report.json"
    command = "run", "--numerics", "exact,card", "--json", report, *options, folder / "program.py"
    result = run_python("-m", "hostnpu", *command)
    return result.stderr, json.loads(report.read_text())["runs"]


def test_a_run_names_the_line_where_the_numerics_part(tmp_path):
    text, runs = compare(tmp_path, "--chip", "310P", "--tolerance", "0.01")
    assert [run["numerics"] for run in runs] == ["exact", "card"]
    assert runs[1]["parting"]["line"] == 4
    assert "program.py:4: z = (y + 1e5) @ x" in text


def test_a_run_says_when_they_do_not_part(tmp_path):
    text, runs = compare(tmp_path)
    assert runs[1]["parting"] is None
    assert "agree within the tolerance" in text


@pytest.mark.parametrize("options", [("--numerics", "fast"), ("--tolerance", "nan")])
def test_bad_options_are_refused(options):
    result = run_python("-m", "hostnpu", "run", *options, __file__, check=False)
    assert result.returncode == 2
    assert f"{options[0]} is" in result.stderr
