"""Two training steps of a large model, from its configuration alone. Nothing is downloaded.

hostnpu run --dry --ranks 8 examples/will_it_fit.py llama-7b
hostnpu run --dry --ranks 8 examples/will_it_fit.py llama-70b --lora
hostnpu run --dry --ranks 64 examples/will_it_fit.py llama-70b

It is an ordinary FSDP2 script: torchrun starts the same file on real cards.
"""

import argparse
import os

import torch
import torch.distributed as dist
import torch_npu  # noqa: F401
from torch.distributed.fsdp import MixedPrecisionPolicy, fully_shard
from transformers import (
    AutoConfig,
    AutoModelForCausalLM,
    LlamaConfig,
    PreTrainedModel,
    Qwen3MoeConfig,
)

MODELS = {
    "llama-7b": LlamaConfig(),
    "llama-70b": LlamaConfig(
        num_hidden_layers=80,
        hidden_size=8192,
        intermediate_size=28672,
        num_attention_heads=64,
        num_key_value_heads=8,
    ),
    "qwen3-30b-a3b": Qwen3MoeConfig(num_hidden_layers=48, head_dim=128),
}


def build(name: str, lora: bool) -> PreTrainedModel:
    """On the meta device, so that each rank allocates only its own shards."""
    config = MODELS.get(name) or AutoConfig.from_pretrained(name)
    config.use_cache = False
    with torch.device("meta"):
        dtype = torch.bfloat16 if lora else torch.float32
        model = AutoModelForCausalLM.from_config(config, dtype=dtype)
        if lora:
            from peft import LoraConfig

            model.add_adapter(LoraConfig(r=16, target_modules="all-linear"))
    # Python 3.10 gets an older transformers, which has only the second name.
    recompute = getattr(model, "activation_checkpointing_enable", None)
    (recompute or model.gradient_checkpointing_enable)()
    policy = MixedPrecisionPolicy(param_dtype=torch.bfloat16)
    for part in *model.model.layers, model:
        fully_shard(part, mp_policy=policy)
    model.to_empty(device="npu")
    model.init_weights()  # Or load a checkpoint.
    return model.train()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("model", help=f"{', '.join(MODELS)}, or a folder with a config.json")
    parser.add_argument("--lora", action="store_true")
    parser.add_argument("--batch", type=int, default=1, help="for each rank")
    parser.add_argument("--tokens", type=int, default=4096)
    arguments = parser.parse_args()

    torch.npu.set_device(int(os.environ["LOCAL_RANK"]))
    dist.init_process_group("hccl")
    model = build(arguments.model, arguments.lora)
    optimizer = torch.optim.AdamW([each for each in model.parameters() if each.requires_grad])
    for step in range(2):
        ids = torch.randint(model.config.vocab_size, (arguments.batch, arguments.tokens)).npu()
        loss = model(input_ids=ids, labels=ids).loss
        loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()
        optimizer.zero_grad()
        if dist.get_rank() == 0:
            print(f"step {step}: loss {loss.item():.3f}")
    dist.destroy_process_group()


if __name__ == "__main__":
    main()
