"""Writes a model without a tokenizer: python random_model.py PATH FAMILY WEIGHTS SIZE."""

import sys
from collections.abc import Iterator
from typing import NamedTuple

import gguf
import numpy as np


class Size(NamedTuple):
    layers: int
    width: int
    feed_forward: int
    heads: int
    key_heads: int
    vocabulary: int


HEAD = 64
SIZES = {"tiny": Size(2, 256, 512, 4, 2, 320), "100M": Size(12, 768, 2048, 12, 4, 16384)}


def shapes(family: str, size: Size) -> Iterator[tuple[str, tuple[int, ...]]]:
    yield "token_embd.weight", (size.vocabulary, size.width)
    yield "output.weight", (size.vocabulary, size.width)
    yield "output_norm.weight", (size.width,)
    projections = {"q": size.heads * HEAD, "k": size.key_heads * HEAD, "v": size.key_heads * HEAD}
    layer: dict[str, tuple[int, ...]] = {
        "attn_norm.weight": (size.width,),
        **{f"attn_{name}.weight": (rows, size.width) for name, rows in projections.items()},
        "attn_output.weight": (size.width, size.heads * HEAD),
        "ffn_norm.weight": (size.width,),
        "ffn_gate.weight": (size.feed_forward, size.width),
        "ffn_up.weight": (size.feed_forward, size.width),
        "ffn_down.weight": (size.width, size.feed_forward),
    }
    if family == "qwen2":
        layer |= {f"attn_{name}.bias": (rows,) for name, rows in projections.items()}
    if family == "qwen3":
        layer |= {"attn_q_norm.weight": (HEAD,), "attn_k_norm.weight": (HEAD,)}
    for number in range(size.layers):
        yield from ((f"blk.{number}.{name}", shape) for name, shape in layer.items())


def main(path: str, family: str, weights: str, size_name: str) -> None:
    size, kind = SIZES[size_name], gguf.GGMLQuantizationType[weights]
    writer = gguf.GGUFWriter(path, family)
    writer.add_tokenizer_model("none")
    writer.add_vocab_size(size.vocabulary)
    writer.add_context_length(512)
    writer.add_block_count(size.layers)
    writer.add_embedding_length(size.width)
    writer.add_feed_forward_length(size.feed_forward)
    writer.add_head_count(size.heads)
    writer.add_head_count_kv(size.key_heads)
    writer.add_key_length(HEAD)
    writer.add_value_length(HEAD)
    writer.add_layer_norm_rms_eps(1e-5)
    random = np.random.default_rng(0)
    for name, shape in shapes(family, size):
        values = random.standard_normal(shape, np.float32)
        if len(shape) == 1:
            writer.add_tensor(name, values / 10 + ("norm" in name))
        else:
            spread = 1.0 if "embd" in name else shape[1] ** -0.5
            writer.add_tensor(name, gguf.quantize(values * spread, kind), raw_dtype=kind)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()


if __name__ == "__main__":
    main(*sys.argv[1:])
