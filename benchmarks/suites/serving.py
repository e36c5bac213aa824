"""Decoding by replay of a graph, and attention over a paged cache."""

import functools
from collections.abc import Iterator

import torch
import torch.nn.functional as F

from benchmarks import Case, Work, on_both
from benchmarks.suites.models import SMALL_DECODER, build

PROMPT_TOKENS = 16
HEADS, KEY_HEADS, WIDTH, BLOCK = 16, 4, 128, 128


def decoding_step(device: str) -> Work:
    """One token after a prompt. The cache has a fixed size, as a capture needs."""
    import transformers

    model = build("CausalLM", "qwen2", SMALL_DECODER, torch.float32, device).eval()
    cache = transformers.StaticCache(model.config, max_cache_len=4 * PROMPT_TOKENS)
    tokens = torch.randint(1, model.config.vocab_size, (1, PROMPT_TOKENS + 1)).to(device)
    position = torch.tensor([[PROMPT_TOKENS]]).to(device)
    seen = torch.arange(4 * PROMPT_TOKENS).to(device).le(position)[None, None]

    @torch.no_grad()
    def step() -> torch.Tensor:
        for layer in cache.layers:
            layer.cumulative_length.fill_(PROMPT_TOKENS)
        output = model(
            tokens[:, -1:], attention_mask=seen, position_ids=position, past_key_values=cache
        )
        return output.logits.argmax(-1)

    with torch.no_grad():
        model(tokens[:, :-1], past_key_values=cache)
    if device == "cpu":
        return step
    graph = torch.npu.NPUGraph()
    with torch.npu.graph(graph):
        step()
    # The graph needs what the step refers to, so the work keeps both.
    return functools.partial(lambda _: graph.replay(), step)


def attention(batch: int, queries: int, keys: int, dtype: torch.dtype, device: str) -> Work:
    """The CPU has the same keys in one piece."""
    import torch_npu

    query = torch.randn(batch, HEADS, queries, WIDTH).to(dtype)
    key, value = torch.randn(2, batch, KEY_HEADS, keys, WIDTH).to(dtype)
    if device == "cpu":
        return lambda: F.scaled_dot_product_attention(
            query, key, value, is_causal=queries > 1, enable_gqa=True
        )
    table = torch.randperm(batch * keys // BLOCK)
    caches = [
        part.transpose(1, 2).reshape(-1, BLOCK, KEY_HEADS * WIDTH)[table.argsort()].to(device)
        for part in (key, value)
    ]
    return functools.partial(
        torch_npu.npu_fused_infer_attention_score,
        query.transpose(1, 2).flatten(0, 1).contiguous().to(device),
        *caches,
        atten_mask=torch.ones(2048, 2048, dtype=torch.int8).triu(1).to(device),
        block_table=table.view(batch, -1).int().to(device),
        actual_seq_lengths=[queries * (each + 1) for each in range(batch)],
        actual_seq_lengths_kv=[keys] * batch,
        num_heads=HEADS,
        num_key_value_heads=KEY_HEADS,
        scale=WIDTH**-0.5,
        input_layout="TND",
        sparse_mode=3,
        block_size=BLOCK,
    )


def cases() -> Iterator[Case]:
    yield on_both("Qwen2 decoding step, replayed, float32", decoding_step, 2)
    shapes = {"decoding 8 x 1024": (8, 1, 1024), "prefill of 512": (1, 512, 512)}
    for name, shape in shapes.items():
        for label, dtype in (("float16", torch.float16), ("bfloat16", torch.bfloat16)):
            work = functools.partial(attention, *shape, dtype)
            yield on_both(f"Paged attention, {name}, {label}", work, 1)
