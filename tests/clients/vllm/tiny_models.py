"""Random models of two layers, with the widths that a card's attention accepts."""

import copy
import json

import safetensors.torch
import torch
import transformers

_COMMON = {
    "num_hidden_layers": 2,
    "vocab_size": 256,
    "hidden_size": 128,
    "intermediate_size": 384,
    "num_attention_heads": 4,
    "max_position_embeddings": 256,
    "initializer_range": 0.1,
}
_GROUPED_HEADS = {"num_key_value_heads": 2, "head_dim": 128}
_ROUTED = {"moe_intermediate_size": 128, "num_experts_per_tok": 2, "norm_topk_prob": True}
_LATENT = {
    "num_key_value_heads": 4,
    "q_lora_rank": 64,
    "first_k_dense_replace": 1,
    "n_routed_experts": 8,
    "n_group": 2,
    "topk_group": 1,
    "topk_method": "noaux_tc",
    "scoring_func": "sigmoid",
    "routed_scaling_factor": 1.0,
}
# In float16 the plugin gives the operators of the last two dtypes that a card does not list.
_KINDS = {
    "dense": ("qwen3", _GROUPED_HEADS, "float16"),
    "moe": ("qwen3_moe", _GROUPED_HEADS | _ROUTED | {"num_experts": 8}, "float16"),
    "mla": ("deepseek_v3", _LATENT | _ROUTED, "bfloat16"),
    "w8a8": ("qwen3", _GROUPED_HEADS, "bfloat16"),
}


def _steps_and_scale(rows):
    scale = rows.float().abs().amax(dim=-1, keepdim=True).div(127).to(rows.dtype)
    return rows.float().div(scale).round().clamp(-127, 127), scale


def _quantized(rows):
    return torch.mul(*_steps_and_scale(rows)).to(rows.dtype)


class TinyModel:
    """Saves itself in `folder`. What stays here computes in float32, from the rounded weights."""

    def __init__(self, kind, folder):
        family, options, self.dtype = _KINDS[kind]
        torch.manual_seed(0)
        config = transformers.AutoConfig.for_model(family, **_COMMON, **options)
        self._model = transformers.AutoModelForCausalLM.from_config(config).eval()
        for parameter in self._model.parameters():
            parameter.data = parameter.data.to(getattr(torch, self.dtype))
        self._model.save_pretrained(folder)
        if kind == "w8a8":
            self._quantize(folder)
        self._model.float()

    def _quantize(self, folder):
        plain, quantized = dict(self._model.state_dict()), {}
        for name, layer in self._model.named_modules():
            if not name.endswith("_proj"):
                continue
            steps, scale = _steps_and_scale(plain.pop(f"{name}.weight"))
            quantized[f"{name}.weight"] = steps.to(torch.int8)
            quantized[f"{name}.weight_scale"] = scale
            quantized[f"{name}.weight_offset"] = torch.zeros_like(scale)
            layer.weight.data = steps * scale
            layer.register_forward_pre_hook(lambda _, given: _quantized(*given))
        safetensors.torch.save_file(plain | quantized, folder / "model.safetensors")
        labels = dict.fromkeys(plain, "FLOAT") | dict.fromkeys(quantized, "W8A8_DYNAMIC")
        (folder / "quant_model_description.json").write_text(json.dumps(labels))

    @torch.no_grad()
    def near_tie(self, tokens):
        """Logits this close may swap: 5 deviations of the CPU's own error in the half type."""
        rounding = copy.deepcopy(self._model)
        for parameter in rounding.parameters():
            parameter.data = parameter.data.to(getattr(torch, self.dtype))
        return 5 * (rounding(torch.tensor([tokens])).logits[0] - self.logits(tokens)).std().item()

    @torch.no_grad()
    def logits(self, tokens):
        return self._model(torch.tensor([tokens])).logits[0]
