"""Where a card differs from PyTorch: a finding by default, and the card's way in strict mode."""

import warnings

import pytest
import torch
import torch.nn.functional as F

import hostnpu
from support import run_fresh


def observe(function, *arguments):
    """The result, the findings and the warnings of a call."""
    hostnpu.clear_findings()
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        result = function(*arguments)
    findings = hostnpu.findings()
    hostnpu.clear_findings()
    return result, findings, [str(warning.message) for warning in caught]


def kinds(function):
    return [finding.kind for finding in observe(function)[1]]


def values(device, *shape, dtype=torch.float32):
    count = torch.Size(shape).numel()
    return torch.arange(1, count + 1).reshape(shape).to(dtype).to(device)


def nine_axes(device):
    return values(device, 512).view([2] * 9)


def image(device):
    return values(device, 2, 3, 4, 5)


def pair(device, dtype):
    return values(device, 2, dtype=dtype)


def index(device):
    return torch.tensor([1, 0]).to(device)


def sparse(device):
    return torch.eye(3).to_sparse().to(device)


LAST = {"memory_format": torch.channels_last}
RANK = "(?s)161002.*cannot be larger than 8 dimensions"
DOUBLE = "(?s)161002.*EZ1001.*DT_DOUBLE"
COMPLEX = "(?s)161002.*EZ1001.*DT_COMPLEX64"

# Calls that work in PyTorch, and the error that a card gives for each.
REFUSED = {
    "reshape of nine axes": (lambda d: nine_axes(d).transpose(0, 8).reshape(-1), RANK),
    "clone of nine axes": (lambda d: nine_axes(d).clone(), RANK),
    "native operator on nine axes": (lambda d: nine_axes(d).neg(), RANK),
    "host operator on nine axes": (lambda d: nine_axes(d).roll(1), RANK),
    "two dtypes on nine axes": (lambda d: nine_axes(d) + values(d, dtype=torch.float64), RANK),
    "a mask on nine axes": (lambda d: nine_axes(d).where(index(d) > 0, index(d)), RANK),
    "a composite on nine axes": (lambda d: nine_axes(d).isclose(pair(d, torch.float32)), RANK),
    "matmul on seven axes": (lambda d: nine_axes(d)[0, 0] @ values(d, 2, 3), "at most 6 axes"),
    "repeat_interleave": (lambda d: pair(d, torch.float64).repeat_interleave(2, dim=0), DOUBLE),
    "repeat_interleave by a tensor": (
        lambda d: pair(d, torch.float64).repeat_interleave(index(d)),
        DOUBLE,
    ),
    "logaddexp": (lambda d: torch.logaddexp(*pair(d, torch.float64)), DOUBLE),
    "soft_margin_loss": (lambda d: F.soft_margin_loss(*pair(d, torch.float64)), DOUBLE),
    "complex index": (lambda d: pair(d, torch.complex64)[index(d)], COMPLEX),
    "complex gather": (lambda d: pair(d, torch.complex64).gather(0, index(d)), COMPLEX),
    "channels_last to": (lambda d: image(d).to(**LAST), "ERR01007"),
    "channels_last upload": (lambda d: image("cpu").to(d, **LAST), "ERR01007"),
    "channels_last contiguous": (lambda d: image(d).contiguous(**LAST), "ERR01007"),
    "channels_last empty": (lambda d: torch.empty(1, 2, 3, 4, device=d, **LAST).stride(), "01007"),
    "sparse product": (
        lambda d: torch.mm(torch.eye(3).to_sparse_csr().to(d), values(d, 3, 2)),
        "Could not run 'aten::mm'",
    ),
    "compressed sparse": (lambda d: torch.eye(3).to_sparse_csr().to(d).sum(), "Could not run"),
}


@pytest.mark.filterwarnings("ignore:Sparse CSR")
@pytest.mark.parametrize("case", REFUSED)
def test_by_default_pytorchs_answer_a_finding_and_one_warning(case):
    function, _ = REFUSED[case]
    expected = function("cpu")
    results, findings, caught = observe(lambda: [function("npu") for _ in range(2)])
    torch.testing.assert_close(results[0], expected, check_device=False, check_stride=True)
    assert [(finding.kind, finding.count) for finding in findings] == [("chip", 2)]
    assert findings[0].file == __file__
    assert len(caught) == 1


@pytest.mark.fresh(strict=1)
def test_strict_mode_fails_as_the_card_does():
    for function, error in REFUSED.values():
        with pytest.raises(RuntimeError, match=error):
            function("npu")
    assert pair("npu", torch.float32).tolist() == [1, 2]


@pytest.mark.fresh(strict=1)
def test_rules_hold_in_inference_mode():
    with torch.inference_mode():
        for function, error in REFUSED.values():
            with pytest.raises(RuntimeError, match=error):
                function("npu")


@pytest.mark.fresh(strict=1)
def test_a_refusal_comes_before_the_kernel():
    x = nine_axes("npu")
    with pytest.raises(RuntimeError, match=RANK):
        x.neg_()
    assert torch.equal(x.cpu(), nine_axes("cpu"))


@pytest.mark.parametrize("function", [lambda x: x * x, lambda x: x.fill_(1), torch.Tensor.half])
def test_a_documented_limit_on_rank_is_an_error_and_no_finding(function):
    def fail():
        with pytest.raises(RuntimeError, match=RANK):
            function(nine_axes("npu"))

    assert observe(fail)[1:] == ([], [])


@pytest.mark.parametrize("mode", [torch.enable_grad, torch.no_grad, torch.inference_mode])
@pytest.mark.parametrize("shape", [(2, 2), (3, 2, 2)])
def test_matmul_is_judged_by_its_own_rules(mode, shape):
    """There is one finding, and none for the mm and bmm that it may be made of."""
    listed, unlisted = (
        values("npu", *shape, dtype=dtype).requires_grad_()
        for dtype in (torch.bfloat16, torch.float64)
    )
    with mode():
        assert kinds(lambda: listed @ listed) == []
        _, (finding,), _ = observe(torch.matmul, unlisted, unlisted)
    assert finding.message.startswith("aten::matmul fails on a card with 161002: self is DT_DOUBLE")


@pytest.mark.parametrize("dtype", [torch.float8_e5m2, torch.float8_e4m3fn])
@pytest.mark.parametrize("join", [torch.cat, torch.stack])
def test_8_bit_floats_can_be_joined_on_a_chip_that_only_stores_them(join, dtype):
    parts = [pair("npu", dtype), pair("npu", dtype)]
    with hostnpu.trace() as trace:
        result = join(parts)
    assert [launch.route for launch in trace.launches] == ["host"]
    assert result.cpu().float().flatten().tolist() == [1, 2, 1, 2]


# Neighbours of the cases above, with which a card has no trouble.
ACCEPTED = [
    lambda d: nine_axes(d).transpose(0, 8)[1].unsqueeze(0).cpu(),
    lambda d: nine_axes(d)[0].transpose(0, 7).reshape(-1),
    lambda d: values(d, 1, 2, 1, 2, 2).repeat(2, 1, 2, 1, 1),
    lambda d: nine_axes(d)[0].repeat_interleave(2, dim=0),
    lambda d: pair(d, torch.float64).double(),
    lambda d: pair(d, torch.int64).to(d, torch.float64),
    lambda d: torch.ones(2, dtype=torch.float64, device=d)[index(d)],
    lambda d: pair(d, torch.float32).sum(dtype=torch.float64),
    lambda d: pair(d, torch.bfloat16).repeat_interleave(2),
    lambda d: pair(d, torch.complex64)[1:],
    lambda d: image("cpu").contiguous(**LAST).to(d).contiguous(**LAST).stride(),
    lambda d: image("cpu").contiguous(**LAST)[:, :, ::2].to(d),
    lambda d: F.interpolate(image(d).permute(0, 3, 1, 2), scale_factor=2, mode="bilinear"),
    lambda d: F.max_pool2d(F.group_norm(image(d).permute(0, 3, 1, 2), 1), 2),
    lambda d: (sparse(d) * sparse(d) + sparse(d)).coalesce().to_dense(),
    lambda d: torch.linalg.cholesky(torch.eye(2).to(d)),
    lambda d: torch.inverse(torch.eye(2).to(d)),
    lambda d: torch.slogdet(torch.eye(2).to(d)),
]


@pytest.mark.parametrize("strict", [0, 1])
def test_no_false_alarm(strict):
    def run():
        for position, function in enumerate(ACCEPTED):
            result, findings, caught = observe(function, "npu")
            torch.testing.assert_close(result, function("cpu"), check_device=False)
            assert (findings, caught) == ([], []), position

    run_fresh(run, strict=strict)


@pytest.mark.parametrize("chip", ["910", "310P", "310B", "A2", "950"])
def test_printing_works_and_finds_nothing(chip):
    def run():
        dtypes = torch.float32, torch.bfloat16, torch.float64, torch.complex64, torch.int64
        for x in (nine_axes("npu"), sparse("npu"), *(pair("npu", dtype) for dtype in dtypes)):
            text, findings, caught = observe(repr, x)
            assert "npu:0" in text
            assert (findings, caught) == ([], [])

    run_fresh(run, chip=chip, strict=1)


@pytest.mark.parametrize("strict", [0, 1])
def test_a_cast_to_bfloat16_fails_on_310p(strict):
    with pytest.raises(RuntimeError, match="(?s)EZ1001.*DT_BFLOAT16"):
        run_fresh(lambda: torch.ones(2).npu().to(torch.bfloat16), chip="310P", strict=strict)


def test_double_is_kept_by_default():
    result, findings, caught = observe(torch.tensor([16777217]).npu().double)
    assert (result.dtype, result.item()) == (torch.float64, 16777217)
    assert ([finding.kind for finding in findings], len(caught)) == (["chip"], 1)


@pytest.mark.fresh(strict=1)
def test_double_is_float32_in_strict_mode():
    x = torch.tensor([16777217]).npu()
    results, _, caught = observe(lambda: [x.double(), x.to(torch.float64)])
    assert [(result.dtype, result.item()) for result in results] == [(torch.float32, 16777216)] * 2
    assert len(caught) == 1
    assert "do not support double dtype" in caught[0]
    assert torch.nn.Linear(2, 2).npu().double().weight.dtype == torch.float32
    with torch.inference_mode():
        assert (x + 1).double().dtype == torch.float32
    assert torch.ones(2, dtype=torch.float64).npu().dtype == torch.float64


def test_clone_keeps_channels_last_by_default():
    result, findings, _ = observe(lambda: image("npu").clone(**LAST))
    assert result.is_contiguous(**LAST)
    assert [finding.kind for finding in findings] == ["chip"]


@pytest.mark.fresh(strict=1)
def test_clone_is_silently_contiguous_in_strict_mode():
    result, _, caught = observe(lambda: image("npu").clone(**LAST))
    assert result.is_contiguous()
    assert caught == []


def test_a_rule_holds_on_its_chips_only():
    def run():
        return kinds(lambda: pair("npu", torch.float64).tanh())

    assert run_fresh(run, chip="950") == ["chip"]
    assert "chip" not in run_fresh(run, chip="A3")


@pytest.mark.parametrize(
    "function",
    [
        torch.lgamma,
        torch.Tensor.digamma_,
        torch.linalg.inv,
        torch.linalg.lu_factor,
        torch.special.bessel_j0,
        torch.poisson,
        lambda x: F.huber_loss(x, x),
    ],
)
def test_fallback_is_a_finding_without_a_warning(function):
    _, findings, caught = observe(function, values("npu", 2, 2))
    assert ([finding.kind for finding in findings], caught) == (["fallback"], [])


@pytest.mark.fresh(TORCH_NPU_FALLBACK_CPU_DISABLE=1)
def test_fallback_can_be_made_an_error():
    x = values("npu", 2)
    with pytest.raises(RuntimeError, match="aten::lgamma.*TORCH_NPU_FALLBACK_CPU_DISABLE"):
        x.lgamma()
    assert x.roll(1).tolist() == [2, 1]  # On our host route, but a card has a kernel for it.


@pytest.mark.parametrize("strict", [0, 1])
@pytest.mark.parametrize("function", [torch.ceil, lambda x: x.roll(1)], ids=["ceil", "roll"])
def test_an_unlisted_dtype_is_a_finding_without_a_warning(function, strict):
    def run():
        assert kinds(lambda: function(pair("npu", torch.float16))) == []
        _, (finding,), caught = observe(function, pair("npu", torch.bfloat16))
        assert (finding.kind, caught) == ("untested", [])
        assert "DT_BFLOAT16" in finding.message

    run_fresh(run, strict=strict)


@pytest.mark.fresh(chip="310P")
def test_a_chip_without_tables_has_no_untested_dtypes():
    assert kinds(lambda: pair("npu", torch.int16).roll(1)) == []


@pytest.mark.fresh(check=0)
def test_findings_can_be_switched_off():
    x = pair("npu", torch.bfloat16)
    assert observe(lambda: x.roll(1).lgamma().double())[1:] == ([], [])


def test_the_vendors_grad_scaler_finds_nothing():
    weight, scaler = values("npu", 2).requires_grad_(), torch.npu.amp.GradScaler()
    scaler.scale(weight.sum()).backward()
    assert kinds(lambda: scaler.step(torch.optim.SGD([weight], lr=1))) == []
    assert weight.tolist() == [0, 1]
