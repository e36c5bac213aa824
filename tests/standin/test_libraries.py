"""Libraries that look for an NPU, unpatched, on tiny random models."""

import copy

import pytest
import torch

import hostnpu
from support import run_fresh


@pytest.fixture(autouse=True)
def _no_races():
    hostnpu.clear_findings()
    yield
    assert races() == []


def races():
    return [finding.message for finding in hostnpu.findings() if finding.kind == "race"]


def tiny_llama(**options):
    from transformers import LlamaConfig, LlamaForCausalLM

    torch.manual_seed(0)
    sizes = {"hidden_size": 32, "intermediate_size": 64, "vocab_size": 64, "num_hidden_layers": 2}
    heads = {"num_attention_heads": 4, "num_key_value_heads": 2}
    return LlamaForCausalLM(LlamaConfig(**sizes | heads | options))


def tokens(count=2):
    return torch.randint(64, (count, 12), generator=torch.Generator().manual_seed(1))


@pytest.mark.parametrize(
    "optimizer", ["adamw_torch", pytest.param("adamw_torch_npu_fused", marks=pytest.mark.long)]
)
def test_a_resumed_trainer_ends_with_the_weights_of_an_unbroken_one(tmp_path, optimizer):
    from transformers import Trainer, TrainingArguments

    def train(folder, checkpoint=None):
        arguments = TrainingArguments(
            tmp_path / folder,
            bf16=True,
            gradient_checkpointing=True,
            optim=optimizer,
            learning_rate=1e-2,
            per_device_train_batch_size=2,
            max_steps=4,
            save_steps=2,
            report_to="none",
            disable_tqdm=True,
        )
        rows = [{"input_ids": row, "labels": row} for row in tokens(8)]
        trainer = Trainer(tiny_llama(attention_dropout=0.2), arguments, train_dataset=rows)
        with hostnpu.trace() as trace:
            trainer.train(checkpoint)
        assert any(torch.bfloat16 in launch.dtypes for launch in trace.launches)
        assert trainer.model.device.type == "npu"
        return trainer.model.cpu().state_dict()

    unbroken = train("unbroken")
    resumed = train("resumed", str(tmp_path / "unbroken/checkpoint-2"))
    torch.testing.assert_close(resumed, unbroken, rtol=0, atol=0)
    assert not torch.equal(unbroken["lm_head.weight"], tiny_llama().lm_head.weight)


def test_flash_attention_of_transformers_matches_sdpa():
    from transformers.integrations.npu_flash_attention import npu_flash_attn_func

    q, k, v = torch.randn(3, 2, 6, 4, 8)
    heads_first = (x.transpose(1, 2) for x in (q, k, v))
    expected = torch.nn.functional.scaled_dot_product_attention(*heads_first, is_causal=True)
    actual = npu_flash_attn_func(q.npu(), k.npu(), v.npu(), causal=True)
    torch.testing.assert_close(actual.cpu(), expected.transpose(1, 2))


def test_device_map_auto_spreads_a_model_over_two_devices(tmp_path):
    from transformers import AutoModelForCausalLM

    original = tiny_llama(num_hidden_layers=4)
    original.save_pretrained(tmp_path)
    model = AutoModelForCausalLM.from_pretrained(tmp_path, device_map="auto")
    assert {str(parameter.device) for parameter in model.parameters()} == {"npu:0", "npu:1"}
    torch.testing.assert_close(model(tokens().npu()).logits.cpu(), original(tokens()).logits)


def test_accelerate_retries_with_a_smaller_batch():
    def search():
        from accelerate.utils import find_executable_batch_size

        @find_executable_batch_size(starting_batch_size=100)
        def step(mebibytes):
            return torch.ones(mebibytes, 2**18, device="npu").shape[0]

        return step(), races()

    size, found = run_fresh(search, memory="64MiB")
    assert 32 <= size < 64
    assert found == []


def test_a_lora_step_matches_the_cpu():
    from peft import LoraConfig, get_peft_model

    on_cpu = get_peft_model(tiny_llama(), LoraConfig(r=4, target_modules=["q_proj", "v_proj"]))
    on_npu = copy.deepcopy(on_cpu).to("npu")
    for model in on_cpu, on_npu:
        batch = tokens().to(model.device)
        model(batch, labels=batch).loss.backward()
        torch.optim.SGD(model.parameters(), lr=1).step()
    weights = on_npu.cpu().state_dict()
    torch.testing.assert_close(weights, on_cpu.state_dict())
    assert all(weights[name].any() for name in weights if "lora_B" in name)


def tiny_diffusion_pipeline():
    import diffusers

    transformer = diffusers.DiTTransformer2DModel(
        num_attention_heads=2,
        attention_head_dim=8,
        num_layers=1,
        sample_size=8,
        out_channels=8,
        activation_fn="geglu",
    )
    vae = diffusers.AutoencoderKL(block_out_channels=(8,), norm_num_groups=4)
    return diffusers.DiTPipeline(transformer.eval(), vae.eval(), diffusers.DDIMScheduler())


def test_a_diffusers_pipeline_matches_the_cpu(monkeypatch):
    def draw(pipeline):
        generator = torch.Generator().manual_seed(0)
        return pipeline([1], generator=generator, num_inference_steps=2, output_type="np").images

    pipeline = tiny_diffusion_pipeline()
    # diffusers takes the fused operator whenever torch_npu can be imported, even on the CPU.
    with pytest.raises(RuntimeError, match="npu_geglu: .*HOSTNPU=0"):
        draw(pipeline)
    with monkeypatch.context() as reference:
        reference.setattr("diffusers.models.activations.is_torch_npu_available", lambda: False)
        expected = draw(pipeline)
    # The fused GELU is the tanh form, which is within 5e-4 of the exact one.
    torch.testing.assert_close(draw(pipeline.to("npu")), expected, rtol=0, atol=1e-3)
