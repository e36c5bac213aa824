"""Training steps and generation of whole models, and how they scale."""

import functools
from collections.abc import Callable, Iterator
from typing import Any

import torch

from benchmarks import Case, Work, on_both

SMALL_DECODER = {
    "num_hidden_layers": 4,
    "hidden_size": 256,
    "intermediate_size": 768,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "vocab_size": 4096,
}
# The shape of the demo's model, distilgpt2. Its weights do not matter for its speed.
DISTILGPT2 = {"n_layer": 6}
RESNET_18 = {"layer_type": "basic", "depths": [2] * 4, "hidden_sizes": [64, 128, 256, 512]}
NEW_TOKENS = 16
# Without instructions for the dtype, CPU PyTorch takes minutes over each of these cases.
TOO_SLOW_ON_THE_CPU = {
    "ResNet-18 training, float16",
    "distilgpt2 training, bfloat16",
    "distilgpt2 training, float16",
    "distilgpt2 decoding, float16",
}
DTYPES = {"float32": torch.float32, "bfloat16": torch.bfloat16, "float16": torch.float16}


def build(head: str, kind: str, options: dict[str, Any], dtype: torch.dtype, device: str) -> Any:
    import transformers

    config = transformers.AutoConfig.for_model(kind, **options)
    return getattr(transformers, f"AutoModelFor{head}").from_config(config).to(device, dtype)


def training_step(model: Any, **batch: torch.Tensor) -> Work:
    # This epsilon is one that float16 can hold.
    optimizer = torch.optim.AdamW(model.parameters(), lr=1e-5, eps=1e-4)

    def step() -> None:
        model(**batch).loss.backward()
        optimizer.step()
        optimizer.zero_grad()

    return step


def train_text(
    kind: str,
    options: dict[str, Any],
    dtype: torch.dtype,
    device: str,
    shape: tuple[int, int] = (2, 128),
) -> Work:
    model = build("CausalLM", kind, options, dtype, device)
    tokens = torch.randint(model.config.vocab_size, shape).to(device)
    return training_step(model, input_ids=tokens, labels=tokens)


def llama_step(device: str) -> Work:
    return train_text("llama", SMALL_DECODER, torch.float32, device)


def train_resnet(dtype: torch.dtype, device: str) -> Work:
    model = build("ImageClassification", "resnet", RESNET_18, dtype, device)
    images, labels = torch.randn(8, 3, 112, 112).to(device, dtype), torch.randint(2, (8,))
    return training_step(model, pixel_values=images, labels=labels.to(device))


def decode(kind: str, options: dict[str, Any], dtype: torch.dtype, device: str) -> Work:
    model = build("CausalLM", kind, options, dtype, device).eval()
    prompt = torch.randint(1, model.config.vocab_size, (1, 16)).to(device)
    lengths = {"min_new_tokens": NEW_TOKENS, "max_new_tokens": NEW_TOKENS}
    mask = torch.ones_like(prompt)
    return lambda: model.generate(
        prompt, attention_mask=mask, do_sample=False, pad_token_id=0, **lengths
    )


def in_each_dtype(
    name: str, prepare: Callable[[torch.dtype, str], Work], targets: dict[str, float]
) -> Iterator[Case]:
    """Against the CPU in the same dtype, and for the half types in float32 too."""
    in_float32 = functools.partial(prepare, torch.float32, "cpu")
    for label, dtype in DTYPES.items():
        work = functools.partial(prepare, dtype)
        if f"{name}, {label}" not in TOO_SLOW_ON_THE_CPU:
            yield on_both(f"{name}, {label}", work, targets.get(label))
        if dtype != torch.float32:
            label += " against float32"
            ours = functools.partial(work, "npu")
            yield Case(f"{name}, {label}", ours, in_float32, targets.get(label))


def cases() -> Iterator[Case]:
    train_qwen = functools.partial(train_text, "qwen2", SMALL_DECODER)
    targets = {"float32": 1.3, "bfloat16 against float32": 0.7}
    if not torch.ops.mkldnn._is_mkldnn_bf16_supported():
        targets["bfloat16"] = 8
    yield from in_each_dtype("Qwen2 training", train_qwen, targets)
    decode_qwen = functools.partial(decode, "qwen2", SMALL_DECODER)
    yield from in_each_dtype("Qwen2 decoding", decode_qwen, {"float32": 1.05})
    yield from in_each_dtype("ResNet-18 training", train_resnet, {})
    for name, work in (("training", train_text), ("decoding", decode)):
        yield from in_each_dtype(
            f"distilgpt2 {name}", functools.partial(work, "gpt2", DISTILGPT2), {}
        )

    # Against our own step on 2 x 128 tokens. The arithmetic grows 10 times with the batch. With the
    # length it grows 12.7 times, since causal attention is then 24% of it and no longer 3%.
    small = functools.partial(train_qwen, torch.float32, "npu")
    for name, shape, growth in (("batch", (20, 128), 10), ("length", (2, 1280), 12.7)):
        large = functools.partial(small, shape=shape)
        yield Case(f"Qwen2 at 10 times the {name}, against 1 time", large, small, 1 / growth)
