"""Small models with random weights and a batch for each, and the comparison with the CPU."""

import copy

import torch
import transformers

VOCABULARY = 128
LANGUAGE_MODELS = ("llama", "qwen2", "gpt2")
CORE_MODELS = (*LANGUAGE_MODELS, "bert", "resnet")

_TOKENS = {"vocab_size": VOCABULARY, "bos_token_id": 1, "eos_token_id": None, "pad_token_id": 0}
_SIZES = {
    "hidden_size": 64,
    "intermediate_size": 96,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
}
_DECODER = {**_TOKENS, **_SIZES, "num_key_value_heads": 2}
_EXPERTS = {**_DECODER, "num_experts_per_tok": 2}
_NO_DROPOUT = {"hidden_dropout_prob": 0.0, "attention_probs_dropout_prob": 0.0}


def _text():
    """Two rows, the second padded on the left."""
    ids = torch.randint(2, VOCABULARY, (2, 16))
    mask = torch.ones_like(ids)
    mask[1, :3] = 0
    return {"input_ids": ids * mask, "attention_mask": mask, "labels": ids.where(mask == 1, -100)}


def _images():
    return {"pixel_values": torch.randn(4, 3, 32, 32), "labels": torch.tensor([0, 1, 2, 1])}


# By model type: the head, the batch and the configuration. Dropout is off, because the device's
# random numbers are not the CPU's.
_MODELS = {
    "llama": ("CausalLM", _text, {**_DECODER, "tie_word_embeddings": True}),
    "qwen2": ("CausalLM", _text, _DECODER),
    "gpt2": (
        "CausalLM",
        _text,
        {**_TOKENS, "n_embd": 64, "n_layer": 2, "n_head": 4}
        | {"attn_pdrop": 0.0, "embd_pdrop": 0.0, "resid_pdrop": 0.0},
    ),
    "bert": ("MaskedLM", _text, {**_TOKENS, **_SIZES, **_NO_DROPOUT}),
    "resnet": (
        "ImageClassification",
        _images,
        {"embedding_size": 8, "hidden_sizes": [16, 32], "depths": [1, 1], "num_labels": 3},
    ),
    "t5": (
        "Seq2SeqLM",
        _text,
        {**_TOKENS, "d_model": 32, "d_kv": 8, "d_ff": 64, "num_layers": 2, "num_heads": 4}
        | {"dropout_rate": 0.0, "decoder_start_token_id": 0},
    ),
    "vit": (
        "ImageClassification",
        _images,
        {**_SIZES, **_NO_DROPOUT, "image_size": 32, "patch_size": 8, "num_labels": 3},
    ),
    "swin": (
        "ImageClassification",
        _images,
        {"image_size": 32, "patch_size": 2, "embed_dim": 16, "depths": [2, 2], "num_heads": [2, 2]}
        | {"window_size": 4, "drop_path_rate": 0.0, "num_labels": 3},
    ),
    "convnext": (
        "ImageClassification",
        _images,
        {"num_stages": 2, "hidden_sizes": [8, 16], "depths": [1, 1], "num_labels": 3},
    ),
    "mixtral": ("CausalLM", _text, {**_EXPERTS, "num_local_experts": 4}),
    "qwen3_moe": ("CausalLM", _text, {**_EXPERTS, "num_experts": 4, "moe_intermediate_size": 32}),
    "mamba": ("CausalLM", _text, {**_TOKENS, "hidden_size": 32, "num_hidden_layers": 2}),
}
OTHER_MODELS = tuple(name for name in _MODELS if name not in CORE_MODELS)


def build(name, **overrides):
    """A model in training mode and its batch, both on the CPU. `overrides` configure it."""
    head, batch, options = _MODELS[name]
    torch.manual_seed(0)
    config = transformers.AutoConfig.for_model(name, **options | overrides)
    return getattr(transformers, f"AutoModelFor{head}").from_config(config).train(), batch()


def to_device(model, batch, device="npu"):
    """Copies, so that the originals can serve as the reference."""
    return copy.deepcopy(model).to(device), {key: value.to(device) for key, value in batch.items()}


def loss_and_gradients(model, batch):
    """After one forward and backward pass: the loss, each gradient and each buffer, on the CPU."""
    model.zero_grad()
    loss = model(**batch).loss
    loss.backward()
    values = {"loss": loss, **dict(model.named_buffers())}
    values |= {name: weight.grad for name, weight in model.named_parameters()}
    return {name: value.detach().cpu() for name, value in values.items() if value is not None}


def greedy_tokens(model, batch, count=8):
    prompt = {key: batch[key] for key in ("input_ids", "attention_mask")}
    return model.eval().generate(**prompt, max_new_tokens=count, do_sample=False).cpu()
