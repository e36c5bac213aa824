"""Operators outside aten fall back to their CPU kernels, as under the vendor's adapter."""

import pytest
import torch
import torchvision.ops as vision

import hostnpu
from support.waits import waiting

pytestmark = [
    pytest.mark.usefixtures("no_earlier_work"),
    pytest.mark.filterwarnings("ignore:.*fails on Ascend"),
]

BOXES = torch.tensor([[0, 1.0, 1, 6, 6], [0, 1.5, 1, 6, 6.5], [1, 0, 3, 4, 7]])


@pytest.fixture
def library():
    with torch.library._scoped_library("hostnpu_test", "FRAGMENT") as library:
        yield library


@pytest.fixture
def define(library):
    def define(schema, kernel):
        name = library.define(schema)
        library.impl(name, kernel, "CPU")
        return getattr(torch.ops.hostnpu_test, name)

    return define


def found(kind):
    return [each.message.split()[0] for each in hostnpu.findings() if each.kind == kind]


def test_a_call_is_a_host_launch_that_waits_and_gives_a_finding(define):
    twice, x = define("twice(Tensor x) -> Tensor", lambda x: 2 * x), torch.arange(3.0).npu()
    with hostnpu.trace() as trace:
        result = twice(x)
    assert [(each.name, each.route) for each in trace.launches] == [("hostnpu_test::twice", "host")]
    assert (result.device, result.tolist()) == (x.device, [0, 2, 4])
    assert found("fallback") == ["hostnpu_test::twice"]
    with waiting() as outcome:
        twice(x)
    assert outcome.waited


def test_a_kernel_for_the_device_wins_even_if_it_comes_later(define, library):
    which, x = define("which(Tensor x) -> Tensor", lambda x: x + 1), torch.zeros(1).npu()
    assert which(x).item() == 1
    hostnpu.clear_findings()
    library.impl("which", lambda x: x + 2, "PrivateUse1")
    assert (which(x).item(), found("fallback")) == (2, [])


def test_without_a_cpu_kernel_the_call_is_refused(library):
    library.impl(library.define("only_cuda(Tensor x) -> Tensor"), torch.neg, "CUDA")
    with pytest.raises(NotImplementedError, match="hostnpu_test::only_cuda.*none for the CPU"):
        torch.ops.hostnpu_test.only_cuda(torch.ones(2).npu())


def test_an_argument_that_the_kernel_keeps_stays_valid(define):
    kept = []
    keep = define("keep(Tensor x) -> ()", kept.append)
    keep(torch.ones(100).npu())
    torch.full((100,), 7.0, device="npu")
    assert kept[0].tolist() == [1] * 100


def test_written_arguments_come_back(define):
    def kernel(counts, *, out):
        return torch.cat([count.add_(1) for count in counts], out=out)

    count = define("count(Tensor(a!)[] counts, *, Tensor(b!) out) -> Tensor(b!)", kernel)
    x, out = torch.zeros(2, 3).npu(), torch.empty(0).npu()
    assert count([x[:, 0], x[:, 2]], out=out) is out
    assert (x.tolist(), out.tolist()) == ([[1, 0, 1]] * 2, [1] * 4)


def test_a_kernel_that_raises_leaves_its_arguments_alone(define):
    def kernel(x):
        x.zero_()
        raise ValueError("my own error")

    fail, x = define("fail(Tensor(a!) x) -> ()", kernel), torch.ones(2).half().npu()
    with pytest.raises(ValueError, match="my own error"):
        fail(x)
    assert x.tolist() == [1, 1]


def test_results_go_where_the_first_tensor_is(define):
    plain = define("plain(int n, Tensor a, Tensor b) -> Tensor", lambda n, a, b: a + b)
    listed = define("listed(Tensor[] xs) -> Tensor", sum)
    for pair in (torch.ones(1), torch.ones(1).npu()), (torch.ones(1).npu(), torch.ones(1)):
        assert plain(0, *pair).device == listed(pair).device == pair[0].device


def test_a_view_becomes_a_copy(define):
    row, x = define("row(Tensor(a) x) -> Tensor(a)", lambda x: x[0]), torch.ones(2, 2).npu()
    assert row(x).zero_().tolist() == [0, 0]
    assert x.sum().item() == 4


def test_a_factory_falls_back(define, library):
    count = define("count(int n, Device device) -> Tensor", lambda n, d: torch.arange(n, device=d))
    keys = torch.DispatchKeySet(torch.DispatchKey.PrivateUse1)
    library.impl("count", lambda n, d: count.default.redispatch(keys, n, d), "BackendSelect")
    result = count(3, torch.device("npu:1"))
    assert (str(result.device), result.tolist()) == ("npu:1", [0, 1, 2])
    assert found("fallback") == ["hostnpu_test::count"]


def test_a_kernel_draws_from_a_cpu_generator(define):
    draw = define("draw(Tensor x, Generator? g) -> Tensor", lambda x, g: x.normal_(generator=g))
    on_cpu, on_device = (
        draw(torch.empty(3, device=device), torch.Generator().manual_seed(1))
        for device in ("cpu", "npu")
    )
    assert on_device.cpu().equal(on_cpu)


@pytest.mark.parametrize("name", ["mul", "histc", "index_select", "native_batch_norm", "gelu"])
def test_the_rules_of_a_namesake_in_aten_do_not_apply(define, name):
    schema = f"{name}(Tensor[] self, str dim, int index) -> Tensor"
    namesake = define(schema, lambda self, dim, index: self[0].t() * index)
    result = namesake([torch.ones(2, 3).half().npu()], "rows", 2)
    assert (result.dtype, result.stride(), result.sum().item()) == (torch.half, (1, 3), 12)
    assert found("fallback") == [f"hostnpu_test::{name}"]


def test_an_operator_can_be_defined_again_with_another_schema():
    x = torch.ones(1).npu()
    for count in [1, 3, 2] * 5:
        with torch.library._scoped_library("hostnpu_again", "DEF") as library:
            library.define(f"total({', '.join(f'Tensor x{n}' for n in range(count))}) -> Tensor")
            library.impl("total", lambda *xs: sum(xs), "CPU")
            assert torch.ops.hostnpu_again.total(*[x] * count).item() == count


def test_a_custom_op_has_its_gradient_and_its_autocast_rule():
    @torch.library.custom_op("hostnpu_custom::gram", mutates_args=(), device_types="cpu")
    def gram(x: torch.Tensor) -> torch.Tensor:
        return x @ x.t()

    gram.register_autograd(
        lambda ctx, grad: (grad + grad.t()) @ ctx.saved_tensors[0],
        setup_context=lambda ctx, inputs, output: ctx.save_for_backward(*inputs),
    )
    x = torch.randn(3, 4, requires_grad=True)
    on_device = x.detach().npu().requires_grad_()
    (x @ x.t()).square().sum().backward()
    gram(on_device).square().sum().backward()
    torch.testing.assert_close(on_device.grad.cpu(), x.grad)
    with torch.autocast("npu"):
        assert gram(on_device).dtype == torch.float32
        torch.library.register_autocast("hostnpu_custom::gram", "npu", torch.bfloat16)
        assert gram(on_device).dtype == torch.bfloat16


def test_an_unordered_read_is_a_race(define):
    twice, x = define("twice(Tensor x) -> Tensor", lambda x: 2 * x), torch.ones(4).npu()
    torch.npu.synchronize()
    with torch.npu.stream(torch.npu.Stream()):
        x.add_(1)
    with pytest.warns(match="hostnpu_test::twice"):
        twice(x)
    assert len(found("race")) == 1


def deform(x, _boxes):
    return vision.deform_conv2d(x, x[:, :2, :6, :6].repeat(1, 9, 1, 1), x[:, :, :3, :3])


@pytest.mark.parametrize(
    "call",
    [
        lambda x, boxes: vision.roi_align(x, boxes, 2),
        lambda x, boxes: vision.roi_pool(x, boxes, 2),
        lambda x, boxes: vision.ps_roi_align(x, boxes, 2),
        lambda x, boxes: vision.ps_roi_pool(x, boxes, 2),
        lambda x, boxes: x[0, vision.nms(boxes[:, 1:], x[0, 0, 0, :3].detach(), 0.5)],
        deform,
    ],
)
def test_torchvision_and_its_gradients(call):
    def run(x):
        result = call(x.requires_grad_(), BOXES.to(x.device))
        assert result.device == x.device
        return result, *torch.autograd.grad(result.square().sum(), x)

    x = torch.randn(2, 4, 8, 8)
    torch.testing.assert_close(run(x.npu()), run(x), check_device=False)
    assert found("fallback")[0].startswith("torchvision::")


def align_under_autocast(x):
    with torch.autocast(x.device.type, torch.bfloat16):
        result = vision.roi_align(x.requires_grad_(), BOXES.to(x.device), 2)
    return result, *torch.autograd.grad(result.sum(), x)


def test_dtypes_that_autocast_mixes_give_pytorchs_answer_and_a_finding():
    x = torch.randn(2, 4, 8, 8).bfloat16()
    actual = align_under_autocast(x.npu())
    torch.testing.assert_close(actual, align_under_autocast(x), check_device=False)
    assert found("chip") == ["torchvision::roi_align", "torchvision::_roi_align_backward"]


def test_mixed_dtypes_without_autocast_fail_as_on_the_cpu():
    with pytest.raises(RuntimeError, match="same type"):
        vision.roi_align(torch.ones(2, 4, 8, 8).half().npu(), BOXES.npu(), 2)


@pytest.mark.fresh(strict=1)
def test_strict_mode_refuses_the_dtypes_that_autocast_mixes():
    with pytest.raises(RuntimeError, match="same type"):
        align_under_autocast(torch.ones(2, 4, 8, 8).bfloat16().npu())
