"""Random operators: their distributions, and what their numbers depend on."""

import math

import pytest
import torch
from torch.nn.functional import dropout

import hostnpu
from support import ISAS, run_fresh

from .cases import FLOATS

COUNT = 200_001
DRAWS = {
    "normal": lambda x: x.normal_(),
    "uniform": lambda x: x.uniform_(),
    "dropout": lambda x: dropout(x.fill_(1), 0.5),
}
every_draw = pytest.mark.parametrize("draw", DRAWS.values(), ids=DRAWS)


@pytest.fixture(autouse=True)
def _seeded():
    torch.manual_seed(0)


def fresh(*shape, dtype=torch.float32):
    return torch.empty(shape, dtype=dtype, device="npu")


def assert_uniform(units, resolution=0.0):
    """Kolmogorov's test, at a level of about one in a million."""
    ranks = (torch.arange(units.numel(), dtype=torch.float64) + 0.5) / units.numel()
    assert (units.sort().values - ranks).abs().max() < 2.7 / math.sqrt(units.numel()) + resolution


def philox(seed, offset, position):
    """The four words of Philox4x32-10 for one counter."""
    (b, a), (d, c), (high, low) = (divmod(value, 2**32) for value in (position, offset, seed))
    for _ in range(10):
        left, right = divmod(0xD2511F53 * a, 2**32), divmod(0xCD9E8D57 * c, 2**32)
        a, b, c, d = right[0] ^ b ^ low, right[1], left[0] ^ d ^ high, left[1]
        low, high = (low + 0x9E3779B9) % 2**32, (high + 0xBB67AE85) % 2**32
    return a, b, c, d


@pytest.mark.parametrize("isa", ISAS)
def test_every_isa_draws_from_philox(isa):
    # The answer for zeros that Random123 publishes.
    assert philox(0, 0, 0) == (0x6627E8D5, 0xE169C58D, 0xBC57AC4C, 0x9B00DBD8)
    seed, offset, count = 0x1234_5678_9ABC_DEF0, 2**40 + 8, 1100

    def draw():
        torch.npu.init()
        results = []
        for each in DRAWS.values():
            torch.manual_seed(seed)
            torch.npu.default_generators[0].set_offset(offset)
            results.append(each(fresh(count)).tolist())
        return results

    normal, uniform, dropped = run_fresh(draw, isa=isa)
    words = [philox(seed, offset, i // 64 * 16 + i % 16)[i // 16 % 4] for i in range(count + 64)]
    assert uniform == [(word >> 8) / 2**24 for word in words[:count]]
    assert dropped == [2.0 * (word >> 31) for word in words[:count]]
    for i in range(count):
        radius, angle = (((words[j] >> 1) + 0.5) / 2**31 for j in (i & ~32, i | 32))
        wave = math.sin if i & 32 else math.cos
        expected = math.sqrt(-2 * math.log(radius)) * wave(math.tau * angle)
        assert normal[i] == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("dtype", FLOATS)
def test_normal_distribution(dtype):
    values = (fresh(COUNT, dtype=dtype).normal_(-1, 3).cpu().double() + 1) / 3
    assert_uniform(torch.special.ndtr(values), torch.finfo(dtype).eps / 4)
    assert 4 < values.abs().max() < 7


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize(("low", "high"), [(0, 1), (-3, 5), (-1, 0), (-8, -1)])
def test_uniform_distribution_excludes_its_upper_bound(dtype, low, high):
    values = fresh(COUNT, dtype=dtype).uniform_(low, high).cpu().double()
    assert low <= values.min()
    assert values.max() < high
    assert_uniform((values - low) / (high - low), torch.finfo(dtype).eps)


@every_draw
def test_numbers_are_uncorrelated_within_and_between_calls(draw):
    values = torch.cat([draw(fresh(2**16)).cpu() for _ in range(4)]).double()
    spectrum = torch.fft.rfft((values - values.mean()) / values.std())
    by_lag = torch.fft.irfft(spectrum.abs() ** 2)[1:] / values.numel()
    assert by_lag.abs().max() < 6.5 / math.sqrt(values.numel())


@every_draw
def test_numbers_depend_only_on_state_and_position(draw):
    state = torch.npu.get_rng_state()
    cpu_state = torch.get_rng_state()

    def again(tensor, threads=1):
        before = torch.get_num_threads()
        torch.npu.set_rng_state(state)
        torch.set_num_threads(threads)
        try:
            return draw(tensor).cpu().flatten()
        finally:
            torch.set_num_threads(before)

    with hostnpu.trace() as trace:
        expected = again(fresh(300, 501))
    assert {launch.route for launch in trace.launches} == {"aclnn"}
    assert torch.equal(again(fresh(300, 501), threads=3), expected)
    assert torch.equal(again(fresh(501, 300).t()), expected)
    assert torch.equal(again(fresh(2, 154)[:, ::2]), expected[:154])
    assert not torch.equal(draw(fresh(300, 501)).cpu().flatten(), expected)
    assert torch.equal(torch.get_rng_state(), cpu_state)


def test_a_given_generator_is_used_and_the_default_left_alone():
    state = torch.npu.get_rng_state()
    generators = [torch.Generator("npu").manual_seed(seed) for seed in (5, 5, 6)]
    first, same, other = (torch.randn(9, device="npu", generator=g).cpu() for g in generators)
    assert torch.equal(first, same)
    assert not torch.equal(first, other)
    assert torch.equal(torch.npu.get_rng_state(), state)


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("p", [0.001, 0.1, 0.75])
def test_dropout_drops_its_share_and_its_gradient_agrees(dtype, p):
    values = (torch.rand(COUNT) + 1).to(dtype)
    x = values.to("npu").requires_grad_()
    y = dropout(x, p)
    y.backward(x.detach())
    kept = y.cpu() != 0
    assert abs((~kept).sum() - p * COUNT) < 5 * math.sqrt(p * (1 - p) * COUNT)
    torch.testing.assert_close(y.cpu(), (values.double() * kept / (1 - p)).to(dtype))
    assert torch.equal(x.grad.cpu(), y.cpu())


def test_dropout_has_second_derivatives():
    x = torch.ones(5, 41, device="npu", requires_grad=True)
    y = dropout(x, 0.5)
    (slope,) = torch.autograd.grad((y * y).sum(), x, create_graph=True)
    (curvature,) = torch.autograd.grad(slope.sum(), x)
    assert torch.equal(curvature.cpu(), 4 * y.cpu())


def test_dropout_of_a_dtype_without_a_kernel_uses_the_same_mask():
    results = []
    for dtype in (torch.float32, torch.complex64):
        torch.npu.manual_seed(3)
        ones = torch.ones(99, dtype=dtype, device="npu")
        results.append(torch.native_dropout(ones, 0.5, True)[0].cpu())
    assert torch.equal(results[0].to(torch.complex64), results[1])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: fresh(3).normal_(0, -1), "std -1"),
        (lambda: fresh(3).uniform_(2, 1), "from=2"),
        (lambda: fresh(3).uniform_(0, math.inf), "0 and inf"),
        (lambda: fresh(3, dtype=torch.float16).uniform_(0, 1e5), "to is 100000"),
        (lambda: fresh(1).expand(3).normal_(), "single memory location"),
        (lambda: torch.native_dropout(fresh(3), 1.5, True), "p is 1.5"),
    ],
)
def test_bad_parameters_are_named(call, message):
    with pytest.raises(RuntimeError, match=message):
        call()
