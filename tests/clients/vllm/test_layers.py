"""The plugin's layers, with no mock, against their formulas on the CPU."""

import pytest
import torch
import torch.nn.functional as F
from tiny_models import TinyModel
from vllm.config import ModelConfig, VllmConfig, set_current_vllm_config
from vllm.distributed import init_distributed_environment, initialize_model_parallel
from vllm.forward_context import set_forward_context
from vllm_ascend import ascend_config, utils

import hostnpu


@pytest.fixture(autouse=True, scope="module")
def _engine_state(tmp_path_factory):
    """What the plugin's worker sets up before it builds a model."""
    torch.npu.config.allow_internal_format = True
    folder = tmp_path_factory.mktemp("model")
    model = ModelConfig(
        str(folder), dtype=TinyModel("dense", folder).dtype, skip_tokenizer_init=True
    )
    config = VllmConfig(model, additional_config={"enable_cpu_binding": False})
    settings = ascend_config.init_ascend_config(config)
    with set_current_vllm_config(config):
        from vllm_ascend.ops.triton.triton_utils import init_device_properties_triton

        init_distributed_environment(1, 0, f"file://{folder}/store", 0, "hccl")
        initialize_model_parallel()
        init_device_properties_triton()
        utils.register_ascend_customop(config)
        utils.set_weight_prefetch_method(settings.weight_prefetch_config)
        with set_forward_context(None, config):
            yield


def halves(*shape):
    return torch.randn(shape, generator=torch.Generator().manual_seed(len(shape))).half()


def assert_near(actual, expected, tolerance=4e-3):
    torch.testing.assert_close(actual.cpu().float(), expected, rtol=tolerance, atol=tolerance)


def test_rms_norm():
    from vllm_ascend.ops.layernorm import AscendRMSNorm

    x, residual, weight = *halves(2, 5, 128), halves(128)
    layer = AscendRMSNorm(128, dtype=torch.float16).npu()
    layer.weight.data.copy_(weight)
    assert_near(layer.forward_oot(x.npu()), F.rms_norm(x.float(), [128], weight.float(), 1e-6))
    y, total = layer.forward_oot(x.npu(), residual.npu())
    assert_near(total, x.float() + residual)
    assert_near(y, F.rms_norm((x + residual).float(), [128], weight.float(), 1e-6))


def test_activations():
    from vllm_ascend.ops.activation import AscendQuickGELU, AscendSiluAndMul

    x = halves(5, 128)
    gate, up = x.float().chunk(2, -1)
    assert_near(AscendSiluAndMul().forward_oot(x.npu()), F.silu(gate) * up)
    assert_near(AscendQuickGELU().forward_oot(x.npu()), x.float() * (1.702 * x.float()).sigmoid())


@pytest.mark.parametrize("neox", [True, False])
def test_rotary_embedding_through_triton(neox):
    from vllm_ascend.ops.rotary_embedding import AscendRotaryEmbedding

    def rotated(x):
        pairs = x.float().view(3, -1, 2, 32).mT if neox else x.float().view(3, -1, 32, 2)
        angles = positions[:, None, None] * 10000 ** -(torch.arange(32) / 32)
        turned = torch.view_as_real(torch.view_as_complex(pairs.contiguous()) * (1j * angles).exp())
        return (turned.mT if neox else turned).reshape(x.shape)

    positions, query, key = torch.tensor([0, 7, 30]), halves(3, 256), halves(3, 128)
    layer = AscendRotaryEmbedding(64, 64, 32, 10000, neox, torch.float16).npu()
    results = layer.forward_oot(positions.npu(), query.npu(), key.npu())
    for result, given in zip(results, (query, key), strict=True):
        assert_near(result, rotated(given))


def test_int8_linear_layer():
    from vllm_ascend.quantization.methods.w8a8_dynamic import AscendW8A8DynamicLinearMethod

    x, weight = halves(5, 128).bfloat16(), torch.randint(-127, 128, (64, 128), dtype=torch.int8)
    scale = torch.full((64, 1), 2**-10, dtype=torch.bfloat16)
    layer, method = torch.nn.Module(), AscendW8A8DynamicLinearMethod()
    for name, values in {
        "weight": weight,
        "weight_scale": scale,
        "weight_offset": 0 * scale,
    }.items():
        layer.register_buffer(name, values.npu())
    method.process_weights_after_loading(layer)
    with hostnpu.trace() as trace:
        y = method.apply(layer, x.npu())
    step = x.float().abs().amax(-1, keepdim=True) / 127
    assert_near(y, ((x / step).round() * step) @ (weight * scale.float()).T, tolerance=1e-2)
    quantization, product = (launch.name for launch in trace.launches)
    assert quantization == "aclnnDynamicQuant" and product.startswith("aclnnQuantMatmul")


def test_top_k_and_top_p():
    from vllm_ascend.sample.sampler import apply_top_k_top_p

    logits = torch.tensor([[0.5, 0.05, 0.3, 0.15]] * 2).log()
    k, p = torch.tensor([3, 4], dtype=torch.int32), torch.tensor([1.0, 0.7])
    kept = apply_top_k_top_p(logits.npu(), k.npu(), p.npu()).isfinite()
    assert kept.tolist() == [[True, False, True, True], [True, False, True, False]]


def test_a_cpu_tensor_is_refused_as_on_a_card():
    from vllm_ascend.ops.activation import AscendSiluAndMul

    with pytest.raises(RuntimeError, match="Expected NPU tensor"):
        AscendSiluAndMul().forward_oot(halves(5, 128))
