"""What holds for every fused operator, as a dispatcher operator."""

import pytest
import torch
import torch_npu

ops = torch.ops.npu


def attention(x, **options):
    return ops.npu_fusion_attention(x, x * 2, x * 3, 2, "BSH", **options)[0]


def routed(x):
    experts = (x[0, :, :2] > 0).int()
    return ops.npu_moe_token_unpermute(*ops.npu_moe_token_permute(x[0], experts), x[1, :, :2])


def grouped(x):
    ends = torch.tensor([1, 4], device=x.device)
    options = {"group_list": ends, "group_type": 0, "split_item": 2}
    return ops.npu_grouped_matmul([x[0].detach()], [x.detach().mT], **options)[0]


def labels(x):
    return torch.arange(4, device=x.device)


# Each takes a tensor of shape [2, 4, 8].
CALLS = {
    "attention": attention,
    "rms_norm": lambda x: ops.npu_rms_norm(x, x[0, 0])[0],
    "add_rms_norm": lambda x: ops.npu_add_rms_norm(*x.detach(), x[0, 0].detach())[0],
    "rotary_mul": lambda x: ops.npu_rotary_mul(x, x[:1], x[1:]),
    "swiglu": lambda x: ops.npu_swiglu(x.mT),
    "geglu": lambda x: ops.npu_geglu(x)[0],
    "routing": routed,
    "grouped_matmul": grouped,
    "cross_entropy": lambda x: ops.npu_cross_entropy_loss(x[0], labels(x))[0],
    "dynamic_quant": lambda x: ops.npu_dynamic_quant(x.detach().half())[1],
    "format_cast": lambda x: ops.npu_format_cast(x, 2),
}


@pytest.mark.parametrize("name", CALLS)
def test_cpu_tensors_are_refused(name):
    with pytest.raises(RuntimeError, match=r"(?s)Expected NPU tensor.*HOSTNPU=0.*ERR01002"):
        CALLS[name](torch.randn(2, 4, 8))


def test_two_devices_are_refused():
    with pytest.raises(RuntimeError, match="gamma is on npu:1"):
        torch_npu.npu_rms_norm(torch.ones(4, device="npu:0"), torch.ones(4, device="npu:1"))


def assert_compiles(function, **options):
    def results(run):
        torch.manual_seed(1)
        x = torch.randn(2, 4, 8).npu().requires_grad_()
        outputs = run(x)
        sum(y.square().sum() for y in outputs).backward()
        return [y.cpu() for y in (*outputs, x.grad)]

    compiled = torch.compile(function, backend="aot_eager", **options)
    torch.testing.assert_close(results(compiled), results(function))


def test_all_compile_into_one_graph():
    assert_compiles(lambda x: [call(x) for call in CALLS.values()], fullgraph=True)


@pytest.mark.long
def test_all_compile_with_dynamic_shapes():
    assert_compiles(lambda x: [call(x) for call in CALLS.values()], fullgraph=True, dynamic=True)


@pytest.mark.filterwarnings("error:Dynamo does not know")
@pytest.mark.parametrize("fullgraph", [False, True])
def test_compiled_dropout_drops_the_same_scores_in_the_backward(fullgraph):
    torch.compiler.reset()
    assert_compiles(lambda x: [attention(x, keep_prob=0.5)], fullgraph=fullgraph)
