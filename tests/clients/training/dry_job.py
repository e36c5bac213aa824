"""Two steps of a 7B Llama under ZeRO-3, from its configuration."""

import torch
import transformers

TOKENS = torch.arange(2048)
DEEPSPEED = {"zero_optimization": {"stage": 3}, "bf16": {"enabled": True}}
DEEPSPEED |= dict.fromkeys(("train_micro_batch_size_per_gpu", "gradient_clipping"), "auto")

arguments = transformers.TrainingArguments(
    "output", max_steps=2, bf16=True, per_device_train_batch_size=1, deepspeed=DEEPSPEED
)
model = transformers.AutoModelForCausalLM.from_config(transformers.LlamaConfig(use_cache=False))
samples = [{"input_ids": TOKENS, "labels": TOKENS}] * 64
transformers.Trainer(model, arguments, train_dataset=samples).train()
