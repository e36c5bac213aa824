"""The host route: what it launches, what it writes, and what it refuses."""

import resource

import pytest
import torch
import torch.nn.functional as F

import hostnpu

aten = torch.ops.aten

INDEX = torch.tensor([1, 0])


def assert_matches(actual, expected):
    torch.testing.assert_close(actual, expected, check_device=False)


def launches_of(function):
    with hostnpu.trace() as trace:
        function()
    return trace.launches


@pytest.mark.parametrize(
    ("function", "name", "shapes"),
    [
        (torch.lgamma, "aten::lgamma", [(2, 3), (2, 3)]),
        (torch.Tensor.lgamma_, "aten::lgamma_", [(2, 3)]),
        (lambda x: torch.flip(x, [1]), "aten::flip", [(2, 3), (2, 3)]),
        (lambda x: torch.mode(x, 1), "aten::mode", [(2, 3), (2,), (2,)]),
    ],
)
def test_one_launch_with_its_operands_and_results(function, name, shapes):
    x = torch.rand(2, 3).to("npu:1")
    (launch,) = launches_of(lambda: function(x))
    assert (launch.name, launch.route, launch.device) == (name, "host", 1)
    assert list(launch.shapes) == shapes


def test_views_are_not_launches():
    x = torch.rand(4, 6).npu()
    assert not launches_of(lambda: (x.T[1:].unfold(0, 2, 1), x.view(-1).chunk(3), x.diagonal()))


@pytest.mark.parametrize(
    "function",
    [
        torch.clone,
        torch.Tensor.half,
        torch.zeros_like,
        torch.ones_like,
        lambda x: x.T.contiguous(),
        lambda x: x.new_full((2,), 3),
        lambda x: x.repeat(2, 1),
    ],
)
def test_composites_reach_the_native_kernels(function):
    x = torch.rand(4, 6).npu()
    assert {launch.route for launch in launches_of(lambda: function(x))} == {"aclnn"}


def test_views_follow_an_argument_that_grows():
    out = torch.zeros(2).npu()
    first = out[:1]
    torch.index_select(torch.arange(5.0, 505).npu(), 0, torch.arange(500).npu(), out=out.resize_(0))
    assert out.tolist() == list(range(5, 505))
    assert first.item() == 5


def test_overlap_is_refused_as_on_the_cpu():
    x = torch.ones(5).npu()
    with pytest.raises(RuntimeError, match="refer to a single memory location"):
        x[1:].hypot_(x[:-1])


def test_writing_leaves_a_lazy_clone_alone():
    x = torch.full((3,), 3.0).npu()
    x._lazy_clone().lgamma_()
    assert x.tolist() == [3.0] * 3


def test_a_freed_storage_is_an_error():
    x = torch.ones(5).npu()
    x.untyped_storage().resize_(0)
    with pytest.raises(RuntimeError, match="needs 20 bytes of storage"):
        x.flip(0)


@pytest.mark.filterwarnings("ignore:hostnpu")
def test_conjugate_and_negative_bits():
    def run(z):
        return z.conj() @ z, torch.fft.ifft(z), z.conj().imag.flip(0), z.conj()[0].dot(z[1])

    z = torch.randn(3, 3, dtype=torch.complex64)
    assert_matches(run(z.npu()), run(z))


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_batch_norm_updates_its_statistics(dtype):
    def run(x):
        mean, variance = x.new_zeros(3), x.new_ones(3)
        return F.batch_norm(x, mean, variance, training=True), mean, variance

    x = torch.randn(8, 3, dtype=dtype)
    assert_matches(run(x.npu()), run(x))


def test_variants_that_the_cpu_kernel_refuses():
    counts = torch.histc(torch.tensor([0, 1, 1, 3]).npu(), bins=4, min=0, max=3)
    assert_matches(counts, torch.tensor([1, 2, 0, 1]))
    for kernel, reference in (aten._softmax, F.softmax), (aten._log_softmax, F.log_softmax):
        x = torch.randn(3, 5).half().requires_grad_()
        y = x.detach().npu().requires_grad_()
        actual, expected = kernel(y, 1, True), reference(x.float(), 1)
        assert_matches(actual, expected)
        assert_matches(*map(torch.autograd.grad, (actual[0, 0], expected[0, 0]), (y, x)))


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
@pytest.mark.parametrize(
    "function",
    [
        lambda x: F.avg_pool3d(x, 2),
        lambda x: F.interpolate(x, size=(2, 3), mode="bilinear", antialias=True),
        lambda x: F.multi_margin_loss(x[0, 0], INDEX.repeat(2).to(x.device)),
        lambda x: F.rrelu(x, 0.25, 0.25, training=True),
    ],
)
def test_half_precision_that_the_cpu_kernel_lacks(function, dtype):
    def run(x):
        result = function(x.requires_grad_())
        return result, *torch.autograd.grad(result.sum(), x)

    x = torch.randn(2, 2, 4, 4).to(dtype)
    assert_matches(run(x.npu()), [value.to(dtype) for value in run(x.float())])


def test_the_steps_of_sync_batch_norm():
    x, grad = torch.randn(2, 5, 3, 4)
    weight, bias = torch.randn(2, 3)
    running = [torch.zeros(3), torch.ones(3)]
    our_running = [statistic.npu() for statistic in running]
    leaves = [value.clone().requires_grad_() for value in (x, weight, bias)]
    expected = F.batch_norm(leaves[0], *running, *leaves[1:], training=True)

    x, grad, weight, bias = (value.npu() for value in (x, grad, weight, bias))
    counts = torch.tensor([8, 12], dtype=torch.int32).npu()
    parts = [torch.batch_norm_stats(part, 1e-5) for part in x.split([2, 3])]
    statistics = torch.batch_norm_gather_stats_with_counts(
        x, *map(torch.stack, zip(*parts, strict=True)), *our_running, 0.1, 1e-5, counts.float()
    )
    sums = torch.batch_norm_backward_reduce(grad, x, *statistics, weight, True, True, True)
    grad_x = torch.batch_norm_backward_elemt(grad, x, *statistics, weight, *sums[:2], counts)

    assert_matches(torch.batch_norm_elemt(x, weight, bias, *statistics, 1e-5), expected)
    assert_matches(our_running, running)
    assert_matches((grad_x, *sums[2:]), torch.autograd.grad(expected, leaves, grad.cpu()))


@pytest.mark.filterwarnings("ignore:Sparse")
@pytest.mark.parametrize("reduce", ["sum", "amax", "amin"])
def test_a_reducing_sparse_product_keeps_what_its_backward_needs(reduce):
    sparse, dense = torch.randn(5, 4).relu().to_sparse_csr(), torch.randn(4, 3)

    def gradient(device):
        leaf = dense.to(device).requires_grad_()
        return torch.autograd.grad(torch.sparse.mm(sparse.to(device), leaf, reduce).sum(), leaf)

    assert_matches(gradient("npu"), gradient("cpu"))


@pytest.mark.parametrize("grad_mode", [torch.enable_grad, torch.inference_mode])
@pytest.mark.parametrize(
    "call",
    [
        lambda x: torch.choose_qparams_optimized(x.flatten(), 16, 200, 0.16, 8),
        torch.fbgemm_linear_quantize_weight,
        torch.fbgemm_pack_gemm_matrix_fp16,
        torch._saturate_weight_to_fp16,
    ],
)
def test_composites_that_read_memory_on_the_host_are_refused(call, grad_mode):
    with grad_mode(), pytest.raises(NotImplementedError, match="only CPU tensors"):
        call(torch.ones(4, 4).npu())


@pytest.mark.filterwarnings("ignore:torch.quantize_per_tensor")
def test_a_quantized_tensor_can_be_made_but_not_computed_with():
    x = torch.randn(9)
    actual, expected = (torch.quantize_per_tensor(y, 0.1, 3, torch.qint8) for y in (x.npu(), x))
    assert actual.int_repr().tolist() == expected.int_repr().tolist()
    with pytest.raises(NotImplementedError, match="Quantized"):
        actual.relu()


MIXED = {
    "elementwise": lambda x, other: torch.hypot(x, x.to(other)),
    "in place": lambda x, other: x[0, 0].to(other).hypot_(x[0, 0]),
    "out": lambda x, other: torch.lgamma(x, out=x.to(other)),
    "product": lambda x, other: x @ x.to(other),
    "list": lambda x, other: torch.cat([x, x.to(other)]),
    "optional": lambda x, other: F.layer_norm(x, [2], x[0].to(other)),
    "convolution": lambda x, other: F.conv1d(x[None], x[None].to(other)),
    "index_select": lambda x, other: x.index_select(0, INDEX.to(other)),
    "index_select of one": lambda x, other: x.index_select(0, INDEX[0].to(other)),
    "gather": lambda x, other: x[0].gather(0, INDEX.to(other)),
    "embedding": lambda x, other: F.embedding(INDEX.to(other), x),
    "indices on the device": lambda x, other: x.to(other)[INDEX.npu()],
    "assigned values": lambda x, other: x.index_put_((INDEX.npu(),), x.to(other)),
    "mask": lambda x, other: x.masked_fill(x.to(other) > 0, 1),
    "target": lambda x, other: F.cross_entropy(x, INDEX.to(other)),
    "attention": lambda x, other: F.scaled_dot_product_attention(
        x[None, None], x[None, None], x[None, None].to(other)
    ),
}


@pytest.mark.parametrize("other", ["cpu", "npu:1"])
@pytest.mark.parametrize("case", MIXED)
def test_mixed_devices_are_refused(case, other):
    values = torch.rand(2, 2)
    x = values.npu()
    with pytest.raises(RuntimeError, match="same device"):
        MIXED[case](x, other)
    assert_matches(x, values)


@pytest.mark.parametrize(
    "function",
    [
        lambda x: torch.hypot(x, torch.tensor(2.0)),
        lambda x: torch.hypot(torch.tensor(2.0), x),
        lambda x: x.copysign_(torch.tensor(-1.0)),
        lambda x: torch.where(x > 0.5, x, torch.tensor(2.0)),
        lambda x: x.masked_fill(x > 0.5, torch.tensor(2.0)),
        lambda x: x[INDEX],
        lambda x: x[torch.tensor([True, False])],
        lambda x: x.index_put_((INDEX,), torch.tensor(2.0)),
        lambda x: F.ctc_loss(x[:, None], INDEX[None, :1].to(x.device), INDEX[:1], INDEX[:1]),
    ],
)
def test_arguments_that_may_stay_on_the_cpu(function):
    x = torch.rand(2, 2)
    actual = function(x.npu())
    assert actual.is_npu
    assert_matches(actual, function(x))


def test_random_operators_use_the_device_generator_alone():
    def draw():
        rates = torch.full((64,), 5.0).npu()
        return [torch.poisson(rates), torch.randperm(64, device="npu"), F.dropout(rates)]

    cpu_state, state = torch.get_rng_state(), torch.npu.get_rng_state()
    first, second = draw(), draw()
    torch.npu.set_rng_state(state)
    assert_matches(draw(), first)
    assert not any(map(torch.equal, first, second))
    assert torch.equal(torch.get_rng_state(), cpu_state)


def test_a_given_generator():
    def draw(seed):
        generator = torch.Generator("npu").manual_seed(seed)
        return torch.randperm(64, device="npu", generator=generator).tolist()

    state = torch.npu.get_rng_state()
    assert draw(1) == draw(1) != draw(1 + 2**32)
    assert torch.equal(torch.npu.get_rng_state(), state)
    with pytest.raises(RuntimeError, match="device type for generator"):
        torch.poisson(torch.ones(2).npu(), generator=torch.Generator())


@pytest.mark.fresh(chip="310P")
def test_bfloat16_is_refused_on_a_chip_without_it():
    x = torch.ones(3, dtype=torch.bfloat16).npu()
    for function in (
        x.lgamma,
        lambda: x.flip(0),
        lambda: torch.ones(3).npu().nansum(dtype=torch.bfloat16),
    ):
        with pytest.raises(RuntimeError, match="(?s)161002.*EZ1001.*DT_BFLOAT16"):
            function()
    assert x.tolist() == [1, 1, 1]


@pytest.mark.fresh(memory="64MiB")
def test_out_of_memory_comes_before_host_memory_is_taken():
    def peak_mebibytes():
        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10

    row = torch.ones(1, 1 << 14).npu()
    many = torch.zeros(1 << 14, dtype=torch.int64).npu()
    out = row.new_empty(0)
    before = peak_mebibytes()
    for gibibyte in (
        lambda: torch.hypot(row, row.T),
        lambda: row.index_select(0, many),
        lambda: torch.index_select(row, 0, many, out=out),
        lambda: row.expand(1 << 14, -1).flip(0),
        lambda: torch.bincount(many, minlength=1 << 27),
    ):
        with pytest.raises(torch.OutOfMemoryError, match="NPU out of memory. Tried to allocate"):
            gibibyte()
    assert peak_mebibytes() - before < 256
    assert out.shape == (0,)
    assert row.flip(0).sum().item() == 1 << 14


@pytest.mark.fresh(memory="64MiB")
def test_a_kernels_scratch_does_not_count():
    x = torch.arange(10 << 20, dtype=torch.float32).npu()
    assert x.median().item() == (5 << 20) - 1  # Works on a copy of the 40 MiB.


def test_declared_accesses_reach_the_race_checker():
    x, side = torch.ones(4).npu(), torch.npu.Stream()
    hostnpu.clear_findings()
    x.flip(0)
    with torch.npu.stream(side):
        result = x.flip(0)
    assert hostnpu.findings() == []
    with pytest.warns(UserWarning, match="race"):
        result.flip(0)
    torch.npu.synchronize()
    hostnpu.clear_findings()
