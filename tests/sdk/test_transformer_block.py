"""The C++ example of a decoder block, against the same block in transformers on the CPU."""

import subprocess
from pathlib import Path

import torch
from transformers import LlamaConfig
from transformers.models.llama.modeling_llama import LlamaDecoderLayer, LlamaRotaryEmbedding

from hostnpu._sdk import PREFIX

SOURCE = Path(__file__).parents[2] / "examples/c/transformer_block.cpp"
TOKENS, WIDTH, HIDDEN = 6, 32, 48


def made_up(rows, columns, seed):
    phases = torch.outer(torch.arange(rows).double() + 1, torch.arange(columns).double() + 2)
    return (seed + phases).sin() / rows**0.5


def expected():
    config = LlamaConfig(
        hidden_size=WIDTH,
        intermediate_size=HIDDEN,
        num_attention_heads=4,
        num_key_value_heads=2,
        attn_implementation="sdpa",
    )
    gate, up = made_up(WIDTH, 2 * HIDDEN, 7).T.chunk(2)
    block = LlamaDecoderLayer(config, 0).double()
    block.load_state_dict(
        {
            "input_layernorm.weight": made_up(1, WIDTH, 1)[0],
            "self_attn.q_proj.weight": made_up(WIDTH, WIDTH, 2).T,
            "self_attn.k_proj.weight": made_up(WIDTH, WIDTH // 2, 3).T,
            "self_attn.v_proj.weight": made_up(WIDTH, WIDTH // 2, 4).T,
            "self_attn.o_proj.weight": made_up(WIDTH, WIDTH, 5).T,
            "post_attention_layernorm.weight": made_up(1, WIDTH, 6)[0],
            "mlp.gate_proj.weight": gate,
            "mlp.up_proj.weight": up,
            "mlp.down_proj.weight": made_up(HIDDEN, WIDTH, 8).T,
        }
    )
    x = made_up(TOKENS, WIDTH, 0)[None]
    angles = LlamaRotaryEmbedding(config)(x, torch.arange(TOKENS)[None])
    return block(x, position_embeddings=angles)[0].float()


def test_it_matches_pytorch(tmp_path):
    sdk = [f"-I{PREFIX}/include", f"-L{PREFIX}/lib64", f"-Wl,-rpath,{PREFIX}/lib64"]
    libraries = ["-lopapi", "-lnnopbase", "-lascendcl"]
    program = tmp_path / "block"
    subprocess.run(["c++", "-std=c++11", SOURCE, "-o", program, *sdk, *libraries], check=True)
    lines = subprocess.check_output(program, text=True).splitlines()
    actual = torch.tensor([[float(word) for word in line.split()] for line in lines])
    torch.testing.assert_close(actual, expected())
