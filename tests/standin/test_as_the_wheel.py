"""Behaviour that the stand-in shares with the wheel. `make test-clients` runs this on both."""

import copy
import ctypes
import unittest

import numpy as np
import pytest
import torch
import torch.nn.functional as F
import torch_npu
from torch_npu.npu.utils import _is_gte_cann_version
from torch_npu.testing import common_utils, decorator, testcase
from torch_npu.testing.common_distributed import skipIfUnsupportMultiNPU

optim = torch_npu.optim


def weights(device="npu"):
    start = torch.tensor([[1.0, -2.0], [0.5, 3.0]]), torch.tensor([20.0])
    return [each.to(device).requires_grad_() for each in start]


def train(optimizer, params, steps=range(4)):
    """The matrix's loss does not depend on the lengths of its rows, as AdamP wants it."""
    matrix, bias = params
    for step in steps:
        optimizer.zero_grad()
        ((step + 2) * F.normalize(matrix)[:, 0].sum() + (bias**2).sum() / (step + 10)).backward()
        optimizer.step()
    return torch.cat([matrix.flatten(), bias]).detach().cpu()


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("SGD", {}),
        ("SGD", {"momentum": 0.9, "dampening": 0.2, "weight_decay": 0.1}),
        ("SGD", {"momentum": 0.9, "nesterov": True}),
        ("Adam", {"weight_decay": 0.1}),
        ("Adam", {"amsgrad": True, "betas": (0.5, 0.1)}),
        ("AdamW", {}),
        ("Adadelta", {"weight_decay": 0.1, "eps": 0.1}),
        ("RMSprop", {"weight_decay": 0.1}),
        ("RMSprop", {"momentum": 0.5, "centered": True, "alpha": 0.8}),
    ],
)
def test_an_optimiser_follows_its_namesake_across_a_checkpoint(name, options):
    def make(kind, params):
        return kind([{"params": params[:1]}, {"params": params[1:], "lr": 0.2}], 0.1, **options)

    on_cpu, params = weights("cpu"), weights()
    expected = train(make(getattr(torch.optim, name), on_cpu), on_cpu)
    first, second = (make(getattr(optim, f"NpuFused{name}"), params) for _ in range(2))
    train(first, params, range(2))
    second.load_state_dict(copy.deepcopy(first.state_dict()))
    torch.testing.assert_close(train(second, params, range(2, 4)), expected)


# PyTorch has none of these. The numbers are the wheel's.
OTHER_OPTIMISERS = [
    ("AdamP", {"weight_decay": 0.5}, [0.50843, -2.14701, 0.0595, 2.9883, 15.92452]),
    (
        "AdamP",
        {"weight_decay": 0.5, "nesterov": True, "delta": 0},
        [0.25482, -2.1678, -0.15068, 2.89206, 15.77929],
    ),
    ("Lamb", {"weight_decay": 0.1}, [0.12548, -2.81963, -0.36998, 3.65912, 16.0]),
    ("Lamb", {"adam": True}, [-0.76549, -3.52717, -1.27668, 3.64444, 18.23881]),
    ("BertAdam", {}, [-0.75721, -3.51878, -1.26806, 3.59449, 18.14995]),
    (
        "BertAdam",
        {"warmup": 0.3, "t_total": 5, "max_grad_norm": -1},
        [-0.00567, -2.98853, -0.51129, 3.84677, 18.9514],
    ),
    (
        "BertAdam",
        {"warmup": 0.1, "t_total": 5, "schedule": "warmup_poly"},
        [-0.08877, -3.06498, -0.59601, 3.84353, 18.85372],
    ),
    (
        "RMSpropTF",
        {"momentum": 0.9, "weight_decay": 0.1, "centered": True},
        [-0.12675, -2.25023, -0.46301, 2.80599, 17.81732],
    ),
    (
        "RMSpropTF",
        {"weight_decay": 0.1, "decoupled_decay": True, "eps": 0.1},
        [0.16459, -1.52647, -0.10907, 2.01343, 12.56661],
    ),
    (
        "RMSpropTF",
        {"momentum": 0.5, "lr_in_momentum": False},
        [0.27294, -2.32333, -0.14179, 3.07769, 18.8196],
    ),
]


@pytest.mark.parametrize(("name", "options", "expected"), OTHER_OPTIMISERS)
def test_the_other_optimisers(name, options, expected):
    params = weights()
    actual = train(getattr(optim, f"NpuFused{name}")(params, 0.1, **options), params)
    assert actual.tolist() == pytest.approx(expected, abs=1e-4)


def test_the_buffers_hold_the_weights_and_gradients_of_each_dtype():
    params = [*weights(), torch.ones(3).half().npu().requires_grad_()]
    optimizer = optim.NpuFusedSGD(params, 1)
    sum(each.sum() for each in params).backward()
    assert optimizer.clip_grad_norm_fused_(2**0.5).item() == pytest.approx(8**0.5)
    optimizer.step()
    singles, halves = optimizer.get_combined_params()
    assert singles.tolist() == pytest.approx([0.5, -2.5, 0, 2.5, 19.5], abs=1e-5)
    assert halves.tolist() == [0.5] * 3
    optimizer.get_combined_grads()[0].fill_(7)
    assert params[1].grad.tolist() == [7]
    assert params[1].untyped_storage().data_ptr() == singles.data_ptr() + 16
    optimizer.zero_grad()
    assert params[2].grad.tolist() == [0] * 3


def test_a_scaler_unscales_the_half_gradients_of_a_fused_optimiser():
    weight = torch.ones(2).half().npu().requires_grad_()
    optimizer, scaler = optim.NpuFusedSGD([weight], 0.5), torch.npu.amp.GradScaler(8.0)
    scaler.scale(weight.float().sum()).backward()
    scaler.step(optimizer)
    assert weight.tolist() == [0.5, 0.5]


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("SGD", {"lr": -1}),
        ("SGD", {"lr": 1, "nesterov": True}),
        ("AdamW", {"betas": (0.9, 1)}),
        ("Adadelta", {"rho": 2}),
        ("BertAdam", {"lr": 1, "schedule": "cosine"}),
        ("RMSpropTF", {"alpha": -1}),
    ],
)
def test_a_bad_option_of_an_optimiser(name, options):
    with pytest.raises(ValueError, match="ERR00003"):
        getattr(optim, f"NpuFused{name}")(weights(), **options)


def test_combined_tensors():
    utils = torch_npu.utils
    tensors = [torch.ones(2, 2).npu(), torch.arange(2.0).npu()]
    combined = utils.npu_combine_tensors(tensors)
    utils.get_part_combined_tensor(combined, 3, 2).fill_(5)
    assert [each.tolist() for each in tensors] == [[[1, 1], [1, 5]], [5, 1]]
    assert utils.is_combined_tensor_valid(combined, tensors)
    assert not utils.is_combined_tensor_valid(combined, [tensors[0].clone()])
    assert utils.npu_combine_tensors([]) is None
    assert torch_npu.get_storage_size(combined[:1]) == 6
    with pytest.raises(RuntimeError, match="size"):
        utils.get_part_combined_tensor(combined, 5, 2)
    with pytest.raises(RuntimeError, match="same dtype"):
        utils.npu_combine_tensors([tensors[0], tensors[1].half()])


def test_format_cast_in_place_takes_the_values_of_another_tensor():
    x = torch.zeros(2, 2).npu()
    assert torch_npu.npu_format_cast_(x, torch.eye(2).npu()).tolist() == [[1, 0], [0, 1]]


def test_the_version_of_the_toolkit():
    versions = [torch_npu.utils.get_cann_version(part) for part in ("CANN", "OPP", "DRIVER", "x")]
    assert versions == ["9.0.0", "9.0.0", "", ""]
    for older in "8.1.RC1", "8.1.RC1.alpha001", "8.2.T5", "8.5.1", "9.0.0-beta.1", "9.0.0":
        assert _is_gte_cann_version(older)
    for other in "9.0.1", "9.1.0-beta.1", "10.0.0", "9.0", "latest":
        assert not _is_gte_cann_version(other)
    assert not _is_gte_cann_version("9.0.0", "x")
    for refused in ("8.0.RC3",), ("9.0.0", "DRIVER"):
        with pytest.raises(RuntimeError, match="ERR00003"):
            _is_gte_cann_version(*refused)


def test_the_state_of_autocast():
    x = torch.ones(2, 2).npu()
    with torch.npu.amp.autocast(enabled=False):
        assert not torch.npu.is_autocast_enabled()
        torch.npu.set_autocast_enabled(True)
        torch.npu.set_autocast_dtype(torch.bfloat16)
        assert (x @ x).dtype == torch.npu.get_autocast_dtype() == torch.bfloat16


@pytest.mark.filterwarnings("ignore:TypedStorage")
def test_typed_storages():
    storage = torch.npu.HalfStorage([1, 2])
    assert (storage.dtype, storage.device.type, storage.tolist()) == (torch.half, "npu", [1, 2])
    assert storage.type() == "torch_npu.npu.HalfStorage"
    assert isinstance(torch.ones(1).npu().storage(), torch.npu.FloatStorage)
    assert not isinstance(torch.ones(1).storage(), torch.npu.FloatStorage)
    with pytest.raises(RuntimeError, match="from_buffer"):
        torch.npu.ByteStorage.from_buffer(b"")


def test_a_deterministic_region_holds_in_both_passes():
    seen = []

    def probe(x):
        seen.append(torch.are_deterministic_algorithms_enabled())
        y = x * 2
        y.register_hook(lambda _: seen.append(torch.are_deterministic_algorithms_enabled()))
        return y

    x = probe(torch.ones(2).npu().requires_grad_())
    x = probe(torch.npu.enable_deterministic_with_backward(x))
    probe(torch.npu.disable_deterministic_with_backward(x)).sum().backward()
    assert seen == [False, True, False] * 2


@pytest.mark.filterwarnings("ignore:.*use_deterministic_algorithms")
def test_deterministic_levels():
    for level in 2, 0:
        torch.npu.set_deterministic_level(level)
        assert torch.are_deterministic_algorithms_enabled() == bool(level)
    with pytest.raises(RuntimeError, match="CANN"):
        torch.npu.set_deterministic_level(3)
    assert not torch.are_deterministic_algorithms_enabled()


def test_streams_for_c_code():
    handle, runtime = ctypes.c_void_p(), torch.npu.npurt()
    assert runtime.npuStreamCreate(ctypes.addressof(handle)) == 0
    assert handle.value
    assert runtime.npuStreamDestroy(handle.value) == 0
    stream = torch.npu.SyncLaunchStream()
    with torch.npu.stream(stream):
        assert torch.npu.current_stream()._as_parameter_.value == stream.npu_stream
        assert (torch.ones(1).npu() * 2).item() == 2


def test_switches():
    with torch.npu.aclnn.flags(allow_hf32=False):
        assert not torch.npu.conv.allow_hf32
    assert torch.npu.aclnn.allow_hf32
    torch.npu.set_option({"MM_BMM_ND_ENABLE": "disable"})
    assert not torch.npu.get_mm_bmm_format_nd()
    torch.npu.set_mm_bmm_format_nd()
    assert torch.npu.get_mm_bmm_format_nd()


def ones(*shape, dtype=torch.float32):
    return torch.ones(shape, dtype=dtype).npu().requires_grad_()


def attend(layout, query, key, **options):
    query, key = ones(*query, dtype=torch.half), ones(*key, dtype=torch.half)
    return torch_npu.npu_fusion_attention(query, key, key, 2, layout, **options)[0]


@pytest.mark.parametrize(
    ("compute", "expected"),
    [
        (lambda: F.linear(ones(2, 3, 5), ones(7, 5), ones(7)), 2 * 6 * 5 * 7),
        (lambda: (ones(3, 5) @ ones(5, 7)).sum().backward(), 3 * 2 * 3 * 5 * 7),
        (torch.inference_mode()(lambda: ones(2, 3, 5) @ ones(2, 5, 7)), 2 * 6 * 5 * 7),
        (lambda: ones(3, 5) @ ones(5), 2 * 3 * 5),
        (lambda: torch.ones(3, 5) @ torch.ones(5, 7), 0),
        (lambda: F.conv2d(ones(1, 2, 5, 5), ones(3, 2, 3, 3)), 2 * 27 * 18),
        (lambda: F.scaled_dot_product_attention(*[ones(1, 2, 8, 16)] * 3), 2 * 64 * 32),
        (lambda: attend("BNSD", (1, 2, 8, 16), (1, 2, 4, 16)).sum().backward(), 3 * 2 * 32 * 32),
        (lambda: attend("SBH", (8, 3, 32), (4, 3, 16)), 6 * 32 * 32),
        (
            lambda: attend(
                "TND", (8, 2, 16), (8, 2, 16), actual_seq_qlen=[2, 8], actual_seq_kvlen=[2, 8]
            ),
            2 * 2 * 4 * 4 * 32,
        ),
    ],
)
def test_counted_flops(compute, expected):
    counter = torch_npu.utils.FlopsCounter()
    counter.start()
    try:
        compute()
        counter.pause()
        compute()
        counter.resume()
        assert counter.get_flops() == [expected, 2 * expected]
    finally:
        counter.stop()
    assert counter.get_flops() == [0, 0]


def test_a_handler_makes_another_operator_updatable():
    @torch.npu.register_npu_graph_handler("logaddexp.default")
    class Handler(torch.npu.NpuGraphOpHandler):
        UPDATE_SPECS = {"mul.out": [("arg", 1, "factor")]}  # noqa: RUF012

        @classmethod
        def prepare_capture(cls, func, args, kwargs):
            return torch.ops.aten.mul.out, args, {"out": torch.empty_like(args[0])}

    x, other = torch.full((2,), 3.0).npu(), torch.full((2,), 5.0).npu()
    graph = torch.npu.NPUGraph()
    with pytest.MonkeyPatch.context() as patch:
        handlers = getattr(torch.npu.graphs, "_NPU_GRAPH_OP_HANDLERS", {})
        patch.setitem(handlers, "mul.out", Handler)  # The wheel looks the new operator up too.
        with torch.npu.graph(graph, auto_dispatch_capture=True):
            y = torch.logaddexp(x, x)
        graph.update([{"factor": other}])
    graph.replay()
    assert y.tolist() == [15, 15]


def test_a_schedule():
    schedule = torch_npu.profiler.schedule(1, 2, 1, repeat=1, skip_first=1)
    names = "NONE NONE WARMUP RECORD RECORD_AND_SAVE NONE NONE NONE"
    assert [schedule(step).name for step in range(8)] == names.split()
    assert torch_npu.profiler.supported_export_type() == {"db", "text"}


def floats(*values, dtype=torch.float32):
    return torch.tensor(values, dtype=dtype)


def with_outliers(count):
    return (torch.arange(20000) < count).float()


@pytest.mark.parametrize(
    ("method", "x", "y", "options", "passes"),
    [
        ("assertRtolEqual", floats(1000), floats(1000.05), {}, True),
        ("assertRtolEqual", floats(1000), floats(1000.5), {}, False),
        ("assertRtolEqual", floats(1000).half(), floats(1000.5).half(), {}, True),
        ("assertRtolEqual", floats(1).bfloat16(), floats(1.01).bfloat16(), {}, False),
        ("assertRtolEqual", with_outliers(2), with_outliers(0), {}, True),
        ("assertRtolEqual", with_outliers(3), with_outliers(0), {}, False),
        ("assertRtolEqual", floats(1), floats(1).half(), {}, False),
        ("assertRtolEqual", floats(1), floats(1).half(), {"auto_trans_dtype": True}, True),
        ("assertRtolEqual", floats(1), floats(1, 1), {}, False),
        ("assertRtolEqual", floats(torch.nan, 1), floats(torch.nan, 1), {}, True),
        ("assertRtolEqual", floats(torch.nan), floats(1), {}, False),
        ("assertRtolEqual", [np.ones(2), 3], [np.ones(2), 3], {}, True),
        ("assertRtolEqual", floats(1, 2), [1, 3], {}, False),
        ("assertEqual", floats(1000), floats(1000.001), {}, False),
        ("assertEqual", floats(1), floats(1.001), {"prec": 0.01}, True),
        ("assertEqual", floats(1), floats(1).half(), {}, True),
        ("assertEqual", floats(1), floats(1).half(), {"exact_dtype": True}, False),
        ("assertEqual", floats(torch.nan), floats(torch.nan), {}, True),
        ("assertEqual", floats(torch.inf), floats(torch.inf), {}, False),
        ("assertEqual", floats(torch.inf), floats(torch.inf), {"allow_inf": True}, True),
        ("assertEqual", torch.tensor([2**60]), torch.tensor([2**60 + 1]), {}, False),
        ("assertEqual", floats(2), 2, {}, True),
        ("assertEqual", {"a": [1.0, "b"]}, {"a": (1.000001, "b")}, {}, True),
        ("assertEqual", {"a": [1.0, "b"]}, {"a": [1.0, "c"]}, {}, False),
        ("assertEqual", floats(0, 1).to_sparse(), floats(0, 1).to_sparse(), {}, True),
        ("assertAlmostEqual", 1.0, 1.01, {"places": 1}, True),
        ("assertAlmostEqual", 1.0, 1.01, {"places": 3}, False),
        ("assertNotEqual", floats(1), floats(1.000001), {}, False),
        ("assertNotEqual", floats(1), floats(2), {}, True),
    ],
)
def test_a_comparison_of_the_test_case(method, x, y, options, passes):
    compare = getattr(testcase.TestCase(), method)
    if passes:
        compare(x, y, **options)
    else:
        with pytest.raises(AssertionError):
            compare(x, y, **options)


def test_a_suite_in_the_style_of_the_vendor():
    ran = []

    @decorator.instantiate_tests
    class Suite(testcase.TestCase):
        @decorator.Dtypes(torch.float16, torch.int32)
        @decorator.Formats(2)
        def test_add(self, device, dtype, npu_format):
            cpu, npu = common_utils.create_dtype_tensor((2, 3), dtype, npu_format, no_zero=True)
            self.assertRtolEqual(cpu + cpu, npu + npu)
            ran.append((self._testMethodName, device, npu.dtype, bool(cpu.all())))

        @common_utils.SupportedDevices(["Ascend910B"])
        @common_utils.SkipIfNotGteCANNVersion("8.5.0")
        @skipIfUnsupportMultiNPU(2)
        def test_broadcast(self):
            for expected, actual in common_utils.test_2args_broadcast(torch.mul):
                self.assertRtolEqual(expected, actual)
            sparse, _, values = self.genSparseTensor((3, 2), 1, 4, is_uncoalesced=True)
            self.assertEqual(self.safeToDense(sparse).sum(), values.sum())

        @common_utils.SupportedDevices(["Ascend910A", "Ascend910_93", "Ascend950"])
        def test_other_chip(self):
            self.fail()

        @common_utils.SkipIfNotGteCANNVersion("9.1.0")
        def test_later_toolkit(self):
            self.fail()

        @skipIfUnsupportMultiNPU(3)
        def test_more_devices(self):
            self.fail()

    result = unittest.defaultTestLoader.loadTestsFromTestCase(Suite).run(unittest.TestResult())
    assert (result.errors, result.failures, result.testsRun, len(result.skipped)) == ([], [], 6, 3)
    assert ran == [
        ("test_add_float16_2", "npu", torch.float16, True),
        ("test_add_int32_2", "npu", torch.int32, True),
    ]


@pytest.fixture
def compile_graphs():
    yield lambda function: torch.compile(function, backend="npugraphs", fullgraph=True)
    torch.compiler.reset()


def test_npugraphs_trains_as_the_cpu_does(compile_graphs):
    on_cpu = torch.nn.Sequential(torch.nn.Linear(3, 3), torch.nn.Tanh())
    on_npu = copy.deepcopy(on_cpu).npu()
    batches = torch.randn(4, 2, 3)
    for model, block in (on_cpu, on_cpu), (on_npu, compile_graphs(on_npu)):
        optimizer = torch.optim.SGD(model.parameters(), 0.5)
        for batch in batches.to(model[0].weight.device):
            optimizer.zero_grad()
            block(block(batch.clone().requires_grad_())).square().sum().backward()
            optimizer.step()
    torch.testing.assert_close(on_npu.state_dict(), on_cpu.state_dict(), check_device=False)


def test_a_result_of_npugraphs_lasts_for_one_step(compile_graphs):
    double, x = compile_graphs(lambda x: x * 2), torch.ones(2).npu()
    first = double(x)
    kept = first.clone()
    double(x)
    assert kept.tolist() == [2, 2]
    with pytest.raises(RuntimeError, match="overwritten by a subsequent run"):
        first.cpu()


def test_npugraphs_keeps_a_result_that_only_another_graph_has_saved(compile_graphs):
    weight = torch.ones(2).npu().requires_grad_()
    first, second = compile_graphs(lambda x: x + weight), compile_graphs(lambda x: x * x)
    for _ in range(4):
        weight.grad = None
        sum(second(first(torch.full((2,), x).npu())).sum() for x in (1.0, 4.0)).backward()
        assert weight.grad.tolist() == [14, 14]


def test_npugraphs_does_not_keep_gradients_from_step_to_step(compile_graphs):
    linear, x = compile_graphs(torch.nn.Linear(2, 2).npu()), torch.ones(2, 2).npu()
    linear(x).sum().backward()
    with pytest.raises(RuntimeError, match="overwritten by a subsequent run"):
        linear(x).sum().backward()
